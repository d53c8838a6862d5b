// Compiled device code.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/result.hpp"

namespace heddle {

namespace abi {
struct Image;
}
namespace runtime {
struct KernelState;
struct ModuleState;
}  // namespace runtime

/// A `__global__` function, on no particular device. It keeps its module alive.
class Kernel {
 public:
  /// The kernel behind a function that heddlecc compiled into this program.
  template <class... Parameters>
  static LaunchResult<Kernel> of(void (*function)(Parameters...)) {
    return at(reinterpret_cast<const void*>(function));
  }
  static LaunchResult<Kernel> at(const void* function);

  /// Demangled, without its parameters.
  std::string name() const;

  explicit Kernel(std::shared_ptr<const runtime::KernelState> state) : state_(std::move(state)) {}
  const runtime::KernelState& state() const { return *state_; }

 private:
  std::shared_ptr<const runtime::KernelState> state_;
};

/// The kernels and variables of one translation unit. A device loads it on first use, and has its own copy of the
/// variables. Copies of the handle share it, and it stays loaded until its last kernel has run.
class Module {
 public:
  /// `owner` keeps the memory of `image` alive, and is dropped once the module is unloaded from every device.
  static LaunchResult<Module> from_image(const abi::Image* image, std::shared_ptr<const void> owner = {});

  /// Takes the mangled name, or a demangled one such as "scale<float>", with its parameters if it is overloaded.
  LaunchResult<Kernel> kernel(std::string_view name) const;
  std::vector<Kernel> kernels() const;

  const std::shared_ptr<runtime::ModuleState>& state() const { return state_; }

 private:
  explicit Module(std::shared_ptr<runtime::ModuleState> state) : state_(std::move(state)) {}
  std::shared_ptr<runtime::ModuleState> state_;
};

}  // namespace heddle

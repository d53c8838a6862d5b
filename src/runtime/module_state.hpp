// What stands behind Module and Kernel.
#pragma once

#include <atomic>

#include "core/image.hpp"
#include "heddle/module.hpp"
#include "runtime/managed_variables.hpp"

namespace heddle::runtime {

struct KernelState {
  ModuleState* module;
  std::size_t index;
  const abi::Kernel* signature;
  /// Its name in profiles, which outlive modules. Set on first use.
  mutable const std::string* lasting_name = nullptr;
};

struct ModuleState : std::enable_shared_from_this<ModuleState> {
  ModuleState(const abi::Image& image, std::shared_ptr<const void> owner, std::vector<ManagedVariable> managed);
  ~ModuleState();

  const abi::Image& image;
  std::shared_ptr<const void> owner;
  std::vector<KernelState> kernels;
  std::vector<ManagedVariable> managed;
  std::atomic<bool> was_loaded = false;
};

/// The position in `symbols` of the one that `name` stands for, mangled or not.
LaunchResult<std::size_t> find_symbol(std::span<const char* const> symbols, std::string_view name);

}  // namespace heddle::runtime

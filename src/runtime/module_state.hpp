// What stands behind Module and Kernel.
#pragma once

#include <atomic>
#include <unordered_map>

#include "core/image.hpp"
#include "heddle/module.hpp"
#include "runtime/managed_variables.hpp"

namespace heddle::runtime {

/// Finds mangled names, which must outlive it, by any of their spellings.
class SymbolIndex {
 public:
  void add(const char* symbol);
  /// How many were added before the one that `name` stands for.
  LaunchResult<std::size_t> find(std::string_view name) const;

 private:
  std::vector<const char*> symbols_;
  std::unordered_map<std::string_view, std::size_t> positions_;
};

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
  SymbolIndex kernel_names;
  std::vector<ManagedVariable> managed;
  std::atomic<bool> was_loaded = false;
};

}  // namespace heddle::runtime

#pragma once

#include <list>
#include <map>
#include <unordered_map>

#include "runtime/module_state.hpp"
#include "runtime/use.hpp"

namespace heddle::runtime {

struct LoadedVariable {
  std::span<std::byte> memory;
  bool is_managed;
  const ModuleState* module;
};

/// The modules on one device. Each is loaded when it is first asked about. The server's lock guards it.
class LoadedModules {
 public:
  explicit LoadedModules(backend::Backend& backend) : backend_(backend) {}

  LaunchResult<backend::Function*> function(const KernelState& kernel);
  /// See backend::Module::fingerprint.
  LaunchResult<std::string> fingerprint(const KernelState& kernel);
  LaunchResult<std::span<std::byte>> variable(ModuleState& module, std::string_view name);
  LaunchResult<std::vector<std::span<std::byte>>> variables(ModuleState& module);
  /// The variable that `pointer` is within, or null.
  const LoadedVariable* variable_around(const void* pointer) const;

  bool has(const ModuleState& module) const { return loaded_.contains(&module); }
  /// Forgets one that it has, but keeps its code until `work` has ended.
  void retire(const ModuleState& module, std::vector<Use> work);
  bool any_retired() const { return !retired_.empty(); }
  /// Unloads the retired ones whose work has ended. Returns the owners of their images, which may be the user's.
  std::vector<std::shared_ptr<const void>> collect();
  /// Unloads them all. The device must be idle.
  void reset();

 private:
  struct Loaded {
    std::unique_ptr<backend::Module> module;
    SymbolIndex names = {};
    std::vector<std::span<std::byte>> variables = {};  ///< In the order of `names`.
  };
  struct Retired {
    std::shared_ptr<const void> owner;
    std::vector<ManagedVariable> managed;
    std::unique_ptr<backend::Module> module;
    std::vector<Use> work;
  };

  LaunchResult<const Loaded*> find_or_load(ModuleState& module);

  backend::Backend& backend_;
  std::unordered_map<const ModuleState*, Loaded> loaded_;
  std::map<const void*, LoadedVariable> variables_;
  std::list<Retired> retired_;
};

}  // namespace heddle::runtime

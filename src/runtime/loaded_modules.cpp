#include "runtime/loaded_modules.hpp"

#include <algorithm>

namespace heddle::runtime {

LaunchResult<const LoadedModules::Loaded*> LoadedModules::find_or_load(ModuleState& module) {
  if (const auto found = loaded_.find(&module); found != loaded_.end()) return &found->second;
  module.was_loaded = true;
  auto code = backend_.load(module.image);
  if (!code) return code.error();
  Loaded loaded{std::move(*code)};
  std::map<const void*, LoadedVariable> by_address;
  for (const backend::Variable& variable : loaded.module->variables()) {
    const auto managed = std::ranges::find(module.managed, std::string_view(variable.name), &ManagedVariable::name);
    const bool is_managed = managed != module.managed.end();
    if (is_managed) HEDDLE_TRY(loaded.module->bind(variable, managed->storage));
    const std::span<std::byte> memory = is_managed ? managed->storage : variable.memory;
    loaded.names.add(variable.name);
    loaded.variables.push_back(memory);
    if (!memory.empty()) by_address[memory.data()] = {memory, is_managed, &module};
  }
  variables_.merge(by_address);
  return &loaded_.emplace(&module, std::move(loaded)).first->second;
}

LaunchResult<backend::Function*> LoadedModules::function(const KernelState& kernel) {
  const LaunchResult<const Loaded*> loaded = find_or_load(*kernel.module);
  if (!loaded) return loaded.error();
  return (*loaded)->module->function(kernel.index);
}

LaunchResult<std::string> LoadedModules::fingerprint(const KernelState& kernel) {
  HEDDLE_TRY(function(kernel));
  return loaded_.at(kernel.module).module->fingerprint(kernel.index);
}

LaunchResult<std::span<std::byte>> LoadedModules::variable(ModuleState& module, std::string_view name) {
  const LaunchResult<const Loaded*> loaded = find_or_load(module);
  if (!loaded) return loaded.error();
  const LaunchResult<std::size_t> index = (*loaded)->names.find(name);
  if (!index) return index.error();
  return (*loaded)->variables[*index];
}

LaunchResult<std::vector<std::span<std::byte>>> LoadedModules::variables(ModuleState& module) {
  const LaunchResult<const Loaded*> loaded = find_or_load(module);
  if (!loaded) return loaded.error();
  return (*loaded)->variables;
}

const LoadedVariable* LoadedModules::variable_around(const void* pointer) const {
  const auto next = variables_.upper_bound(pointer);
  if (next == variables_.begin()) return nullptr;
  const LoadedVariable& variable = std::prev(next)->second;
  return pointer < variable.memory.data() + variable.memory.size() ? &variable : nullptr;
}

void LoadedModules::retire(const ModuleState& module, std::vector<Use> work) {
  Loaded loaded = std::move(loaded_.extract(&module).mapped());
  for (const std::span<std::byte> memory : loaded.variables)
    if (const auto entry = variables_.find(memory.data()); entry != variables_.end() && entry->second.module == &module)
      variables_.erase(entry);
  retired_.push_back({module.owner, module.managed, std::move(loaded.module), std::move(work)});
}

std::vector<std::shared_ptr<const void>> LoadedModules::collect() {
  std::vector<std::shared_ptr<const void>> owners;
  retired_.remove_if([&](const Retired& retired) {
    if (!std::ranges::all_of(retired.work, &Use::ended)) return false;
    owners.push_back(retired.owner);
    return true;
  });
  return owners;
}

void LoadedModules::reset() {
  loaded_.clear();
  variables_.clear();
  for (Retired& retired : retired_) retired.module = nullptr;
}

}  // namespace heddle::runtime

#include "runtime/registry.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>

#include "core/fork.hpp"
#include "core/format.hpp"
#include "core/made_once.hpp"
#include "core/pin_library.hpp"
#include "runtime/module_state.hpp"

namespace heddle {
namespace {

struct Entry {
  /// An image that cannot be used is reported when one of its symbols is.
  const LaunchResult<Module>* module;
  const char* name;
  std::optional<Kernel> kernel = std::nullopt;  ///< Found on first use.
};

struct Registry {
  Registry() { hold_across_fork(mutex); }

  std::mutex mutex;
  std::deque<LaunchResult<Module>> modules;
  std::unordered_map<const void*, Entry> kernels, variables;
  std::map<const void*, std::span<std::byte>> managed;
};

Registry& registry() {
  return made_once([] { return Registry(); });
}

// A template's instance may be registered by several files. They are alike, and the first is used.
void add(std::unordered_map<const void*, Entry>& entries, void** handle, const void* address, const char* name) {
  const std::lock_guard lock(registry().mutex);
  entries.emplace(address, Entry{reinterpret_cast<const LaunchResult<Module>*>(handle), name});
}

/// If the variable is managed, the host's copy becomes the only one. The compiler has left that zeroed.
void move_if_managed(const LaunchResult<Module>& module, const void* shadow, std::string_view name) {
  if (!module) return;
  std::vector<runtime::ManagedVariable>& managed = module->state()->managed;
  const auto variable = std::ranges::find(managed, name, &runtime::ManagedVariable::name);
  if (variable == managed.end()) return;
  const std::span storage(static_cast<std::byte*>(const_cast<void*>(shadow)), variable->storage.size());
  const std::lock_guard lock(registry().mutex);
  if (registry().managed.emplace(shadow, storage).second && !variable->starts_zeroed)
    std::ranges::copy(variable->storage, storage.begin());
  variable->storage = storage;
  variable->owner = nullptr;
}

IoError not_registered(const void* address, std::string_view what) {
  return IoError::InvalidHandle{formatted("{} is not the address of {} that heddlecc compiled", address, what)};
}

}  // namespace

LaunchResult<Kernel> Kernel::at(const void* function) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().kernels.find(function);
  if (found == registry().kernels.end()) return not_registered(function, "a __global__ function");
  auto& [module, name, kernel] = found->second;
  if (!kernel) {
    if (!*module) return module->error();
    LaunchResult<Kernel> named = (*module)->kernel(name);
    if (!named) return named;
    kernel = *named;
  }
  return *kernel;
}

std::vector<Kernel> runtime::registered_kernels() {
  const std::lock_guard lock(registry().mutex);
  std::vector<Kernel> kernels;
  for (const LaunchResult<Module>& module : registry().modules)
    if (module) std::ranges::move(module->kernels(), std::back_inserter(kernels));
  return kernels;
}

LaunchResult<runtime::RegisteredSymbol> runtime::registered_variable(const void* host_shadow) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().variables.find(host_shadow);
  if (found == registry().variables.end()) return not_registered(host_shadow, "a __device__ or __constant__ variable");
  const LaunchResult<Module>& module = *found->second.module;
  if (!module) return module.error();
  return RegisteredSymbol{*module, found->second.name};
}

std::span<std::byte> runtime::managed_variable_around(const void* pointer) {
  const std::lock_guard lock(registry().mutex);
  const auto next = registry().managed.upper_bound(pointer);
  if (next == registry().managed.begin()) return {};
  const std::span<std::byte> storage = std::prev(next)->second;
  return pointer < storage.data() + storage.size() ? storage : std::span<std::byte>();
}

}  // namespace heddle

using heddle::registry;

void** heddle_register_image(const void* image) {
  heddle::pin_library_of(image);
  const std::lock_guard lock(registry().mutex);
  return reinterpret_cast<void**>(
      &registry().modules.emplace_back(heddle::Module::from_image(static_cast<const heddle::abi::Image*>(image))));
}

void heddle_register_kernel(void** handle, const void* host_stub, const char* name) {
  heddle::add(registry().kernels, handle, host_stub, name);
}

void heddle_register_variable(void** handle, const void* host_shadow, const char* name) {
  heddle::add(registry().variables, handle, host_shadow, name);
  heddle::move_if_managed(*reinterpret_cast<const heddle::LaunchResult<heddle::Module>*>(handle), host_shadow, name);
}

// The image's library is pinned, so this comes only at exit, when static destructors may still launch its kernels.
void heddle_unregister_image(void**) {}

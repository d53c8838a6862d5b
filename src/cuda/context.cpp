#include "cuda/context.hpp"

#include "core/fork.hpp"
#include "runtime/registry.hpp"

namespace heddle::cuda {
namespace {

thread_local int current_ordinal = 0;

/// A program shares pointers among its devices, so they are of one kind: the best that can run all of its kernels.
std::vector<Device> devices_for_program() {
  std::vector<Device> all = Device::all().value();
  const auto kind = [](Device device) { return device.properties().kind; };
  if (kind(all.front()) == kind(all.back())) return all;
  const Result<Device> best = Device::best(runtime::registered_kernels());
  const Device first = best ? *best : *std::ranges::find(all, kind(all.back()), kind);
  std::erase_if(all, [&](Device device) { return device.index() < first.index() || kind(device) != kind(first); });
  return all;
}

struct Shared {
  Shared() { hold_across_fork(mutex); }

  const std::vector<Device> devices = devices_for_program();
  std::mutex mutex;
  Context context;
};

Shared& shared() {
  static auto* const instance = new Shared;
  return *instance;
}

}  // namespace

LockedContext::LockedContext() : context_(&shared().context), lock_(shared().mutex) {}

const std::vector<Device>& devices() { return shared().devices; }

Device device_at(int ordinal) {
  require(ordinal >= 0 && std::cmp_less(ordinal, devices().size()), cudaErrorInvalidDevice,
          "there is no device {}: they are numbered from 0 to {}", ordinal, devices().size() - 1);
  return devices()[ordinal];
}

int ordinal_of(Device device) { return device.index() - devices().front().index(); }

Device current_device() { return devices()[current_ordinal]; }
void set_current_device(Device device) { current_ordinal = ordinal_of(device); }

std::span<std::byte> symbol_memory(const void* symbol) {
  const Device device = current_device();
  const LaunchResult<View<std::byte>> variable = device.variable(static_cast<const std::byte*>(symbol));
  if (!variable && (variable.error().find<IoError::InvalidHandle>() || variable.error().find<IoError::NameNotFound>()))
    throw Refusal(cudaErrorInvalidSymbol, variable.error().message());
  const View<std::byte>& memory = variable.value();
  LockedContext()->allocations.add({memory.data(), memory.size(), Range::Origin::Variable, ordinal_of(device)});
  return {memory.data(), memory.size()};
}

}  // namespace heddle::cuda

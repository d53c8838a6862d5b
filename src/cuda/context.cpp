#include "cuda/context.hpp"

#include "core/fork.hpp"

namespace heddle::cuda {
namespace {

thread_local int current_ordinal = 0;

struct Shared {
  Shared() { hold_across_fork(mutex); }

  const std::vector<Device> devices = Device::all().value();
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

Device current_device() { return devices()[current_ordinal]; }
void set_current_device(Device device) { current_ordinal = device.index(); }

std::span<std::byte> symbol_memory(const void* symbol) {
  const Device device = current_device();
  const LaunchResult<View<std::byte>> variable = device.variable(static_cast<const std::byte*>(symbol));
  if (!variable && (variable.error().find<IoError::InvalidHandle>() || variable.error().find<IoError::NameNotFound>()))
    throw Refusal(cudaErrorInvalidSymbol, variable.error().message());
  const View<std::byte>& memory = variable.value();
  LockedContext()->allocations.add({memory.data(), memory.size(), Range::Origin::Variable, device.index()});
  return {memory.data(), memory.size()};
}

}  // namespace heddle::cuda

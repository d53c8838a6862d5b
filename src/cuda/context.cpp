#include "cuda/context.hpp"

#include "core/fork.hpp"
#include "core/made_once.hpp"
#include "core/rank.hpp"
#include "runtime/registry.hpp"
#include "runtime/server.hpp"

namespace heddle::cuda {
namespace {

/// Empty while the thread has the program's default.
thread_local std::optional<int> current_ordinal;
thread_local bool device_was_set = false;

/// A program shares pointers among its devices, so they are of one kind: the best that can run all of its kernels.
std::vector<Device> devices_for_program() {
  std::vector<Device> all = Device::all().value();
  const auto kind = [](Device device) { return device.properties().kind; };
  if (kind(all.front()) == kind(all.back())) return all;
  const Result<Device> best = Device::best(runtime::registered_kernels());
  Device first = best ? *best : *std::ranges::find(all, kind(all.back()), kind);
  // A rank that can use its own device sees the earlier ones too, under their usual numbers.
  if (std::cmp_equal(first.index(), own_device_among(std::ranges::count(all, kind(all.front()), kind))))
    first = all.front();
  std::erase_if(all, [&](Device device) { return device.index() < first.index() || kind(device) != kind(first); });
  return all;
}

struct Shared {
  Shared() { hold_across_fork(mutex); }

  const std::vector<Device> devices = devices_for_program();
  const int default_ordinal = static_cast<int>(own_device_among(devices.size()));
  std::mutex mutex;
  Context context;
};

[[gnu::always_inline]] inline Shared& shared() {
  return made_once([] { return Shared(); });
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

Device current_device() {
  const Shared& program = shared();
  return program.devices[current_ordinal.value_or(program.default_ordinal)];
}

void set_current_device(Device device) {
  current_ordinal = ordinal_of(device);
  device_was_set = true;
}

void prefer_device(Device device) {
  if (!device_was_set) current_ordinal = ordinal_of(device);
}

std::optional<Range> range_containing(const void* pointer) {
  using Origin = Range::Origin;
  if (std::optional<Range> allocation = LockedContext()->allocations.containing(pointer)) return allocation;
  if (const std::span<std::byte> managed = runtime::managed_variable_around(pointer); !managed.empty())
    return Range{managed.data(), managed.size(), Origin::ManagedVariable, ordinal_of(current_device())};
  for (const Device device : devices()) {
    if (const auto variable = runtime::server_of(device).variable_around(pointer)) {
      return Range{variable->memory.data(), variable->memory.size(),
                   variable->is_managed ? Origin::ManagedVariable : Origin::Variable, ordinal_of(device)};
    }
  }
  const std::optional<MemoryRange> foreign = runtime::server_of(current_device()).foreign_memory_at(pointer);
  if (!foreign) return std::nullopt;
  return Range{foreign->start, foreign->bytes, origin_of(foreign->kind), ordinal_of(current_device())};
}

std::span<std::byte> symbol_memory(const void* symbol) {
  const Device device = current_device();
  const LaunchResult<View<std::byte>> variable = device.variable(static_cast<const std::byte*>(symbol));
  if (!variable && (variable.error().find<IoError::InvalidHandle>() || variable.error().find<IoError::NameNotFound>()))
    throw Refusal(cudaErrorInvalidSymbol, variable.error().message());
  const View<std::byte>& memory = variable.value();
  return {memory.data(), memory.size()};
}

}  // namespace heddle::cuda

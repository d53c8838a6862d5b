#include "heddle/device.hpp"

#include "core/rank.hpp"
#include "heddle/stream.hpp"
#include "runtime/registry.hpp"
#include "runtime/server.hpp"

namespace heddle {

void detail::release(runtime::Block* block) noexcept { block->pool.server().release(*block); }

Result<std::vector<Device>> Device::all() {
  const Result<runtime::Devices>& found = runtime::devices();
  if (!found) return found.error();
  std::vector<Device> devices;
  for (const auto& server : found->servers) devices.emplace_back(*server);
  return devices;
}

namespace {

/// The devices of the best kind come first, starting from this rank's own.
std::vector<runtime::Server*> in_order_of_preference(const runtime::Devices& devices) {
  std::vector<runtime::Server*> order;
  order.reserve(devices.servers.size());
  for (const auto& server : devices.servers) order.push_back(server.get());
  const auto others = std::ranges::find_if(order, [&](const runtime::Server* server) {
    return server->properties().kind != order.front()->properties().kind;
  });
  std::rotate(order.begin(), std::next(order.begin(), static_cast<int>(own_device_among(others - order.begin()))),
              others);
  return order;
}

}  // namespace

Result<DeviceChoice> Device::choose(std::span<const Kernel> kernels) {
  const Result<runtime::Devices>& found = runtime::devices();
  if (!found) return found.error();
  std::optional<LaunchError> first_refusal;
  for (runtime::Server* server : in_order_of_preference(*found)) {
    static std::atomic_flag told;
    if (server->properties().kind != found->servers.front()->properties().kind && !told.test_and_set())
      log(LogLevel::Notice, "using the CPU and not the GPU: " + first_refusal->message());
    const auto can_run_all = [&]() -> LaunchResult<> {
      for (const Kernel& kernel : kernels) HEDDLE_TRY(server->attributes(kernel.state()));
      return {};
    }();
    // Moving to another device would hide a fault, which the first use of this one reports.
    if (can_run_all || !server->check())
      return DeviceChoice{Device(*server), first_refusal ? first_refusal->message() : found->reason};
    if (!first_refusal) first_refusal = can_run_all.error();
  }
  return *first_refusal;
}

Result<Device> Device::best(std::span<const Kernel> kernels) {
  const Result<DeviceChoice> choice = choose(kernels);
  if (!choice) return choice.error();
  return choice->device;
}

int Device::index() const { return server_->index(); }
const DeviceProperties& Device::properties() const { return server_->properties(); }

LaunchResult<Stream> Device::create_stream(int priority) const { return server_->create_stream({priority}); }

LaunchResult<detail::Region> Device::allocate_bytes(std::size_t bytes, MemoryKind kind) const {
  return server_->allocate(bytes, kind, nullptr);
}

std::uint64_t Device::free_bytes() const { return server_->free_bytes(); }
PoolStatistics Device::pool_statistics(MemoryKind kind) const { return server_->pool_statistics(kind); }
void Device::set_pool_limit(std::uint64_t bytes, MemoryKind kind) const { server_->set_pool_limit(bytes, kind); }
void Device::trim_pool() const { server_->trim_pools(); }

LaunchResult<KernelAttributes> Device::attributes(const Kernel& kernel) const {
  return server_->attributes(kernel.state());
}

LaunchResult<> Device::allow_shared_bytes(const Kernel& kernel, std::uint64_t bytes) const {
  return server_->allow_shared_bytes(kernel.state(), bytes);
}

LaunchResult<LaunchConfig> Device::config_for(const Kernel& kernel, std::uint64_t elements,
                                              std::uint64_t shared_bytes) const {
  const LaunchResult<KernelAttributes> needs = attributes(kernel);
  if (!needs) return needs.error();
  // If no size can run, validation says why not.
  const std::uint64_t threads = std::max<std::uint64_t>(best_block_size(limits(), *needs, shared_bytes), 1);
  const LaunchConfig config = LaunchConfig::covering(elements, threads, shared_bytes);
  if (const auto error = validate(config, limits(), *needs)) return server_->locate(*error, &kernel.state());
  return config;
}

LaunchResult<detail::Region> Device::find_variable(const Module& module, std::string_view name) const {
  return server_->variable(*module.state(), name);
}

LaunchResult<detail::Region> Device::find_variable(const void* host_address) const {
  const LaunchResult<runtime::RegisteredSymbol> symbol = runtime::registered_variable(host_address);
  if (!symbol) return symbol.error();
  return find_variable(symbol->module, symbol->name);
}

bool Device::can_access(Device peer) const { return server_->can_access(*peer.server_); }
LaunchResult<> Device::enable_access(Device peer) const { return server_->enable_access(*peer.server_); }
LaunchResult<std::shared_ptr<const void>> Device::pin(std::span<std::byte> memory) const {
  return server_->pin(memory);
}
std::optional<MemoryRange> Device::memory_at(const void* pointer) const { return server_->memory_at(pointer); }
void Device::advise(std::span<const std::byte> memory, MemoryAdvice advice, std::optional<Device> about) const {
  server_->advise(memory, advice, about ? about->server_ : nullptr);
}
LaunchResult<void*> Device::native_handle() const { return server_->native_handle(); }

KernelResources Device::kernel_resources() const { return server_->kernel_resources(); }

LaunchResult<> Device::set_kernel_resources(const KernelResources& resources) const {
  return server_->set_kernel_resources(resources);
}

Result<> Device::synchronize() const { return server_->synchronize(); }
LaunchResult<> Device::check() const { return server_->check(); }
Result<> Device::reset() const { return server_->reset(); }

}  // namespace heddle

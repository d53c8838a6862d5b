#pragma once

#include <span>
#include <string>
#include <vector>

#include "heddle/buffer.hpp"
#include "heddle/module.hpp"
#include "heddle/properties.hpp"

namespace heddle {

namespace runtime {
class Server;
}
class Stream;
struct DeviceChoice;

/// A GPU, or the CPU. The handle is a pointer to state that lasts as long as the process, and any thread may use it.
class Device {
 public:
  /// The devices that HEDDLE_DEVICE allows, best first. Never empty.
  static Result<std::vector<Device>> all();
  /// The best device that can run all of `kernels`, and why it is that one.
  static Result<DeviceChoice> choose(std::span<const Kernel> kernels = {});
  /// The same, without the reason.
  static Result<Device> best(std::span<const Kernel> kernels = {});

  /// Its place in `all()`.
  int index() const;
  const DeviceProperties& properties() const;
  const Limits& limits() const { return properties().limits; }

  /// Among streams with work to do, a device may prefer the one with the lowest `priority`.
  LaunchResult<Stream> create_stream(int priority = 0) const;

  template <class T>
  LaunchResult<Buffer<T>> allocate(std::size_t count, MemoryKind kind = MemoryKind::Device) const {
    return Buffer<T>::adopt(allocate_bytes(detail::bytes_of(count, sizeof(T)), kind));
  }
  /// What could still be allocated, counting the pool's cache.
  std::uint64_t free_bytes() const;
  PoolStatistics pool_statistics(MemoryKind kind = MemoryKind::Device) const;
  /// Bounds what the pool holds, in use and cached together. Memory already in use stays valid.
  void set_pool_limit(std::uint64_t bytes, MemoryKind kind = MemoryKind::Device) const;
  /// Gives back the cached memory that no queued work uses.
  void trim_pool() const;

  LaunchResult<KernelAttributes> attributes(const Kernel& kernel) const;
  /// Sets how much dynamic shared memory `kernel` may be launched with, up to the device's opt-in limit.
  LaunchResult<> allow_shared_bytes(const Kernel& kernel, std::uint64_t bytes) const;
  /// A launch with a thread for each of `elements`, in blocks of the size that gives the best occupancy.
  LaunchResult<LaunchConfig> config_for(const Kernel& kernel, std::uint64_t elements,
                                        std::uint64_t shared_bytes = 0) const;

  /// This device's copy of a `__device__` or `__constant__` variable, as an array of `T`. The view is untracked, and
  /// valid while the module lives.
  template <class T>
  LaunchResult<View<T>> variable(const Module& module, std::string_view name) const {
    return as_view<T>(find_variable(module, name));
  }
  /// The same, from the address that a variable of this program has in host code.
  template <class T>
  LaunchResult<View<T>> variable(const T* host_address) const {
    return as_view<T>(find_variable(host_address));
  }

  /// Whether kernels here can use pointers to the memory of `peer`, once that is enabled.
  bool can_access(Device peer) const;
  LaunchResult<> enable_access(Device peer) const;
  /// Lets queued work reach `memory` while the result lives. Unless that is null, it is the address to give kernels.
  LaunchResult<std::shared_ptr<const void>> pin(std::span<std::byte> memory) const;
  /// The allocation that a GPU's driver has at `pointer`, which another library may have made. The CPU knows of none.
  std::optional<MemoryRange> memory_at(const void* pointer) const;
  /// A hint about managed `memory`, and a device or else the host. It changes no result.
  void advise(std::span<const std::byte> memory, MemoryAdvice advice, std::optional<Device> about) const;
  /// A GPU's primary context, as a `CUcontext`. It is valid until a reset.
  LaunchResult<void*> native_handle() const;

  KernelResources kernel_resources() const;
  /// Waits until the device is idle.
  LaunchResult<> set_kernel_resources(const KernelResources& resources) const;

  /// Waits for the work that is queued on all of its streams.
  Result<> synchronize() const;
  /// IoError::Execution if a kernel has faulted. Does not wait.
  LaunchResult<> check() const;
  /// Waits, then clears any fault and gives variables their initial values. Earlier buffers and streams become invalid.
  Result<> reset() const;

  explicit Device(runtime::Server& server) : server_(&server) {}
  friend bool operator==(const Device&, const Device&) = default;

 private:
  template <class T>
  static LaunchResult<View<T>> as_view(LaunchResult<detail::Region> region) {
    if (!region) return std::move(region.error());
    return View<T>(*region);
  }
  LaunchResult<detail::Region> allocate_bytes(std::size_t bytes, MemoryKind kind) const;
  LaunchResult<detail::Region> find_variable(const Module& module, std::string_view name) const;
  LaunchResult<detail::Region> find_variable(const void* host_address) const;

  runtime::Server* server_;
  friend class Stream;
};

struct DeviceChoice {
  Device device;
  std::string reason;
};

}  // namespace heddle

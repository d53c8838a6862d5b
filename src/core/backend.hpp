// What the runtime needs from one kind of device. Everything that reaches a back end has been validated.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/image.hpp"
#include "core/os/shared_pages.hpp"
#include "core/settings.hpp"
#include "heddle/properties.hpp"
#include "heddle/result.hpp"

namespace heddle::backend {

/// Every allocation starts at a multiple of this.
inline constexpr std::size_t kAlignment = 256;

inline IoError no_sharing() {
  return IoError::UnsupportedIoOperation{"this device's memory cannot be shared with other processes"};
}

/// Memory that is given back on destruction, by when no work uses it.
class Allocation {
 public:
  virtual ~Allocation() = default;
  virtual std::byte* data() const = 0;
  /// Lets other processes open `part`, at least. Called when the device is idle.
  virtual LaunchResult<os::ShareToken> share(std::span<const std::byte> /*part*/) { return no_sharing(); }
  /// Says that it is no leak if it is still there at exit. Only for a back end that watches allocations.
  virtual void let_stay() {}
};

/// A kernel that is ready to launch. Each back end derives its own.
struct Function {
  KernelAttributes attributes;
};

struct Variable {
  const char* name;  ///< Mangled.
  std::span<std::byte> memory;
};

/// An image on one device. It is destroyed only after its kernels have ended.
class Module {
 public:
  virtual ~Module() = default;
  /// The kernel at `index` in Image::kernels.
  virtual LaunchResult<Function*> function(std::size_t index) = 0;
  virtual std::span<const Variable> variables() const = 0;
  /// Text that changes whenever that kernel's code on this device does.
  virtual std::string fingerprint(std::size_t index) const = 0;
  /// Lets kernels use `storage`, host memory that starts a page, and sets the pointer `slot` to it. Called before any
  /// launch.
  virtual LaunchResult<> bind(const Variable& /*slot*/, std::span<std::byte> /*storage*/) {
    return IoError::UnsupportedIoOperation{"this device has no __managed__ variables; use cudaMallocManaged"};
  }
};

struct Launch {
  const Function* function;
  Dim3 grid, block;
  std::uint32_t shared_bytes;
  /// Packed as abi::Kernel says. Valid only during the call.
  std::span<const std::byte> arguments;
};

/// The start of an array of up to three dimensions, with its strides in bytes.
struct Pitched {
  std::byte* data;
  std::size_t row, slice;
};

/// Each side is host or device memory. The extent is not empty, and its `x` is in bytes.
struct Copy {
  Pitched to, from;
  Extent extent;
  std::shared_ptr<const void> keep_alive;  ///< Held until the copy has ended.
};

struct Fill {
  Pitched to;
  Extent extent;
  std::uint8_t value;
};

/// A count of the commands given to a queue. It is reached when they have all ended, in success or not.
using Position = std::uint64_t;

/// The time at which a queue reached a point. Valid from then on.
class Timestamp {
 public:
  virtual ~Timestamp() = default;
  /// `start` is of the same device.
  virtual Result<std::chrono::nanoseconds> since(const Timestamp& start) const = 0;
};

/// When a command ran, by the host's clock. Valid once the queue has reached it.
struct Interval {
  using Clock = std::chrono::steady_clock;
  /// It stays at the clock's epoch if the command was skipped.
  std::atomic<Clock::time_point> start = Clock::time_point();
  Clock::time_point end;
};

inline IoError no_native_handle() {
  return IoError::UnsupportedIoOperation{"only a GPU has native handles; check the kind of the device first"};
}

using NativeCall = std::shared_ptr<const std::function<LaunchResult<>(void* stream)>>;

/// Commands that run in order. Those already queued still run when it is dropped.
class Queue {
 public:
  virtual ~Queue() = default;

  // These never wait for the device, and the caller holds the device's lock.

  virtual LaunchResult<> launch(const Launch& launch) = 0;
  /// Consecutive launches of a graph, which are likely to come again.
  virtual LaunchResult<> launch_all(std::span<const Launch> launches) {
    for (const Launch& each : launches) HEDDLE_TRY(launch(each));
    return {};
  }
  virtual LaunchResult<> copy(const Copy& copy) = 0;
  virtual LaunchResult<> fill(const Fill& fill) = 0;
  /// `function` runs on another thread, even after a fault, and does not throw.
  virtual LaunchResult<> call(std::function<void()> function) = 0;
  /// See Stream::submit_native.
  virtual LaunchResult<> submit_native(const NativeCall& /*call*/) { return no_native_handle(); }
  virtual LaunchResult<> wait_for(const std::shared_ptr<Queue>& other, Position position) = 0;
  /// Says that the present position will be waited for: a wait for any other may also take in later commands.
  /// The result is null unless `timed`.
  virtual LaunchResult<std::shared_ptr<const Timestamp>> mark(bool timed) = 0;
  /// Has commands fill in `interval`, until this is called with null. False if only marks can time them.
  virtual bool time_into(Interval* /*interval*/) { return false; }
  /// Keeps launches from being held back to be submitted together, where other code could then overtake them.
  virtual void forgo_batching() {}

  // Any thread may call these at any time.

  virtual Position position() const = 0;
  virtual bool reached(Position position) const = 0;
  /// A kernel's fault is no failure here: see Backend::fault.
  virtual LaunchResult<> wait(Position position) = 0;
  /// Says that the program may now count on `position` having been reached.
  virtual void acknowledge(Position /*position*/) {}
  /// Waits while too much is queued, which bounds the memory of a caller that never waits.
  virtual void throttle() = 0;
  /// See Stream::native_handle.
  virtual LaunchResult<void*> native_handle() { return no_native_handle(); }
};

/// One device. The caller holds the device's lock, except for the first seven methods.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const DeviceProperties& properties() const = 0;
  /// The first fault since the last reset, or null. The object is never destroyed.
  virtual const KernelFault* fault() const = 0;
  /// Puts what kernels have printed on standard output.
  virtual void flush_output() = 0;
  /// Waits for what other libraries have queued on the device. A kernel's fault is no failure here.
  virtual LaunchResult<> wait_for_foreign_work() { return {}; }
  /// Whether kernels here can use the memory of `peer`, another device.
  virtual bool can_access(const Backend& peer) const { return peer.properties().kind == properties().kind; }
  /// Whether each buffer must be an allocation of its own, of its exact size, and end with it.
  virtual bool watches_allocations() const { return false; }
  /// Lets host code work on device memory, which the two must share, for as long as the result lives.
  virtual std::shared_ptr<const void> open_to_host() { return nullptr; }

  /// Null if there is not that much memory.
  virtual LaunchResult<std::unique_ptr<Allocation>> allocate(std::size_t bytes, MemoryKind kind) = 0;
  virtual std::uint64_t free_bytes() = 0;
  virtual LaunchResult<os::SharedRange> open_shared(const os::ShareToken& /*token*/) { return no_sharing(); }
  /// Lets kernels use the caller's `memory` for as long as the result lives.
  virtual LaunchResult<std::shared_ptr<const void>> pin(std::span<std::byte> /*memory*/) { return nullptr; }
  /// See Device::memory_at.
  virtual std::optional<MemoryRange> memory_at(const void* /*pointer*/) { return std::nullopt; }
  // Hints about managed memory. The last parameter is a device, or null for the host.
  virtual LaunchResult<> prefetch(Queue&, std::span<const std::byte>, const Backend*) { return {}; }
  virtual void advise(std::span<const std::byte>, MemoryAdvice, const Backend*) {}
  /// `peer` is the native handle of a device that this one can access, or null if it has none.
  virtual LaunchResult<> enable_access(void* /*peer*/) { return {}; }
  /// See Device::native_handle.
  virtual LaunchResult<void*> native_handle() { return no_native_handle(); }
  virtual LaunchResult<std::unique_ptr<Module>> load(const abi::Image& image) = 0;
  virtual LaunchResult<std::shared_ptr<Queue>> create_queue(int priority) = 0;

  virtual KernelResources kernel_resources() const = 0;
  /// Called when idle.
  virtual LaunchResult<> set_kernel_resources(const KernelResources& resources) = 0;
  /// Called when idle, with no module loaded. Older allocations and queues are then only ever destroyed.
  virtual LaunchResult<> reset() = 0;
};

struct Discovery {
  std::vector<std::unique_ptr<Backend>> devices;  ///< Best first, and never empty.
  std::string reason;                             ///< Why the first is first.
};

/// Finds the devices that `settings` allow. src/backend/discover.cpp defines it, and alone knows the back ends.
Result<Discovery> discover(const Settings& settings);

struct Finding {
  const char* topic;
  bool needs_attention;
  std::string detail;
};

/// What the search for devices tried and found, for `heddle doctor`.
std::vector<Finding> examine(const Settings& settings);

}  // namespace heddle::backend

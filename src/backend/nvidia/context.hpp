// A GPU's primary context, through which every call about that GPU goes.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>

#include "backend/nvidia/driver.hpp"
#include "core/backend.hpp"

namespace heddle::nvidia {

/// Any thread may use it. It is current only during each call, so the thread's own context is left as it was.
class Context : public std::enable_shared_from_this<Context> {
 public:
  static LaunchResult<std::shared_ptr<Context>> retain(const std::shared_ptr<const Driver>& driver, cu::Device device,
                                                       const std::string& device_name);
  Context(std::shared_ptr<const Driver> driver, cu::Device device, std::string device_name, cu::Context handle);
  ~Context();

  const Driver& driver() const { return *driver_; }
  cu::Context handle() const { return handle_; }

  template <class... P>
  cu::Status status(DriverFunction<P...> Driver::* function, std::type_identity_t<P>... arguments) {
    if (destroyed_) return cu::Status::InvalidContext;
    cu::Status returned = driver_->status(driver_->cuCtxPushCurrent, handle_);
    if (returned == cu::Status::Success) {
      returned = driver_->status(driver().*function, arguments...);
      cu::Context popped = nullptr;
      driver_->status(driver_->cuCtxPopCurrent, &popped);
    }
    if (returned != cu::Status::Success && returned != cu::Status::NotReady) notice(returned);
    return returned;
  }

  template <class... P>
  LaunchResult<> call(DriverFunction<P...> Driver::* function, std::type_identity_t<P>... arguments) {
    return checked(function, status(function, arguments...));
  }

  template <class Function>
  LaunchResult<> checked(Function Driver::* function, cu::Status status) const {
    if (status == cu::Status::Success) return {};
    return failure((driver().*function).name, status);
  }
  LaunchError failure(const char* function, cu::Status status, std::string_view context = {}) const;

  /// Waits for `stream`, or only for `event` in it. Even after a failure that work has ended, if the driver can still
  /// wait at all, so the caller may free the memory that it used.
  LaunchResult<> wait(cu::Stream stream, cu::Event event = nullptr);
  /// The same, for all streams, other libraries' too.
  LaunchResult<> wait_for_all();
  /// Work that was submitted before `waits_begun()` gave `count` has ended once `has_waited_since(count)`.
  std::uint64_t waits_begun() const { return waits_begun_; }
  bool has_waited_since(std::uint64_t count) const { return last_wait_ended_ > count; }

  /// Freeing memory or code makes the driver wait for every kernel, and one may be waiting for a caller who needs the
  /// device's lock. So `release` runs once no kernel is queued.
  void release_when_idle(std::function<void()> release);
  /// Runs the waiting releases now. False if there were none.
  bool release_now();

  /// The first fault, or null.
  const KernelFault* fault() const { return fault_.load(std::memory_order_acquire); }
  /// Makes a fault of a failure that no caller can be told of, and that later work must not build on.
  void abandon_work(const LaunchError& failure);
  /// Whether the driver has declared the context unusable.
  bool is_lost() const { return lost_; }
  /// An error if the driver is out of reach: after a fork, or once its own exit handler has run.
  LaunchResult<> check_driver() const;
  /// Has the driver destroy the context and all in it. No later call reaches the driver.
  LaunchResult<> destroy();

  // The driver does not say which kernel faulted, so the context knows those that may be running.
  void kernel_queued(const void* queue, backend::Position position, const char* kernel);
  void queue_reached(const void* queue, backend::Position position);

 private:
  struct Running {
    const void* queue;
    backend::Position position;
    const char* kernel;
  };

  void notice(cu::Status status);
  void set_fault(KernelFault fault);

  const std::shared_ptr<const Driver> driver_;
  const cu::Device device_;
  const std::string device_name_;
  const cu::Context handle_;
  std::atomic<bool> lost_ = false, destroyed_ = false, shut_down_ = false;
  std::atomic<std::uint64_t> waits_begun_ = 0, last_wait_ended_ = 0;

  /// Held during releases, so that no kernel starts. Their calls may notice a fault.
  std::recursive_mutex mutex_;
  std::vector<std::function<void()>> releases_;
  std::vector<Running> running_;
  std::optional<KernelFault> first_fault_;
  std::atomic<const KernelFault*> fault_ = nullptr;
};

enum class Release { AtOnce, WhenIdle };

/// A handle of the driver's, which `kRelease` gives back.
template <class Handle, DriverFunction<Handle> Driver::* kRelease, Release kWhen = Release::AtOnce>
class Owned {
 public:
  /// Calls a function whose first parameter receives the handle.
  template <class... P>
  static LaunchResult<Owned> create(Context& context, DriverFunction<Handle*, P...> Driver::* function,
                                    std::type_identity_t<P>... arguments) {
    if (const auto& release = context.driver().*kRelease; !release.address) {
      return context.driver().library.lacks(release.name);
    }
    Handle handle{};
    HEDDLE_TRY(context.call(function, &handle, arguments...));
    return Owned(context, handle);
  }

  Owned(Context& context, Handle handle) : context_(context.shared_from_this()), handle_(handle) {}
  Owned(Owned&&) noexcept = default;
  Owned& operator=(Owned&&) = delete;
  ~Owned() {
    if (!context_) return;
    const auto release = [context = context_.get(), handle = handle_] { context->status(kRelease, handle); };
    kWhen == Release::AtOnce ? release() : context_->release_when_idle(release);
  }

  Handle get() const { return handle_; }
  Context& context() const { return *context_; }

 private:
  std::shared_ptr<Context> context_;
  Handle handle_;
};

using DeviceMemory = Owned<cu::Address, &Driver::cuMemFree, Release::WhenIdle>;
using PinnedMemory = Owned<void*, &Driver::cuMemFreeHost, Release::WhenIdle>;
using OwnedStream = Owned<cu::Stream, &Driver::cuStreamDestroy>;
using OwnedEvent = Owned<cu::Event, &Driver::cuEventDestroy>;

/// Lets every GPU's kernels use the host's `memory` for as long as the result lives. That points to where they find it,
/// which under WSL, for one, is not where the host does.
LaunchResult<std::shared_ptr<const void>> register_memory(Context& context, std::span<std::byte> memory);

/// The runtime orders streams itself, so none waits for the driver's default stream.
inline LaunchResult<OwnedStream> create_stream(Context& context, int priority = 0) {
  return OwnedStream::create(context, &Driver::cuStreamCreateWithPriority, cu::kStreamNonBlocking, priority);
}

inline LaunchResult<OwnedEvent> create_event(Context& context, bool timed) {
  return OwnedEvent::create(context, &Driver::cuEventCreate, timed ? 0 : cu::kEventDisableTiming);
}

}  // namespace heddle::nvidia

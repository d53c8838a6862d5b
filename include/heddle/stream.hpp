// Queues of work, and the events, futures and graphs that come from them.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "heddle/device.hpp"
#include "heddle/kernel_arguments.hpp"

namespace heddle {

namespace runtime {
struct EventState;
struct Recording;
struct StreamState;
class TunerState;
}  // namespace runtime

/// A point in a stream.
class Event {
 public:
  /// Whether the work before it has ended, in success or in a fault.
  bool done() const;
  Result<> wait() const;
  /// Waits for both events, which must be of one device and have been made with `timed`.
  Result<std::chrono::nanoseconds> since(const Event& start) const;

 private:
  explicit Event(std::shared_ptr<const runtime::EventState> state) : state_(std::move(state)) {}
  std::shared_ptr<const runtime::EventState> state_;
  friend class Stream;
};

/// Elements on their way to the host. It may be dropped before they arrive.
template <class T>
class [[nodiscard]] Future {
 public:
  bool ready() const { return !arrival_ || arrival_->done(); }
  /// Waits, and hands over the elements, or the reason why they could not be read.
  Result<std::vector<T>> get() && {
    if (!arrival_) return arrival_.error();
    HEDDLE_TRY(arrival_->wait());
    return std::move(*elements_);
  }

 private:
  Future(LaunchResult<Event> arrival, std::shared_ptr<std::vector<T>> elements)
      : arrival_(std::move(arrival)), elements_(std::move(elements)) {}
  LaunchResult<Event> arrival_;
  std::shared_ptr<std::vector<T>> elements_;
  friend class Stream;
};

/// Recorded work, which Stream::replay queues again. It does not keep its buffers alive.
class Graph {
 public:
  /// The number of launches, copies, fills and host functions.
  std::size_t size() const;

 private:
  explicit Graph(std::shared_ptr<const runtime::Recording> recording) : recording_(std::move(recording)) {}
  std::shared_ptr<const runtime::Recording> recording_;
  friend class Stream;
};

/// Work that runs in order, on one device, while the caller goes on. Copies of the handle share the stream, and any
/// thread may use it. Queued work still runs after the last handle is dropped.
class Stream {
 public:
  Device device() const;
  /// Names its track in profiles.
  void set_name(std::string_view name) const;

  /// Queues a `__global__` function. Pass a Buffer or a View for a pointer.
  template <class... Parameters, class... A>
    requires detail::kArgumentsFit<void(Parameters...), A...>
  LaunchResult<> launch(void (*function)(Parameters...), const LaunchConfig& config, const A&... arguments) const {
    const LaunchResult<Kernel> kernel = Kernel::of(function);
    if (!kernel) return kernel.error();
    return detail::with_arguments<Parameters...>([&](const auto& list) { return submit(*kernel, config, list); },
                                                 arguments...);
  }
  /// Queues a kernel that was found by name. Nothing is converted: each argument must have its parameter's size.
  template <class... A>
  LaunchResult<> launch(const Kernel& kernel, const LaunchConfig& config, const A&... arguments) const {
    static_assert((std::is_trivially_copyable_v<detail::Passed<A>> && ...), "arguments are copied as bytes");
    return detail::with_arguments<detail::Passed<A>...>([&](const auto& list) { return submit(kernel, config, list); },
                                                        arguments...);
  }
  /// As cudaLaunchKernel: `arguments` has the address of each argument, and their sizes cannot be checked.
  LaunchResult<> launch_untyped(const Kernel& kernel, const LaunchConfig& config, void* const* arguments) const;

  /// As Device::allocate, but it can also reuse memory that earlier work on this stream still needs.
  template <class T>
  LaunchResult<Buffer<T>> allocate(std::size_t count) const {
    return Buffer<T>::adopt(allocate_bytes(detail::bytes_of(count, sizeof(T))));
  }
  /// A new buffer with the elements of `from`, a contiguous range.
  template <class Range, class T = std::remove_cvref_t<decltype(*std::data(std::declval<const Range&>()))>>
  LaunchResult<Buffer<T>> upload(const Range& from) const {
    LaunchResult<Buffer<T>> buffer = allocate<T>(std::size(from));
    if (buffer) HEDDLE_TRY(write(*buffer, from));
    return buffer;
  }
  /// Orders this stream after earlier work on `view`, and counts the work queued so far as using it. For work that was
  /// given only its address.
  template <class T>
  LaunchResult<> touch(const View<T>& view) const {
    return touch_region({view.region(), !std::is_const_v<T>});
  }

  /// Copies `from` to the start of `to`. The caller may change `from` as soon as this returns, so a write of more than
  /// 64 KiB waits for the stream.
  template <class T>
  LaunchResult<> write(const View<T>& to, std::type_identity_t<std::span<const T>> from) const {
    return write(to, {}, from, {}, from.size());
  }
  template <class T>
  LaunchResult<> write(const View<T>& to, Strides to_strides, std::type_identity_t<std::span<const T>> from,
                       Strides from_strides, Extent extent) const {
    static_assert(!std::is_const_v<T>, "the destination is read-only");
    const detail::Region source = View<const T>::untracked(from).region();
    return transfer({to.region(), to_strides, source, from_strides, extent, sizeof(T)}, Source::Borrowed);
  }

  template <class T>
  Future<std::remove_const_t<T>> read(const View<T>& from) const {
    return read(from, {}, from.size());
  }
  /// The elements arrive packed.
  template <class T>
  Future<std::remove_const_t<T>> read(const View<T>& from, Strides strides, Extent extent) const {
    using Element = std::remove_const_t<T>;
    auto elements = std::make_shared<std::vector<Element>>(std::min<std::uint64_t>(extent.volume(), from.size()));
    const detail::Region to = View<Element>::untracked(*elements).region();
    return {read_regions({to, {}, from.region(), strides, extent, sizeof(T)}, elements), elements};
  }

  /// Copies all of `from` to the start of `to`. They must not overlap.
  template <class T>
  LaunchResult<> copy(const View<T>& to, const std::type_identity_t<View<const T>>& from) const {
    return copy(to, {}, from, {}, from.size());
  }
  template <class T>
  LaunchResult<> copy(const View<T>& to, Strides to_strides, const std::type_identity_t<View<const T>>& from,
                      Strides from_strides, Extent extent) const {
    static_assert(!std::is_const_v<T>, "the destination is read-only");
    return transfer({to.region(), to_strides, from.region(), from_strides, extent, sizeof(T)}, Source::Lasting);
  }

  /// Sets every byte of the elements to `value`.
  template <class T>
  LaunchResult<> fill_bytes(const View<T>& to, std::uint8_t value) const {
    return fill_bytes(to, {}, to.size(), value);
  }
  template <class T>
  LaunchResult<> fill_bytes(const View<T>& to, Strides strides, Extent extent, std::uint8_t value) const {
    static_assert(!std::is_const_v<T>, "the destination is read-only");
    return fill_region(to.region(), strides, extent, sizeof(T), value);
  }

  /// A hint to move managed `memory` to a device, or else to the host. It changes no result, and is not recorded.
  LaunchResult<> prefetch(std::span<const std::byte> memory, std::optional<Device> to) const;

  /// Runs `function` on one of Heddle's threads, after earlier work and before later work. It is told of any fault. It
  /// may queue work but not wait for any, and an exception that leaves it is reported on standard error.
  LaunchResult<> call(std::function<void(const Result<>&)> function) const;

  LaunchResult<Event> mark(bool timed = false) const;
  /// Makes later work wait for `event`. The caller does not wait.
  LaunchResult<> wait_for(const Event& event) const;
  /// The same, for all that is queued on `other` so far.
  LaunchResult<> wait_for(const Stream& other) const;

  /// A GPU stream's `CUstream`, which is also a `cudaStream_t` for NVIDIA's libraries, valid while this stream lives.
  /// From now on, host functions and copies of pageable memory on this stream make their caller wait, so that other
  /// code always finds it in order.
  LaunchResult<void*> native_handle() const;
  /// Gives `submit` the `CUstream` when its turn comes, so that a recorder can keep a call to another library. It may
  /// run on any thread, and must neither wait nor call Heddle.
  LaunchResult<> submit_native(std::function<LaunchResult<>(void* stream)> submit) const;

  bool idle() const;
  Result<> synchronize() const;

  /// A stream that runs nothing and records the work that it is given. It cannot be waited for or read from.
  static Stream recorder(Device device);
  /// What a recorder has been given so far.
  LaunchResult<Graph> recorded() const;
  /// Records what `queue_work(recorder)` queues. That function returns a LaunchResult<>.
  template <std::invocable<const Stream&> QueueWork>
  LaunchResult<Graph> record(QueueWork queue_work) const {
    const Stream recording = recorder(device());
    HEDDLE_TRY(queue_work(recording));
    return recording.recorded();
  }
  /// Queues all of `graph`, or none of it if one of its buffers has been freed.
  LaunchResult<> replay(const Graph& graph) const;

  friend bool operator==(const Stream&, const Stream&) = default;

 private:
  /// Whether the source of a transfer stays as it is until the transfer runs, or only until the call returns.
  enum class Source { Lasting, Borrowed };
  struct Transfer {
    detail::Region to;
    Strides to_strides;
    detail::Region from;
    Strides from_strides;
    Extent extent;
    std::size_t element_bytes;
  };

  explicit Stream(std::shared_ptr<runtime::StreamState> state) : state_(std::move(state)) {}
  LaunchResult<> submit(const Kernel& kernel, const LaunchConfig& config, const detail::ArgumentList& arguments) const;
  LaunchResult<detail::Region> allocate_bytes(std::size_t bytes) const;
  LaunchResult<> touch_region(const detail::Access& access) const;
  LaunchResult<> transfer(const Transfer& transfer, Source source, std::shared_ptr<const void> keep_alive = {}) const;
  LaunchResult<Event> read_regions(const Transfer& regions, std::shared_ptr<const void> keep_alive) const;
  LaunchResult<> fill_region(const detail::Region& to, Strides strides, Extent extent, std::size_t element_bytes,
                             std::uint8_t value) const;

  std::shared_ptr<runtime::StreamState> state_;
  friend class Device;
  friend struct runtime::StreamState;
  friend class runtime::TunerState;
};

}  // namespace heddle

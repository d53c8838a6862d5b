// Times the work that a device is given. docs/profiling.md is the guide.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "heddle/device.hpp"

namespace heddle {

namespace runtime {
class Session;
}

/// What ran, and when.
struct Profile {
  using Duration = std::chrono::nanoseconds;
  /// Those from `Range` on are NVTX's, and are the host's time. A `FreeRange` need not nest.
  enum class Kind : std::uint8_t { Kernel, Copy, Fill, HostFunction, LibraryCall, Range, FreeRange, Mark };

  /// All the activities of one kind and name.
  struct Row {
    Kind kind;
    std::string name;
    std::uint64_t calls = 0, bytes = 0;
    Duration time{}, shortest = Duration::max(), longest{};
  };
  /// A stream, or a host thread.
  struct Track {
    int device;  ///< Device::index, or -1 for the host.
    std::string device_name, name;
  };
  struct Activity {
    std::uint32_t row, track;
    Duration start, time;  ///< `start` counts from the start of the profile.
    std::uint64_t bytes;
    Dim3 grid, block;  ///< Of a kernel.
  };
  static constexpr std::size_t kMostActivities = 1'000'000;

  std::vector<Row> rows;  ///< They count everything.
  std::vector<Track> tracks;
  std::vector<Activity> activities;  ///< At most kMostActivities, in no particular order.
  std::uint64_t left_out = 0;        ///< How many more there were.
  Duration elapsed{};                ///< From the start of the profile until its work had ended.

  /// The sum over all the work on streams. It may exceed `elapsed`, if streams overlapped.
  Duration device_time() const;
  /// The rows, for people, with the longest first.
  std::string table() const;
  /// The activities as Chrome's trace JSON, which Perfetto opens.
  std::string timeline() const;
};

/// Times all that any thread queues on a device from now until `stop`. Profilers may overlap.
class Profiler {
 public:
  explicit Profiler(Device device);
  Profiler(Profiler&&) noexcept = default;
  Profiler& operator=(Profiler&&) = delete;
  /// It does not wait.
  ~Profiler();

  /// Waits for that work. Whatever the outcome, a second call gives NotRegistered.
  Result<Profile, ProfileError> stop();

 private:
  Device device_;
  std::shared_ptr<runtime::Session> session_;
};

/// The profile of what `queue_work` queues on `device`. A failure that it returns or throws becomes the result.
Result<Profile, ProfileError> profile(Device device, const std::function<LaunchResult<>()>& queue_work);

}  // namespace heddle

// The profiles that are being taken, and how devices and host threads add to them. Any thread may call these, with or
// without a device's lock.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <span>
#include <string>

#include "heddle/profile.hpp"

namespace heddle::runtime {

using Clock = std::chrono::steady_clock;

extern std::atomic<unsigned> open_sessions;
/// It rises when a session opens or closes, and so tells which sessions a command was queued in.
extern std::atomic<std::uint64_t> session_era;

/// All that profiling costs when it is off.
inline bool is_profiling() { return open_sessions.load(std::memory_order_relaxed) != 0; }

/// Acts on HEDDLE_PROFILE, the first time. It must be called before any device's lock is made: see on_fork.
void start_profiling_if_asked();
/// Called when `device` first times work. That profile is then finished at exit before the device's driver is.
void profile_at_exit(Device device);

/// A copy of `text` that is never destroyed. Equal texts share one.
const std::string* lasting(std::string_view text);

/// A command that has run.
struct Timing {
  Profile::Kind kind;
  const std::string* name;  ///< From `lasting`.
  std::uint64_t era;
  Clock::time_point start, end;
  std::uint64_t bytes;
  Dim3 grid, block;
};

/// `stream` is a number that no other stream of the device has.
void add_timings(Device device, unsigned stream, const std::string& stream_name, std::span<const Timing> timings);

/// Whether this thread has to report its NVTX ranges: a session is open, or was when one of them began.
bool keeps_ranges();
// Each thread has a stack of ranges for each `domain`. These give the range's depth, or -1 if there is none to pop.
int push_range(const void* domain, std::string name);
int pop_range(const void* domain);
/// Ranges that need not nest. 0 is no range.
std::uint64_t start_range(std::string name);
void end_range(std::uint64_t range);
void add_mark(std::string name);
/// `thread` is as from gettid.
void name_thread(unsigned thread, std::string name);

}  // namespace heddle::runtime

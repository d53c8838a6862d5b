// Times the commands of one device while a profile is being taken. The device's lock guards all of it.
#include <algorithm>
#include <deque>

#include "core/format.hpp"
#include "core/symbol_name.hpp"
#include "runtime/profiling/sessions.hpp"
#include "runtime/server.hpp"

namespace heddle::runtime {
namespace {

using Kind = Profile::Kind;
using Mark = std::shared_ptr<const backend::Timestamp>;

/// A command that is queued. Either its queue fills in `interval`, or there is a mark on each side of it.
struct Pending {
  backend::Interval interval;
  backend::Position position = 0;
  Timing timing;  ///< With marks, `start` is when it was queued.
  Mark before, after;
};

const std::string* lasting_name(const KernelState& kernel) {
  // Several devices may get here at once, and then store the same address.
  const std::atomic_ref name(kernel.lasting_name);
  if (!name.load()) name = lasting(short_name(kernel.signature->name));
  return name;
}

}  // namespace

/// A stream, as profiles know it.
struct Track {
  unsigned number;
  std::string name;
  std::shared_ptr<backend::Queue> queue;
  std::deque<Pending> pending = {};
  Clock::time_point last_end = {};
  bool is_listed = false;
};

class Tracer {
 public:
  explicit Tracer(Device device) : device_(device) {}

  Track& track_of(StreamState& stream) {
    if (!stream.track) {
      ++tracks_made_;
      stream.track = std::make_shared<Track>(Track{tracks_made_, formatted("stream {}", tracks_made_), stream.queue});
    }
    return *stream.track;
  }

  /// `enqueue` gives the stream's queue one command.
  template <class Enqueue>
  LaunchResult<> time(StreamState& stream, const Timing& timing, Enqueue enqueue) {
    constexpr unsigned kCollectEvery = 512;
    if (commands_++ == 0) profile_at_exit(device_);
    if (commands_ % kCollectEvery == 0) collect();
    Track& track = track_of(stream);
    if (!std::exchange(track.is_listed, true)) busy_.push_back(stream.track);
    Pending& command = track.pending.emplace_back();
    command.timing = timing;
    backend::Queue& queue = *stream.queue;
    // A mark that fails costs only the timing.
    if (!queue.time_into(&command.interval)) {
      command.timing.start = Clock::now();
      command.before = queue.mark(true).value_or(nullptr);
    }
    LaunchResult<> queued = enqueue();
    queue.time_into(nullptr);
    if (queued && command.before) command.after = queue.mark(true).value_or(nullptr);
    command.position = queue.position();
    if (!queued) track.pending.pop_back();
    return queued;
  }

  void collect() {
    std::erase_if(busy_, [&](const std::shared_ptr<Track>& track) {
      collect(*track);
      track->is_listed = !track->pending.empty();
      return !track->is_listed;
    });
  }

  std::vector<Use> unfinished() const {
    std::vector<Use> work;
    for (const auto& track : busy_)
      if (!track->pending.empty()) work.push_back({track->queue, track->pending.back().position});
    return work;
  }

  /// A reset takes the device's marks away.
  void forget_marks() { clock_ = {}; }

 private:
  /// Ties the device's clock to the host's. Each mark is measured from the one before, since a GPU gives intervals with
  /// only seven digits. No command starts before it is queued, and one on an idle stream starts just after.
  struct DeviceClock {
    Mark latest;
    Clock::time_point time;
  };

  void collect(Track& track) {
    const auto ended = std::ranges::partition_point(
        track.pending, [&](const Pending& command) { return track.queue->reached(command.position); });
    timings_.clear();
    for (auto count = ended - track.pending.begin(); count > 0; --count, track.pending.pop_front()) {
      Pending& command = track.pending.front();
      Timing& timing = command.timing;
      if (command.before) {
        if (!read_marks(command, track.last_end)) continue;
      } else {
        timing.start = command.interval.start.load(std::memory_order_relaxed);
        timing.end = command.interval.end;
        if (timing.start == Clock::time_point()) continue;
      }
      track.last_end = timing.end;
      timings_.push_back(timing);
    }
    if (!timings_.empty()) add_timings(device_, track.number, track.name, timings_);
  }

  /// False if the device has lost them, as it does in a fault.
  bool read_marks(Pending& command, Clock::time_point earliest) {
    if (!command.after) return false;
    const auto time = command.after->since(*command.before);
    if (!time) return false;
    if (clock_.latest) clock_.time += command.before->since(*clock_.latest).value_or(Clock::duration());
    clock_ = {command.before, std::max(clock_.time, command.timing.start)};
    command.timing.start = std::max(clock_.time, earliest);
    command.timing.end = command.timing.start + *time;
    return true;
  }

  const Device device_;
  unsigned tracks_made_ = 0;
  std::uint64_t commands_ = 0;
  std::vector<std::shared_ptr<Track>> busy_;
  std::vector<Timing> timings_;
  DeviceClock clock_;
};

Tracer& Server::tracer() {
  if (!tracer_) tracer_ = std::make_shared<Tracer>(Device(*this));
  return *tracer_;
}

LaunchResult<> Server::enqueue_timed(StreamState& stream, std::span<const Operation> run) {
  // By whether the destination, and then the source, is on this device.
  constexpr const char* kCopies[2][2] = {{"copy on host", "copy from device"}, {"copy to device", "copy on device"}};
  const auto is_here = [&](const void* pointer) {
    return pool(MemoryKind::Device).holds(pointer) || pool(MemoryKind::Managed).holds(pointer) ||
           modules_.variable_around(pointer);
  };
  for (const Operation& operation : run) {
    if (std::holds_alternative<std::monostate>(operation.action)) continue;
    Timing timing{Kind::Kernel, nullptr, session_era.load(std::memory_order_relaxed), {}, {}, 0, {}, {}};
    const auto describe = [&](Kind kind, const char* name, std::uint64_t bytes = 0) {
      timing.kind = kind;
      timing.name = lasting(name);
      timing.bytes = bytes;
    };
    if (const auto* launch = std::get_if<KernelLaunch>(&operation.action)) {
      timing.name = lasting_name(*launch->kernel);
      timing.grid = narrowed(launch->config.grid);
      timing.block = narrowed(launch->config.block);
    } else if (const auto* copy = std::get_if<backend::Copy>(&operation.action)) {
      describe(Kind::Copy, kCopies[is_here(copy->to.data)][is_here(copy->from.data)], copy->extent.volume());
    } else if (const auto* fill = std::get_if<backend::Fill>(&operation.action)) {
      describe(Kind::Fill, "fill bytes", fill->extent.volume());
    } else if (std::holds_alternative<HostCall>(operation.action)) {
      describe(Kind::HostFunction, "host function");
    } else {
      describe(Kind::LibraryCall, "library call");
    }
    HEDDLE_TRY(tracer().time(stream, timing, [&] { return enqueue_action(*stream.queue, operation); }));
  }
  return {};
}

void Server::name_stream(StreamState& stream, std::string_view name) {
  const std::lock_guard lock(mutex_);
  tracer().track_of(stream).name = name;
}

std::vector<Use> Server::collect_timings() {
  const std::lock_guard lock(mutex_);
  tracer().collect();
  return tracer().unfinished();
}

void Server::collect_timings_before_reset() {
  tracer().collect();
  tracer().forget_marks();
}

}  // namespace heddle::runtime

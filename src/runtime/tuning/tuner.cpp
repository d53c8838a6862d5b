// Launches the best candidate, and races them when the ledger does not know which that is.
#include <algorithm>
#include <numeric>

#include "core/fork.hpp"
#include "core/format.hpp"
#include "core/made_once.hpp"
#include "runtime/server.hpp"
#include "runtime/tuning/footprint.hpp"
#include "runtime/tuning/ledger.hpp"
#include "runtime/tuning/race.hpp"

namespace heddle {
namespace runtime {
namespace {

using detail::Candidate;
using detail::TunedCall;
using Basis = Choice::Basis;
using tuning::Entry;
using tuning::Ranking;
using tuning::Tuned;

/// Races would disturb each other's times. A host function never takes it, since its holder may wait for one. It is
/// made after the locks that its holder takes, as on_fork asks.
std::mutex& timing_lock() {
  return made_once([] { return ForkSafeMutex(); });
}

AutotuneError as_tuning_error(const Error& error) {
  if (const auto* launch = error.find<LaunchError>()) return *launch;
  if (const auto* io = error.find<IoError>()) return LaunchError(*io);
  if (const auto* gpu = error.find<GpuError>()) return LaunchError(*gpu);
  if (const auto* fault = error.find<KernelFault>()) return LaunchError(IoError(*fault));
  return LaunchError(LaunchError::Unknown{error.message(), Backtrace::capture()});
}

}  // namespace

class TunerState {
 public:
  TunerState(const std::string& name, std::vector<Candidate> candidates, const TuningOptions& options)
      : name_(tuning::as_utf8(name)), candidates_(std::move(candidates)), options_(options) {}

  Tuned<Choice> launch(const Stream& stream, const TunedCall& call) {
    Entry& entry = ledger_.entry_for(stream.device(), call.problem);
    if (entry.is_settled.load(std::memory_order_acquire)) [[likely]]
      return launch_best(stream, call, entry.settled, Basis::Remembered);
    return launch_unsettled(stream, call, entry);
  }

  tuning::Ledger& ledger() { return ledger_; }

 private:
  Tuned<> attempt(const Stream& stream, const TunedCall& call, std::size_t index) const {
    const Candidate& candidate = candidates_[index];
    if (!candidate.kernel) return candidate.kernel.error();
    const Tuned<std::optional<LaunchConfig>> config = tuning::config_of(candidate, call.problem);
    if (!config) return config.error();
    if (!*config) return AutotuneError::Skip{candidate.name};
    HEDDLE_TRY(stream.submit(*candidate.kernel, **config, call.arguments));
    return {};
  }

  /// Such as a freed buffer or an earlier fault.
  bool would_fail_any(std::size_t index, const AutotuneError& error) const {
    return candidates_[index].kernel && error.find<IoError>();
  }

  Tuned<Choice> launch_best(const Stream& stream, const TunedCall& call, const Ranking& ranking, Basis basis) const {
    std::vector<RejectedCandidate> rejected;
    for (const std::size_t index : ranking.order) {
      Tuned<> launched = attempt(stream, call, index);
      if (launched) return Choice{index, basis};
      if (would_fail_any(index, launched.error())) return std::move(launched.error());
      rejected.push_back({candidates_[index].name, std::move(launched.error())});
    }
    for (const Standing& standing : ranking.standings)
      if (tuning::is_wrong(standing)) rejected.push_back({standing.name, *standing.error});
    return AutotuneError::NoValidKernelFound{std::move(rejected)};
  }

  /// Why the call cannot be timed, as far as can be told without waiting.
  static std::optional<Basis> obstacle(const Stream& stream, const TunedCall& call, const Entry& entry) {
    if (!stream.state_->queue || in_host_function()) return Basis::CannotWait;
    if (tuning::arguments_hide_pointers(entry.device, call) || (!call.writes && entry.variables_hold_pointers))
      return Basis::HiddenPointers;
    if (const std::uint64_t bytes = entry.bytes_that_did_not_fit; bytes && bytes > entry.device.free_bytes())
      return Basis::NoRoom;
    return std::nullopt;
  }

  Tuned<Choice> launch_untuned(const Stream& stream, const TunedCall& call, const Entry& entry, Basis basis) {
    if (basis == Basis::HiddenPointers && !told_of_pointers_.exchange(true)) {
      log(LogLevel::Notice, formatted("{} runs untuned, since it may write through pointers that cannot be seen; say "
                                      "what it writes with launch_writing",
                                      name_));
    }
    return launch_best(stream, call, entry.untuned, basis);
  }

  Tuned<Choice> launch_unsettled(const Stream& stream, const TunedCall& call, Entry& entry) {
    const std::optional<Basis> hindrance = obstacle(stream, call, entry);
    if (hindrance && entry.needs_timing) return launch_untuned(stream, call, entry, *hindrance);

    // A recorder tells which can launch. Those that are new race against the best of the others.
    const Stream recorder = Stream::recorder(entry.device);
    std::vector<Standing> standings = ledger_.blank_standings();
    std::vector<std::size_t> valid, racers;
    for (const std::size_t index : entry.untuned.order) {
      if (Tuned<> recorded = attempt(recorder, call, index); !recorded) {
        if (would_fail_any(index, recorded.error())) return recorded.error();
        standings[index].error = std::move(recorded.error());
        continue;
      }
      if (valid.empty() || !entry.untuned.standings[index].time) racers.push_back(index);
      valid.push_back(index);
    }
    if (valid.empty()) return launch_best(stream, call, entry.untuned, Basis::Remembered);
    if (entry.untuned.standings[racers.back()].time) {
      ledger_.settle(entry, entry.recalled, std::move(standings));
      return launch_best(stream, call, entry.settled, Basis::Remembered);
    }
    entry.needs_timing = true;
    if (hindrance) return launch_untuned(stream, call, entry, *hindrance);

    if (options_.check) {
      const std::size_t reference = std::ranges::min(valid);
      std::erase(racers, reference);
      racers.insert(racers.begin(), reference);
    }
    const Tuned<Basis> basis = tune(stream, call, entry, racers, std::move(standings));
    if (!basis) return basis.error();
    return entry.is_settled ? launch_best(stream, call, entry.settled, *basis)
                            : launch_untuned(stream, call, entry, *basis);
  }

  /// Settles `entry`, or says why not. Memory is left as it was found.
  Tuned<Basis> tune(const Stream& stream, const TunedCall& call, Entry& entry, std::span<const std::size_t> racers,
                    std::vector<Standing> standings) {
    const std::lock_guard one_at_a_time(timing_lock());
    if (entry.is_settled) return Basis::Remembered;
    // Other streams' work would disturb the times, and restoring variables would undo it.
    if (const Result<> idle = entry.device.synchronize(); !idle) return as_tuning_error(idle.error());

    std::vector<Kernel> kernels;
    for (const std::size_t index : racers) kernels.push_back(*candidates_[index].kernel);
    LaunchResult<std::vector<detail::Region>> regions = tuning::variables_of(entry.device, kernels);
    if (!regions) return regions.error();
    if (!call.writes) {
      const Result<bool> hold_pointers = tuning::variables_hold_pointers(stream, *regions);
      if (!hold_pointers) return as_tuning_error(hold_pointers.error());
      entry.variables_hold_pointers = *hold_pointers;
      if (*hold_pointers) return Basis::HiddenPointers;
    }
    const std::vector<Written> outputs = tuning::outputs_of(call);
    for (const Written& output : outputs) regions->push_back(output.region);
    const LaunchResult<tuning::Snapshot> snapshot = tuning::Snapshot::take(stream, *regions);
    if (!snapshot) {
      if (!snapshot.error().find<LaunchError::OutOfMemory>()) return snapshot.error();
      const auto add = [](std::uint64_t sum, const detail::Region& region) { return sum + region.bytes; };
      entry.bytes_that_did_not_fit = std::accumulate(regions->begin(), regions->end(), std::uint64_t{0}, add);
      return Basis::NoRoom;
    }

    const Tuned<tuning::Records> fresh = run_race({stream, call, entry, *snapshot, outputs}, racers, standings);
    if (!fresh) return fresh.error();
    const tuning::Records records = tuning::merged(entry.recalled, *fresh);
    if (options_.use_cache) tuning::put_in_cache(entry.key, records);
    ledger_.settle(entry, records, std::move(standings));
    return Basis::Timed;
  }

  struct Course {
    const Stream& stream;
    const TunedCall& call;
    const Entry& entry;
    const tuning::Snapshot& snapshot;
    std::span<const Written> outputs;
  };

  Tuned<tuning::Duration> time_once(const Stream& stream, const TunedCall& call, std::size_t index) const {
    const LaunchResult<Event> start = stream.mark(true);
    if (!start) return start.error();
    HEDDLE_TRY(attempt(stream, call, index));
    const LaunchResult<Event> end = stream.mark(true);
    if (!end) return end.error();
    const Result<> ended = end->wait();
    const Result<tuning::Duration> time = ended ? end->since(*start) : ended.error();
    if (!time) return as_tuning_error(time.error());
    return *time;
  }

  /// Every run starts from the snapshot: a kernel's second run might be faster, or overrun a buffer.
  Tuned<tuning::Records> run_race(const Course& course, std::span<const std::size_t> racers,
                                  std::vector<Standing>& standings) const {
    tuning::Referee referee(course.outputs, options_.check.value_or(Tolerance()));
    std::optional<std::string> reference;
    tuning::Records records;
    const auto run = [&](std::size_t index) -> Tuned<std::optional<tuning::Duration>> {
      Standing& standing = standings[index];
      Tuned<tuning::Duration> time = time_once(course.stream, course.call, index);
      if (!time) {
        if (would_fail_any(index, time.error())) return time.error();
        standing.error = std::move(time.error());
        return std::optional<tuning::Duration>();
      }
      if (standing.runs++ != 0 || !options_.check) return std::optional(*time);
      if (!reference) reference = course.entry.identities[index].name;
      const Result<std::optional<std::string>> difference = referee.judge(course.stream);
      if (!difference) return as_tuning_error(difference.error());
      if (!*difference) return std::optional(*time);
      records.push_back({course.entry.identities[index], std::nullopt, *reference, **difference});
      standing.error = AutotuneError::WrongResults{standing.name, *reference, **difference};
      log(LogLevel::Notice, formatted("in tuning {}, {}", name_, standing.error->message()));
      return std::optional<tuning::Duration>();
    };
    const auto finishes = tuning::race(racers.size(), options_, [&](std::size_t racer) {
      Tuned<std::optional<tuning::Duration>> time = run(racers[racer]);
      if (const LaunchResult<> restored = course.snapshot.restore(course.stream); time && !restored)
        time = Tuned<std::optional<tuning::Duration>>(restored.error());
      return time;
    });
    if (!finishes) return finishes.error();
    for (std::size_t racer = 0; racer < racers.size(); ++racer) {
      Standing& standing = standings[racers[racer]];
      if (const std::optional<tuning::Duration> time = (*finishes)[racer]) {
        records.push_back({course.entry.identities[racers[racer]], time});
      } else if (!standing.error) {
        standing.error = AutotuneError::InvalidSamples{standing.name};
      }
    }
    return records;
  }

  const std::string name_;
  const std::vector<Candidate> candidates_;
  const TuningOptions options_;
  tuning::Ledger ledger_{name_, candidates_, options_};
  std::atomic<bool> told_of_pointers_ = false;
};

}  // namespace runtime

AnyTuner::AnyTuner(const std::string& name, std::vector<detail::Candidate> candidates, const TuningOptions& options)
    : state_(std::make_shared<runtime::TunerState>(name, std::move(candidates), options)) {}

Result<Choice, AutotuneError> AnyTuner::submit(const Stream& stream, const detail::TunedCall& call) const {
  return state_->launch(stream, call);
}

std::vector<Standing> AnyTuner::standings(Device device, const Problem& problem) const {
  return state_->ledger().standings(device, problem);
}

Result<void, AutotuneError> AnyTuner::save(const std::string& path) const {
  return tuning::add_to_file(path, state_->ledger().results());
}
Result<void, AutotuneError> AnyTuner::load(const std::string& path) const {
  return state_->ledger().take(tuning::read(path));
}
Result<void, AutotuneError> AnyTuner::load_text(std::string_view text) const {
  return state_->ledger().take(tuning::parse(text, ""));
}

}  // namespace heddle

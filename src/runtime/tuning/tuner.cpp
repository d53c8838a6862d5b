#include <algorithm>
#include <numeric>

#include "core/fork.hpp"
#include "core/format.hpp"
#include "runtime/server.hpp"
#include "runtime/tuning/footprint.hpp"
#include "runtime/tuning/race.hpp"
#include "runtime/tuning/results.hpp"

namespace heddle {
namespace runtime {
namespace {

using detail::Candidate;
using detail::TunedCall;
using Basis = Choice::Basis;
template <class T = void>
using Tuned = Result<T, AutotuneError>;

std::mutex& new_lock() {
  auto* const mutex = new std::mutex;
  hold_across_fork(*mutex);
  return *mutex;
}

/// Guards what changes in every tuner. Nothing that waits or takes another lock is called under it.
std::mutex& state_lock() {
  static std::mutex& mutex = new_lock();
  return mutex;
}

/// Races would disturb each other's times. A host function never takes it, since its holder may wait for one. It is
/// made after the locks that its holder takes, as on_fork asks.
std::mutex& timing_lock() {
  static std::mutex& mutex = new_lock();
  return mutex;
}

Problem rounded(Problem problem) {
  for (std::uint64_t* size : {&problem.x, &problem.y, &problem.z}) *size = tuning::rounded(*size);
  return problem;
}

AutotuneError as_tuning_error(const Error& error) {
  if (const auto* launch = error.find<LaunchError>()) return *launch;
  if (const auto* io = error.find<IoError>()) return LaunchError(*io);
  if (const auto* gpu = error.find<GpuError>()) return LaunchError(*gpu);
  if (const auto* fault = error.find<KernelFault>()) return LaunchError(IoError(*fault));
  return LaunchError(LaunchError::Unknown{error.message(), Backtrace::capture()});
}

Tuned<std::optional<LaunchConfig>> config_of(const Candidate& candidate, const Problem& problem) try {
  return candidate.configure(problem);
} catch (const std::exception& exception) {
  return AutotuneError::Unknown{candidate.name,
                                formatted("choosing its launch threw an exception: {}", exception.what())};
}

tuning::Identity identity_of(const Candidate& candidate, Device device, const Problem& bucket) {
  tuning::Identity identity{tuning::as_utf8(candidate.name), "", ""};
  if (candidate.kernel) identity.code = server_of(device).fingerprint(candidate.kernel->state()).value_or("");
  if (const std::optional<LaunchConfig> config = config_of(candidate, bucket).value_or(std::nullopt)) {
    const auto& [grid, block, shared_bytes] = *config;
    identity.launch = formatted("grid {}x{}x{}, block {}x{}x{}, {} shared bytes", grid.x, grid.y, grid.z, block.x,
                                block.y, block.z, shared_bytes);
  }
  return identity;
}

std::string identity_of(const DeviceProperties& device) {
  return tuning::as_utf8(formatted("{}, {}, compute {}.{}, {} multiprocessors", device.name, device.instruction_set,
                                   device.compute_major, device.compute_minor, device.multiprocessors));
}

struct Ranking {
  std::vector<Standing> standings;  ///< In the order of the candidates.
  /// Those to try, best first. Ones that were never timed come last, since they may suit other sizes of the bucket.
  std::vector<std::size_t> order;
};

/// What is known of one bucket of problems on one device.
struct Entry {
  Device device;
  Problem bucket;
  tuning::Key key = {};
  std::vector<tuning::Identity> identities = {};
  tuning::Records recalled = {};
  Ranking untuned = {};  ///< From `recalled` alone.
  std::unique_ptr<Entry> next = nullptr;

  // The rest changes after the entry is listed. `settled` is written once, before its flag.
  Ranking settled = {};
  std::atomic<bool> is_settled = false;
  // These spare calls that cannot be tuned from finding that out each time.
  std::atomic<bool> needs_timing = false, variables_hold_pointers = false;
  std::atomic<std::uint64_t> bytes_that_did_not_fit = 0;
};

/// Their indices. Of equals, the earlier comes first.
std::vector<std::size_t> best_first(const std::vector<Standing>& standings) {
  std::vector<std::size_t> order(standings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t i) { return std::pair(standings[i].time.value_or(tuning::Duration::max()), i); });
  return order;
}

bool is_wrong(const Standing& standing) {
  return standing.error && standing.error->find<AutotuneError::WrongResults>();
}

/// Completes `standings` from `records`.
Ranking ranking_of(const Entry& entry, const tuning::Records& records, std::vector<Standing> standings) {
  for (std::size_t i = 0; i < standings.size(); ++i) {
    const tuning::Record* record = tuning::find(records, entry.identities[i]);
    if (record) standings[i].time = record->time;
    if (record && !record->time)
      standings[i].error = AutotuneError::WrongResults{standings[i].name, record->reference, record->difference};
  }
  std::vector<std::size_t> order = best_first(standings);
  std::erase_if(order, [&](std::size_t i) { return is_wrong(standings[i]); });
  return {std::move(standings), std::move(order)};
}

}  // namespace

class TunerState {
 public:
  TunerState(const std::string& name, std::vector<Candidate> candidates, const TuningOptions& options)
      : name_(tuning::as_utf8(name)), candidates_(std::move(candidates)), options_(options) {}

  Tuned<Choice> launch(const Stream& stream, const TunedCall& call) {
    const Problem bucket = rounded(call.problem);
    Entry* const entry = find(stream.device(), bucket);
    if (entry && entry->is_settled.load(std::memory_order_acquire)) [[likely]]
      return launch_best(stream, call, entry->settled, Basis::Remembered);
    return launch_unsettled(stream, call, entry ? *entry : add_entry(stream.device(), bucket));
  }

  std::vector<Standing> standings(Device device, const Problem& problem) {
    const Entry* const entry = find(device, rounded(problem));
    if (!entry || !entry->is_settled) return {};
    std::vector<Standing> all;
    for (const std::size_t i : best_first(entry->settled.standings)) all.push_back(entry->settled.standings[i]);
    return all;
  }

  tuning::Results results() const {
    const std::lock_guard lock(state_lock());
    return results_;
  }

  Tuned<> take(const Tuned<tuning::Results>& results) {
    if (!results) return results.error();
    const std::lock_guard lock(state_lock());
    for (const auto& [key, records] : *results)
      if (key.tuner == name_) results_[key] = tuning::merged(records, results_[key]);
    return {};
  }

 private:
  /// A hash table's chain, which is read without a lock. Entries are only ever added, at the front.
  struct Chain {
    std::atomic<Entry*> first = nullptr;
    std::unique_ptr<Entry> owner;
  };

  Chain& chain_of(const Problem& bucket) {
    const std::uint64_t mixed = 49 * std::bit_width(bucket.x) + 7 * std::bit_width(bucket.y) + std::bit_width(bucket.z);
    return chains_[(mixed + 31 * bucket.kind) % chains_.size()];
  }

  Entry* find(Device device, const Problem& bucket) {
    Entry* entry = chain_of(bucket).first.load(std::memory_order_acquire);
    while (entry && (entry->device != device || entry->bucket != bucket)) entry = entry->next.get();
    return entry;
  }

  std::vector<Standing> blank_standings() const {
    std::vector<Standing> standings;
    standings.reserve(candidates_.size());
    for (const Candidate& candidate : candidates_) standings.push_back({candidate.name});
    return standings;
  }

  /// Results that were held to another tolerance, or to other code, say nothing of these candidates.
  std::string check_of(const std::vector<tuning::Identity>& identities) const {
    if (!options_.check) return "";
    const auto reference = std::ranges::find_if(
        identities, [](const tuning::Identity& each) { return !each.code.empty() && !each.launch.empty(); });
    return formatted("relative {}, absolute {}, against {}", options_.check->relative, options_.check->absolute,
                     reference == identities.end() ? "none" : reference->code);
  }

  Entry& add_entry(Device device, const Problem& bucket) {
    auto entry = std::make_unique<Entry>(device, bucket);
    for (const Candidate& candidate : candidates_) entry->identities.push_back(identity_of(candidate, device, bucket));
    entry->key = {name_,
                  identity_of(device.properties()),
                  {bucket.x, bucket.y, bucket.z},
                  bucket.kind,
                  check_of(entry->identities)};
    const tuning::Records cached = options_.use_cache ? tuning::from_cache(entry->key) : tuning::Records();

    const std::lock_guard lock(state_lock());
    if (Entry* other = find(device, bucket)) return *other;
    // Loaded results come first, unless the cache knows more of the candidates.
    const auto coverage = [&](const tuning::Records& records) {
      return std::ranges::count_if(entry->identities, [&](const auto& each) { return tuning::find(records, each); });
    };
    const auto loaded = results_.find(entry->key);
    entry->recalled =
        loaded != results_.end() && coverage(loaded->second) >= coverage(cached) ? loaded->second : cached;
    // What was known of a candidate before it was edited would otherwise pile up.
    std::erase_if(entry->recalled, [&](const tuning::Record& record) {
      return std::ranges::count(entry->identities, record.identity.name, &tuning::Identity::name) != 0 &&
             std::ranges::count(entry->identities, record.identity) == 0;
    });
    entry->untuned = ranking_of(*entry, entry->recalled, blank_standings());
    Chain& chain = chain_of(bucket);
    entry->next = std::move(chain.owner);
    chain.owner = std::move(entry);
    chain.first.store(chain.owner.get(), std::memory_order_release);
    return *chain.owner;
  }

  void settle(Entry& entry, const tuning::Records& records, std::vector<Standing> standings) {
    const std::lock_guard lock(state_lock());
    if (entry.is_settled) return;
    if (!records.empty()) results_[entry.key] = tuning::merged(results_[entry.key], records);
    entry.settled = ranking_of(entry, records, std::move(standings));
    entry.is_settled = true;
  }

  Tuned<> attempt(const Stream& stream, const TunedCall& call, std::size_t index) const {
    const Candidate& candidate = candidates_[index];
    if (!candidate.kernel) return candidate.kernel.error();
    const Tuned<std::optional<LaunchConfig>> config = config_of(candidate, call.problem);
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
      if (is_wrong(standing)) rejected.push_back({standing.name, *standing.error});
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
    std::vector<Standing> standings = blank_standings();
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
      settle(entry, entry.recalled, std::move(standings));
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
    settle(entry, records, std::move(standings));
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
  std::array<Chain, 64> chains_;
  tuning::Results results_;  ///< All that was loaded or settled.
  std::atomic<bool> told_of_pointers_ = false;
};

}  // namespace runtime

AnyTuner::AnyTuner(const std::string& name, std::vector<detail::Candidate> candidates, const TuningOptions& options)
    : state_(std::make_shared<runtime::TunerState>(name, std::move(candidates), options)) {}

Result<Choice, AutotuneError> AnyTuner::submit(const Stream& stream, const detail::TunedCall& call) const {
  return state_->launch(stream, call);
}

std::vector<Standing> AnyTuner::standings(Device device, const Problem& problem) const {
  return state_->standings(device, problem);
}

Result<void, AutotuneError> AnyTuner::save(const std::string& path) const {
  return tuning::add_to_file(path, state_->results());
}
Result<void, AutotuneError> AnyTuner::load(const std::string& path) const { return state_->take(tuning::read(path)); }
Result<void, AutotuneError> AnyTuner::load_text(std::string_view text) const {
  return state_->take(tuning::parse(text, ""));
}

}  // namespace heddle

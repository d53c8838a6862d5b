#include "runtime/tuning/race.hpp"

#include <algorithm>

namespace heddle::tuning {
namespace {

using namespace std::chrono_literals;

/// A warm-up and three samples.
constexpr unsigned kFewestRuns = 4;

struct Racer {
  std::vector<Duration> times;  ///< The first is the warm-up's.
  unsigned runs = 0;
  bool is_in = true;

  /// The lower quartile: whatever disturbs a run makes it longer.
  Duration typical() const {
    std::vector<Duration> samples(times.begin() + (times.size() > 1), times.end());
    const auto quartile = samples.begin() + std::ssize(samples) / 4;
    std::ranges::nth_element(samples, quartile);
    return *quartile;
  }
  bool contends() const { return is_in && !times.empty(); }
};

/// One whose very best of `runs` is above this has lost. The fewer the runs, the likelier that all were disturbed.
Duration losing_time(Duration leader, unsigned runs) {
  const auto above = [&](int percent, Duration noise) { return leader + leader * percent / 100 + noise; };
  if (runs == 1) return above(700, 10ms);
  if (runs == 2) return above(60, 50us);
  if (runs == 3) return above(30, 5us);
  return above(runs < 6 ? 15 : runs < 10 ? 8 : 3, 0us);
}

Duration leading_time(const std::vector<Racer>& field) {
  Duration best = Duration::max();
  for (const Racer& racer : field)
    if (racer.contends()) best = std::min(best, racer.typical());
  return best;
}

void drop_losers(std::vector<Racer>& field) {
  const Duration leader = leading_time(field);
  for (Racer& racer : field)
    if (racer.contends() && std::ranges::min(racer.times) > losing_time(leader, racer.runs)) racer.is_in = false;
}

}  // namespace

Result<std::vector<std::optional<Duration>>, AutotuneError> race(std::size_t racers, const TuningOptions& options,
                                                                 const Run& run) {
  std::vector<Racer> field(racers);
  Duration spent{};
  for (std::uint64_t round = 0; round <= std::max(options.samples, 1U); ++round) {
    for (std::size_t index = 0; index < racers; ++index) {
      Racer& racer = field[index];
      if (!racer.is_in) continue;
      const auto time = run(index);
      if (!time) return time.error();
      ++racer.runs;
      if (!*time) {
        racer.is_in = false;
        racer.times.clear();
      } else if (**time > 0ns) {
        racer.times.push_back(**time);
        spent += **time;
      }
    }
    if (options.exhaustive) continue;
    drop_losers(field);
    const bool is_decided = std::ranges::count_if(field, &Racer::is_in) < 2 || spent >= options.budget;
    if (is_decided && round + 1 >= kFewestRuns) break;
  }

  // The machine may have slowed down since a racer was dropped, which must not make that one the winner.
  const Duration winner = leading_time(field);
  const Duration runner_up = winner == Duration::max() ? 0ns : winner + 1ns;
  std::vector<std::optional<Duration>> finishes;
  for (const Racer& racer : field) {
    std::optional<Duration>& time = finishes.emplace_back();
    if (!racer.times.empty()) time = std::max(racer.typical(), racer.is_in ? 0ns : runner_up);
  }
  return finishes;
}

}  // namespace heddle::tuning

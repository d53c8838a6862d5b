// Finds the fastest of several things by timing them in turn, and drops each as soon as it has clearly lost.
#pragma once

#include "heddle/autotune.hpp"

namespace heddle::tuning {

using Duration = std::chrono::nanoseconds;

/// Runs a racer once, and gives its time, or nothing if it withdraws. An error ends the race.
using Run = std::function<Result<std::optional<Duration>, AutotuneError>(std::size_t racer)>;

/// The first round runs them all, in order. Gives the time of each, of which the winner's is the least. There is none
/// for one that withdrew, or whose runs took no time.
Result<std::vector<std::optional<Duration>>, AutotuneError> race(std::size_t racers, const TuningOptions& options,
                                                                 const Run& run);

}  // namespace heddle::tuning

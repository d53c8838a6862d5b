#pragma once

#include <benchmark/benchmark.h>

/// Work runs on other threads too, so only the wall's clock tells its cost.
#define MEASURE(...) BENCHMARK(__VA_ARGS__)->UseRealTime()

namespace heddle::bench {

using benchmark::State;

/// Times `turn`, which does `items` things. The column `each` has the time for one, and stays level as they grow in
/// number unless the cost grows faster than the work.
template <class Turn>
void time_each(State& state, std::int64_t items, Turn turn) {
  turn();
  for ([[maybe_unused]] auto each : state) turn();
  state.counters["each"] = {static_cast<double>(items),
                            benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

}  // namespace heddle::bench

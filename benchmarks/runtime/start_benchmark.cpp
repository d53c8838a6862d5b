// What it costs to start a program, and the command line's tools. docs/overheads.md has the figures.
#include "core/os/subprocess.hpp"
#include "repeat.hpp"

namespace {

using heddle::os::Command;

void run(benchmark::State& state, const Command& command) {
  heddle::bench::time_each(state, 1, [&] {
    if (heddle::os::run(command).status != 0) state.SkipWithError("the command failed");
  });
}

BENCHMARK_CAPTURE(run, any_program, Command{"/bin/true"})->UseRealTime();
BENCHMARK_CAPTURE(run, one_launch, Command{HEDDLE_ONE_LAUNCH})->UseRealTime();
BENCHMARK_CAPTURE(run, heddle_run, Command{HEDDLE_TOOL, "run", HEDDLE_ONE_LAUNCH_SOURCE})->UseRealTime();
BENCHMARK_CAPTURE(run, heddle_run_check, Command{HEDDLE_TOOL, "run", "--check", HEDDLE_ONE_LAUNCH_SOURCE})
    ->UseRealTime();
BENCHMARK_CAPTURE(run, heddle_run_profile, Command{HEDDLE_TOOL, "run", "--profile", HEDDLE_ONE_LAUNCH_SOURCE})
    ->UseRealTime();
BENCHMARK_CAPTURE(run, heddle_devices, Command{HEDDLE_TOOL, "devices"})->UseRealTime();
BENCHMARK_CAPTURE(run, heddle_explain, Command{HEDDLE_TOOL, "explain", "700"})->UseRealTime();

}  // namespace

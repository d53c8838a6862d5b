// The soak: mixed work in one process, for a long time, while things go wrong. docs/fuzzing.md is the guide.
#include <sys/resource.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <thread>

#include "core/os/files.hpp"
#include "episodes.hpp"
#include "leaks.hpp"

namespace heddle::soak {
namespace {

namespace fs = std::filesystem;
using Seconds = std::chrono::duration<double>;

void start_afresh(Dice& dice);

/// Those that a fresh process runs come first.
constexpr Episode kEpisodes[] = {{"calm", run_calmly, 100},           {"refusals", run_with_refusals, 300},
                                 {"fault", run_with_fault, 150},      {"resets", run_with_resets, 100},
                                 {"forks", run_with_forks, 150},      {"killed writer", kill_cache_writer, 50},
                                 {"fresh process", start_afresh, 50}, {"killed compiler", kill_compiler, 1}};
constexpr std::size_t kEpisodesOfFreshProcess = 5;

/// Here things go wrong while the runtime starts, and with other numbers of threads.
void start_afresh(Dice& dice) {
  const std::string seed = std::to_string(dice.seed()), threads = std::to_string(dice.size(3));
  const int status = status_of_child([&] {
    setenv("HEDDLE_THREADS", threads.c_str(), 1);
    execl("/proc/self/exe", "soak", "--fresh", "--seed", seed.c_str(), nullptr);
    os::throw_last_error("cannot start again");
  });
  expect(status == 0, "a fresh process with " + threads + " threads ended with the status " + std::to_string(status));
  count("fresh processes");
}

const Episode& choose(std::span<const Episode> episodes, Dice& dice) {
  int total = 0;
  for (const Episode& episode : episodes) total += episode.weight;
  const Episode* chosen = episodes.data();
  for (int rest = dice.below(total); rest >= chosen->weight; ++chosen) rest -= chosen->weight;
  return *chosen;
}

std::atomic<const char*> current_episode = "start";
std::atomic<int> ticks_in_episode = 0;

/// Counts its own ticks, not the clock's, so a time in which the process was stopped does not count.
void watch_for_hangs(int patience) {
  constexpr int kTicksPerSecond = 10;
  while (++ticks_in_episode < patience * kTicksPerSecond) std::this_thread::sleep_for(Seconds(1.0 / kTicksPerSecond));
  std::fprintf(stderr, "soak: process %d hangs in the episode '%s'\n", getpid(), current_episode.load());
  std::abort();
}

void run(const Episode& episode, Dice& dice) {
  current_episode = episode.name;
  ticks_in_episode = 0;
  episode.run(dice);
}

Seconds processor_time() {
  Seconds total{};
  for (const int whose : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(whose, &usage);
    for (const timeval& time : {usage.ru_utime, usage.ru_stime})
      total += std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
  }
  return total;
}

struct Options {
  std::uint64_t seed = 1, episodes = 0;
  double minutes = 0, cores = 0;
  int patience = 60;
  bool fresh = false;
};

void soak(const Options& options, Dice& dice) {
  const os::TemporaryDirectory scratch;
  for (const char* variable : {"HEDDLE_CACHE_DIR", "TMPDIR"}) setenv(variable, scratch.path().c_str(), 1);
  setenv("HEDDLE_DEVICE", "cpu", 1);
  setenv("HEDDLE_CPU_DEVICES", std::to_string(kDevices).c_str(), 1);
  fs::create_directory(tuning_file().parent_path());

  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] { return Seconds(std::chrono::steady_clock::now() - start); };
  for (const auto& jobs : {cuda_jobs(), cpp_jobs()})
    for (const Job& job : jobs) job.run(dice);
  LeakWatch leaks;
  std::uint64_t done = 0;
  for (; done < options.episodes || elapsed().count() < 60 * options.minutes; ++done) {
    run(done < std::size(kEpisodes) ? kEpisodes[done] : choose(kEpisodes, dice), dice);
    leaks.sample();
    if (options.cores > 0) std::this_thread::sleep_for(processor_time() / options.cores - elapsed());
  }
  count("episodes", done);
  for (const auto& [what, times] : counts()) std::printf("%10" PRIu64 " %s\n", times, what.c_str());
  std::printf("%10.0f seconds, and %.0f of processor time\n", elapsed().count(), processor_time().count());
  leaks.judge();
}

}  // namespace

fs::path folder() { return std::getenv("HEDDLE_CACHE_DIR"); }

}  // namespace heddle::soak

int main(int argc, char** argv) try {
  using namespace heddle::soak;
  Options options;
  CLI::App app("Runs mixed work while things go wrong, and fails on a crash, hang, leak or wrong result.", "soak");
  app.add_option("--minutes", options.minutes, "Run for at least this long");
  app.add_option("--episodes", options.episodes, "Run at least this many episodes");
  app.add_option("--seed", options.seed, "Chooses the work, but not how its threads interleave");
  app.add_option("--cores", options.cores, "Rest between episodes, so as to use no more on average");
  app.add_option("--patience", options.patience, "The seconds after which an episode counts as hung");
  app.add_flag("--fresh", options.fresh, "Run a few episodes in the folder of the soak that starts this one");
  CLI11_PARSE(app, argc, argv);

  std::thread(watch_for_hangs, options.patience).detach();
  Dice dice(options.seed);
  if (!options.fresh) soak(options, dice);
  for (int i = 0; options.fresh && i < 3; ++i) run(choose({kEpisodes, kEpisodesOfFreshProcess}, dice), dice);
} catch (const std::exception& exception) {
  std::fprintf(stderr, "soak: in the episode '%s': %s\n", heddle::soak::current_episode.load(), exception.what());
  return 1;
}

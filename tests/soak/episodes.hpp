// An episode is a few threads doing jobs on two devices while one kind of thing goes wrong.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "jobs.hpp"

namespace heddle::soak {

inline constexpr int kDevices = 2;

/// How often each thing happened, to show that a run tried what it set out to.
void count(const std::string& what, std::uint64_t times = 1);
std::map<std::string, std::uint64_t> counts();

struct Episode {
  const char* name;
  /// Leaves the devices healthy, with no memory in use. Throws if anything happens that should not.
  void (*run)(Dice& dice);
  int weight;
};

void run_calmly(Dice& dice);
void run_with_refusals(Dice& dice);
void run_with_fault(Dice& dice);
void run_with_resets(Dice& dice);
void run_with_forks(Dice& dice);

// In cache_writers.cpp.
void kill_cache_writer(Dice& dice);
void kill_compiler(Dice& dice);

/// Runs `work` in a forked child, and gives its status as `waitpid` does. If it throws, the child exits with 1.
int status_of_child(const std::function<void()>& work);

}  // namespace heddle::soak

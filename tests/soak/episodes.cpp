#include "episodes.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <future>
#include <heddle/heddle.hpp>
#include <mutex>
#include <thread>

#include "refusals.hpp"

namespace heddle::soak {
namespace {

constexpr int kThreads = 3, kJobsPerThread = 6;

std::mutex counts_mutex;
std::map<std::string, std::uint64_t> all_counts;

/// Whether a job on `device` may fail so.
using Excuse = std::function<bool(int device, cudaError_t code, std::string_view message)>;

bool no_excuse(int, cudaError_t, std::string_view) { return false; }

Job any_cpp_job(Dice& dice) { return dice.one_of(cpp_jobs()); }
Job any_job(Dice& dice) { return dice.below(3) ? dice.one_of(cuda_jobs()) : any_cpp_job(dice); }

/// True if the job ran to its end.
bool attempt(const Job& job, int device, Dice& dice, const Excuse& excuse) {
  const auto judge = [&](cudaError_t code, const char* message) {
    expect(excuse(device, code, message),
           std::string(job.name) + " failed with " + cudaGetErrorName(code) + ": " + message);
    return false;
  };
  try {
    call(cudaSetDevice(device));
    job.run(dice);
    return true;
  } catch (const CallFailed& failure) {
    return judge(failure.code, failure.what());
  } catch (const Exception& exception) {
    return judge(static_cast<cudaError_t>(info(exception.error().code()).c_error), exception.what());
  }
}

/// Does jobs on several threads, and calls `meanwhile` on this one when they have all started.
void work_while(Dice& dice, Job (*choose)(Dice&), const Excuse& excuse, const std::function<void()>& meanwhile) {
  const auto work = [&](std::uint64_t seed) {
    Dice own(seed);
    for (int i = 0; i < kJobsPerThread; ++i)
      count(attempt(choose(own), own.below(kDevices), own, excuse) ? "jobs checked"
                                                                   : "jobs that failed as they should");
  };
  std::vector<std::future<void>> threads(kThreads);
  for (std::future<void>& thread : threads) thread = std::async(std::launch::async, work, dice.seed());
  meanwhile();
  for (std::future<void>& thread : threads) thread.get();
}

void pause_briefly(Dice& dice) { std::this_thread::sleep_for(std::chrono::microseconds(dice.size(12))); }

void reset(int device) {
  call(cudaSetDevice(device));
  call(cudaDeviceReset());
}

void reset_if_faulted(cudaError_t expected) {
  for (int device = 0; device < kDevices; ++device) {
    call(cudaSetDevice(device));
    const cudaError_t code = cudaDeviceSynchronize();
    expect(code == cudaSuccess || code == expected, heddleGetLastErrorMessage());
    if (code == expected) reset(device);
  }
}

bool mentions(std::string_view message, std::string_view text) { return message.find(text) != message.npos; }

}  // namespace

void count(const std::string& what, std::uint64_t times) {
  const std::lock_guard lock(counts_mutex);
  all_counts[what] += times;
}

std::map<std::string, std::uint64_t> counts() {
  const std::lock_guard lock(counts_mutex);
  return all_counts;
}

int status_of_child(const std::function<void()>& work) {
  const pid_t child = fork();
  expect(child >= 0, "cannot fork");
  if (child == 0) {
    try {
      work();
    } catch (const std::exception& exception) {
      std::fprintf(stderr, "in a forked child: %s\n", exception.what());
      _exit(1);
    }
    _exit(0);
  }
  int status = 0;
  expect(waitpid(child, &status, 0) == child, "a child was lost");
  return status;
}

void run_calmly(Dice& dice) {
  work_while(dice, any_job, no_excuse, [] {});
}

void run_with_refusals(Dice& dice) {
  const Excuse lacks_resources = [](int, cudaError_t code, std::string_view message) {
    return code == cudaErrorMemoryAllocation || code == cudaErrorLaunchOutOfResources ||
           mentions(message, "no thread could be started") || mentions(message, "Cannot allocate memory");
  };
  const Device limited = Device::all().value()[dice.below(kDevices)];
  const std::uint64_t before = refusals_so_far();
  const auto start_refusing = [&] {
    limited.set_pool_limit(dice.size(26));
    refuse_one_in(1 + dice.size(6));
  };
  if (dice.below(3) != 0) {
    work_while(dice, any_job, lacks_resources, start_refusing);
  } else {
    // A waiting thread runs kernels too, which cannot survive a failure of the host's heap: see errors.md.
    start_refusing();
    expose_to_heap_failures(true);
    for (int job = 0; job < kThreads * kJobsPerThread; ++job)
      attempt(dice.one_of(cuda_jobs()), dice.below(kDevices), dice, lacks_resources);
    expose_to_heap_failures(false);
  }
  refuse_one_in(0);
  limited.set_pool_limit(UINT64_MAX);
  count("allocations refused", refusals_so_far() - before);
  reset_if_faulted(cudaErrorLaunchOutOfResources);
}

void run_with_fault(Dice& dice) {
  const int victim = dice.below(kDevices);
  const Excuse names_the_kernel = [&](int device, cudaError_t, std::string_view message) {
    return device == victim && mentions(message, "go_wrong");
  };
  work_while(dice, any_job, names_the_kernel, [&] {
    pause_briefly(dice);
    attempt({"cause a fault", [](Dice& own) { cause_fault(own); }}, victim, dice, names_the_kernel);
  });
  reset(victim);
  count("kernel faults");
}

void run_with_resets(Dice& dice) {
  const int victim = dice.below(kDevices);
  const Excuse is_stale = [&](int device, cudaError_t, std::string_view message) {
    return device == victim && mentions(message, "before the device was reset");
  };
  work_while(dice, any_cpp_job, is_stale, [&] {
    for (int i = dice.size(2); i > 0; --i) {
      pause_briefly(dice);
      reset(victim);
      count("resets during work");
    }
  });
}

void run_with_forks(Dice& dice) {
  work_while(dice, any_job, no_excuse, [&] {
    for (int i = dice.size(1); i > 0; --i) {
      pause_briefly(dice);
      const int status = status_of_child([own = Dice(dice.seed())]() mutable {
        reset_if_faulted(cudaErrorLaunchFailure);
        for (int job = 0; job < kJobsPerThread; ++job) attempt(any_job(own), own.below(kDevices), own, no_excuse);
      });
      expect(status == 0, "a forked child ended with the status " + std::to_string(status));
      count("forks during work");
    }
  });
}

}  // namespace heddle::soak

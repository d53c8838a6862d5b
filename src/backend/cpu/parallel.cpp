#include "backend/cpu/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>

#include "backend/cpu/host_resources.hpp"
#include "core/background_thread.hpp"
#include "core/fork.hpp"
#include "core/made_once.hpp"
#include "core/settings.hpp"

namespace heddle::cpu {
namespace {

thread_local bool in_parallel_for = false;

/// Busy waiting, for as long as a few wake-ups would take. False if `condition` still does not hold.
bool spin_until(FunctionRef<bool()> condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  return true;
}

class Pool {
 public:
  /// False, having done nothing, if another caller has the pool.
  bool run(int count, const FunctionRef<void(int)>& body) {
    if (taken_.exchange(true, std::memory_order_acquire)) return false;
    while (workers_ < std::min(count, blas_threads()) - 1 &&
           start_background_thread("heddle-blas", [this] { serve(); }))
      ++workers_;
    body_ = &body;
    count_ = unfinished_ = count;
    unclaimed_ = count;
    if (sleepers_ != 0) {
      const std::lock_guard lock(mutex_);
      opened_.notify_all();
    }
    work();
    const auto finished = [&] { return unfinished_ == 0; };
    if (!spin_until(finished)) {
      std::unique_lock lock(mutex_);
      closed_.wait(lock, finished);
    }
    const std::exception_ptr thrown = std::exchange(thrown_, nullptr);
    taken_.store(false, std::memory_order_release);
    if (thrown) std::rethrow_exception(thrown);
    return true;
  }

 private:
  /// A claim keeps the job open, so `body_` and `count_` are read only after one.
  void work() {
    in_parallel_for = true;
    for (int left = unclaimed_; left != 0; left = unclaimed_) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      try {
        (*body_)(count_ - left);
      } catch (...) {
        const std::lock_guard lock(mutex_);
        if (!thrown_) thrown_ = std::current_exception();
      }
      if (--unfinished_ != 0) continue;
      const std::lock_guard lock(mutex_);
      closed_.notify_one();
    }
    in_parallel_for = false;
  }

  void serve() {
    const auto has_work = [&] { return unclaimed_ != 0; };
    for (;; work()) {
      if (spin_until(has_work)) continue;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      opened_.wait(lock, has_work);
      --sleepers_;
    }
  }

  std::atomic<bool> taken_ = false;
  std::atomic<int> unclaimed_ = 0, unfinished_ = 0, sleepers_ = 0;
  const FunctionRef<void(int)>* body_ = nullptr;
  int count_ = 0, workers_ = 0;
  std::mutex mutex_;
  std::condition_variable opened_, closed_;
  std::exception_ptr thrown_;
};

Pool& pool() {
  // A forked child has none of the threads, so it leaves the old pool in whatever state they had it.
  static Pool* of_child = nullptr;
  Pool& first = made_once([] {
    on_fork({[] {}, [] {}, [] { of_child = new Pool; }});
    return Pool();
  });
  return of_child ? *of_child : first;
}

}  // namespace

int blas_threads() {
  constexpr unsigned kMost = 64;
  const unsigned threads =
      made_once([] { return settings() && settings()->threads ? *settings()->threads : HostResources().cores(); });
  return static_cast<int>(std::min(threads, kMost));
}

int threads_for(double flops, double bytes) {
  // Each is about 5 microseconds of a core, which handing work over would otherwise eat.
  constexpr double kLeastFlops = 2e5, kLeastBytes = 1e5;
  const double shares = flops * (1 / kLeastFlops) + bytes * (1 / kLeastBytes);
  return shares < 2 || in_parallel_for ? 1 : static_cast<int>(std::min<double>(shares, blas_threads()));
}

void parallel_for(int count, FunctionRef<void(int)> body) {
  if (count > 1 && !in_parallel_for && pool().run(count, body)) return;
  for (int index = 0; index < count; ++index) body(index);
}

}  // namespace heddle::cpu

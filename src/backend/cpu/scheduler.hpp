#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "backend/cpu/cpu_queue.hpp"
#include "backend/cpu/host_thread.hpp"

namespace heddle::cpu {

/// The threads that run the commands of all CPU queues. It is never destroyed.
///
/// Of the `threads` that may work at once, all but one are workers, which spin for a while before they sleep. The last
/// place is the *seat*. A caller that waits takes it and works on its own queue, so a launch and wait wakes nobody. If
/// work stays undone and no caller comes for it, the *reserve* thread takes the seat. The reserve finds that out by
/// looking on a timer, which runs only while some queue is in use.
class Scheduler {
 public:
  explicit Scheduler(unsigned threads);

  unsigned threads() const { return threads_; }
  /// False if the system let us start none, so that work runs only while a caller waits.
  bool has_own_threads() const { return has_own_threads_.load(std::memory_order_relaxed); }

  /// Called as each queue is made and destroyed. The list has room for all, so that `enlist` cannot fail.
  void admit_queue();
  void dismiss_queue() { --queues_; }
  /// Makes the threads watch `queue`. Call it whenever the queue stops being idle.
  void enlist(CpuQueue& queue) {
    if (!queue.listed_.load()) add_to_list(queue);
  }
  /// Tells of `units` that have just been opened.
  void offer(std::uint64_t units);
  /// Arranges to complete the current command of `queue` when `point` is reached. False if it already has been.
  bool block(CpuQueue& queue, const QueuePoint& point);
  /// Call it when `queue` reaches its `wake_at_`.
  void wake_waiters(CpuQueue& queue);
  void wait(CpuQueue& queue, Position position);

  HostThread& host_thread() { return crew_->host_thread; }

 private:
  enum class Outcome { Nothing, Ran, Suspended };

  /// What a working thread keeps to itself.
  struct Hand {
    std::unique_ptr<Executor> executor;
    std::vector<std::shared_ptr<CpuQueue>> queues;  ///< A copy of the list.
    std::uint64_t list_version = 0;
    unsigned number = 0;  ///< Whoever has the seat is thread 0.
  };
  using BlockOrder = std::pair<const CpuQueue*, std::uint64_t>;
  struct Suspended {
    std::shared_ptr<CpuQueue> queue;
    std::unique_ptr<Executor> executor;
  };
  /// All that concerns which threads exist. A forked child starts with a new one.
  struct Crew {
    std::condition_variable workers, reserve, callers;
    std::atomic<unsigned> spinning_workers = 0, sleeping_workers = 0, sleeping_callers = 0;
    unsigned worker_wakeups = 0;
    bool started = false;
    std::vector<const CpuQueue*> sleepers;  ///< What each sleeping caller waits for.
    std::multimap<BlockOrder, Suspended> suspended;
    BlockOrder last_resumed;
    std::atomic<bool> any_suspended = false;
    HostThread host_thread;

    /// The queue that the seated caller waits for, or the scheduler itself for the reserve, or null.
    alignas(CpuQueue::kCacheLine) std::atomic<const void*> seat = nullptr;
    std::atomic<bool> reserve_wants_seat = false;
    Hand seat_hand;
  };

  void add_to_list(CpuQueue& queue);
  void refresh(Hand& hand);
  void wake_workers(std::uint64_t count);

  Outcome run_command(CpuQueue& queue, Hand& hand, Position last_position = UINT64_MAX);
  void add_suspended(Suspended block);
  bool resume_block();
  bool run_anything(Hand& hand);
  bool spin_for_work(Hand& hand, bool even_if_all_idle);

  bool take_seat(const void* occupant);
  void leave_seat();
  void help(CpuQueue& queue, Position position);
  void trace_blockers(CpuQueue& queue, std::vector<QueuePoint>& chain);
  static bool could_help(const CpuQueue& queue);
  void sleep_until_useful(CpuQueue& queue, Position position);

  void worker_main(unsigned number);
  void reserve_main();
  bool tick();

  /// Waits until every queue is idle. False if that takes longer than `patience`.
  bool drain(std::chrono::milliseconds patience);
  void restart_in_child();

  const unsigned threads_;
  std::atomic<bool> has_own_threads_ = true;
  std::atomic<std::uint64_t> list_version_ = 0;
  Crew* crew_ = new Crew;
  alignas(CpuQueue::kCacheLine) std::mutex mutex_;
  std::vector<std::shared_ptr<CpuQueue>> list_;  ///< Every queue that is not idle, and some that lately were not.
  std::uint64_t last_shrunk_ = 0;                ///< The latest version of the list that lost a queue.
  std::atomic<std::size_t> queues_ = 0;
  std::vector<std::unique_ptr<Executor>> spare_executors_;
};

}  // namespace heddle::cpu

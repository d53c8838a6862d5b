#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <variant>

#include "backend/cpu/check/checker.hpp"
#include "backend/cpu/nested_work.hpp"
#include "core/backend.hpp"

namespace heddle::cpu {

class Scheduler;
class CpuQueue;
using backend::Position;

/// A position in a queue.
struct QueuePoint {
  std::shared_ptr<CpuQueue> queue;
  Position position = 0;
};

/// A stream's commands, in a ring that grows as needed.
///
/// No thread belongs to a queue. Whoever ends a command begins the next, and a command that is added to an idle queue
/// is begun by its submitter. Beginning a kernel, copy or fill only opens it to be claimed by the scheduler's threads.
class CpuQueue final : public backend::Queue, public std::enable_shared_from_this<CpuQueue> {
 public:
  CpuQueue(Scheduler& scheduler, DeviceState& device);
  ~CpuQueue() override;

  LaunchResult<> launch(const backend::Launch& launch) override;
  LaunchResult<> copy(const backend::Copy& copy) override;
  LaunchResult<> fill(const backend::Fill& fill) override;
  LaunchResult<> call(std::function<void()> function) override;
  LaunchResult<> wait_for(const std::shared_ptr<Queue>& other, Position position) override;
  LaunchResult<std::shared_ptr<const backend::Timestamp>> mark(bool timed) override;
  bool time_into(backend::Interval* interval) override;
  Position position() const override { return submitted_.load(std::memory_order_acquire); }
  bool reached(Position position) const override { return completed_.load() >= position; }
  LaunchResult<> wait(Position position) override;
  void acknowledge(Position position) override;
  void throttle() override;

 private:
  friend class Scheduler;
  static constexpr std::size_t kCacheLine = 64;

  struct Timestamp;
  using Action = std::variant<std::monostate, KernelRun, backend::Copy, backend::Fill, std::function<void()>,
                              QueuePoint, std::shared_ptr<Timestamp>>;
  struct alignas(kCacheLine) Command {
    Command* next = this;
    Position position = 0;
    backend::Interval* interval = nullptr;
    Action action;
    std::vector<std::byte> arguments;
  };

  /// Whether the thread that ends a command goes on to look for work on this queue.
  enum class Finisher { Leaves, Stays };

  Command& free_command();
  template <class T>
  LaunchResult<> submit(T action);
  void watch(const Command& command);
  /// Ends the current command, and goes on with those after it.
  void complete(Finisher finisher);
  void advance(Finisher finisher);
  /// False if the command has already ended.
  bool begin(Command& command, Finisher finisher);
  /// Goes on with the next piece that the current command's kernels queued. False if none is left.
  bool begin_nested(Finisher finisher);
  void run_host_function();
  /// Called by each thread that takes up the current command.
  void note_start() const {
    using Clock = backend::Interval::Clock;
    backend::Interval* const interval = current_->interval;
    if (Clock::time_point unset; interval && interval->start.load(std::memory_order_relaxed) == unset)
      interval->start.compare_exchange_strong(unset, Clock::now(), std::memory_order_relaxed);
  }
  void retire();
  /// In a forked child, drops what had not finished.
  void abandon();

  Scheduler& scheduler_;
  DeviceState& device_;
  Checker* const checker_ = checker();

  // The submitter's side.
  alignas(kCacheLine) std::deque<Command> storage_;
  Command* newest_;
  backend::Interval* interval_ = nullptr;
  /// No more than `completed_`. It spares the submitter most reads of a line that the workers keep writing.
  std::atomic<Position> known_completed_ = 0;
  std::size_t largest_footprint_ = 0;
  /// With a checker, the last command that is sure to end by itself. Its submitter waits for it, so that the host runs
  /// while device memory is closed to it.
  std::atomic<Position> sure_to_end_ = 0;
  alignas(kCacheLine) std::atomic<Position> submitted_ = 0;
  /// Whoever clears it must advance the queue.
  std::atomic<bool> idle_ = true;

  // The running side.
  WorkCounter work_;
  alignas(kCacheLine) Command* current_;
  Position known_submitted_ = 0;
  std::atomic<Position> completed_ = 0;
  NestedWork nested_;

  // The scheduler's, and changed under its lock.
  alignas(kCacheLine) std::atomic<bool> listed_ = false;
  std::atomic<bool> blocked_ = false;
  std::atomic<unsigned> suspended_blocks_ = 0, turns_before_new_block_ = 0;
  std::atomic<Position> wake_at_ = UINT64_MAX;  ///< The earliest position that a caller or another queue sleeps on.
  QueuePoint blocker_;
  std::multimap<Position, std::shared_ptr<CpuQueue>> dependants_;  ///< By the position that they wait for.
  Position submitted_at_last_tick_ = 0;
};

}  // namespace heddle::cpu

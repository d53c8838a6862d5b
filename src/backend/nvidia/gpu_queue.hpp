// A queue on one of the driver's streams.
#pragma once

#include <condition_variable>
#include <deque>

#include "backend/nvidia/replayer.hpp"
#include "backend/nvidia/stager.hpp"

namespace heddle::nvidia {

/// A command goes straight to the driver, unless it needs a host thread: a host function, a copy that the driver would
/// make the caller wait for, or a wait for work that no stream has yet. Such a command, and all behind it, wait in a
/// backlog that a worker thread submits in order. So no stream ever waits for the host, and the driver's own waits
/// cannot deadlock with the runtime's locks.
class GpuQueue final : public backend::Queue, public std::enable_shared_from_this<GpuQueue> {
 public:
  /// With `replays`, long runs of launches also pass through the backlog, so that they can be submitted as graphs.
  static std::shared_ptr<GpuQueue> create(OwnedStream stream, std::shared_ptr<Stager> stager, bool replays);
  GpuQueue(OwnedStream stream, std::shared_ptr<Stager> stager, bool replays);
  ~GpuQueue() override;

  LaunchResult<> launch(const backend::Launch& launch) override;
  LaunchResult<> launch_all(std::span<const backend::Launch> launches) override;
  LaunchResult<> copy(const backend::Copy& copy) override;
  LaunchResult<> fill(const backend::Fill& fill) override;
  LaunchResult<> call(std::function<void()> function) override;
  LaunchResult<> submit_native(const backend::NativeCall& call) override;
  LaunchResult<> wait_for(const std::shared_ptr<Queue>& other, backend::Position position) override;
  LaunchResult<std::shared_ptr<const backend::Timestamp>> mark(bool timed) override;
  void forgo_batching() override { replays_ = false; }
  LaunchResult<> prefetch(std::span<const std::byte> memory, cu::Device to);

  backend::Position position() const override;
  bool reached(backend::Position position) const override;
  LaunchResult<> wait(backend::Position position) override;
  void throttle() override;
  LaunchResult<void*> native_handle() override;

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Position = backend::Position;
  using SharedEvent = std::shared_ptr<const OwnedEvent>;

  /// Submits work to the stream. If it `blocks`, that work has ended when it returns.
  struct Action {
    std::function<LaunchResult<>()> run;
    bool blocks = false;
    SharedEvent records = nullptr;
    std::shared_ptr<const void> keeps_alive = nullptr;
  };
  using HostFunction = std::function<void()>;
  using Command = std::variant<SavedLaunch, Action, HostFunction>;

  /// What the queue holds until it reaches a position.
  template <class T>
  struct Until {
    Position position;
    T held;
  };

  Context& context() const { return stream_.context(); }
  LaunchResult<> enqueue(Action action);
  LaunchResult<SharedEvent> event_after(Position position);
  void work();

  // These need the lock, and those that are given it may release it meanwhile.
  bool has_backlog() const { return submitted_ != position_; }
  bool start_worker();
  void defer(Command command);
  void count_submitted(std::size_t commands);
  void count_submitted(Action& action);
  LaunchResult<SharedEvent> add_mark();
  const Until<SharedEvent>* mark_after(Position position) const;
  void advance(Position position) const;
  void run_next(Lock& lock);
  void run_launches(Lock& lock);
  void submit_backlog(Lock& lock, Position position);
  void wait(Lock& lock, Position position);

  const OwnedStream stream_;
  const std::shared_ptr<Stager> stager_;
  Replayer replayer_{stream_};
  std::atomic<bool> replays_;

  mutable std::mutex mutex_;
  std::condition_variable work_arrived_, work_submitted_;
  /// The commands that were accepted, that have left the backlog, and that are known to have ended.
  mutable std::atomic<Position> position_ = 0, submitted_ = 0, completed_ = 0;
  std::deque<Command> backlog_;
  mutable std::deque<Until<SharedEvent>> marks_;
  mutable std::deque<Until<std::shared_ptr<const void>>> kept_alive_;
  Position last_mark_ = 0;
  /// The context's `waits_begun` just after the last submission.
  mutable std::uint64_t waits_before_ = 0;
  std::size_t launches_in_a_row_ = 0;
  bool submitting_ = false;  ///< A thread has taken commands from the backlog, and is running them.
  bool dropped_ = false;     ///< Only the worker still refers to the queue.
  std::atomic<bool> has_worker_ = false;
  std::atomic<bool> shared_ = false;  ///< The native handle was taken, so other code may use the stream.
  mutable bool just_marked_ = false;
};

}  // namespace heddle::nvidia

#include "backend/nvidia/gpu_queue.hpp"

#include <algorithm>

#include "core/background_thread.hpp"

namespace heddle::nvidia {
namespace {

using namespace std::chrono_literals;

/// The driver itself blocks a caller that has about 1024 commands queued, who would then hold the device's lock.
constexpr backend::Position kMostQueued = 896;
/// Events this far apart let a busy queue tell how far it has got.
constexpr backend::Position kMarkInterval = 128;
constexpr auto kWorkerIdleTime = 200ms;

/// Whether the driver waits for each kernel.
bool launches_block() {
  static const bool blocks = [] {
    const char* value = secure_getenv("CUDA_LAUNCH_BLOCKING");
    return value && std::string_view(value) == "1";
  }();
  return blocks;
}

class GpuTimestamp final : public backend::Timestamp {
 public:
  explicit GpuTimestamp(std::shared_ptr<const OwnedEvent> event) : event_(std::move(event)) {}

  Result<std::chrono::nanoseconds> since(const Timestamp& start) const override {
    const OwnedEvent& earlier = *static_cast<const GpuTimestamp&>(start).event_;
    Context& context = event_->context();
    if (&earlier.context() != &context) return IoError::InvalidHandle{"the device was reset between the events"};
    float milliseconds = 0;
    HEDDLE_TRY(context.call(&Driver::cuEventElapsedTime, &milliseconds, earlier.get(), event_->get()));
    return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double, std::milli>(milliseconds));
  }

 private:
  std::shared_ptr<const OwnedEvent> event_;
};

}  // namespace

std::shared_ptr<GpuQueue> GpuQueue::create(OwnedStream stream, std::shared_ptr<Stager> stager, bool replays) {
  auto queue = std::make_shared<GpuQueue>(std::move(stream), std::move(stager), replays);
  // A child cannot destroy what its parent's threads were waiting on.
  auto drop = [queue](GpuQueue*) mutable {
    if (is_forked_child()) {
      std::ignore = new auto(queue);
      return;
    }
    const std::shared_ptr<GpuQueue> last = std::move(queue);
    const Lock lock(last->mutex_);
    last->dropped_ = true;
    last->work_arrived_.notify_one();
  };
  return {queue.get(), drop};
}

GpuQueue::GpuQueue(OwnedStream stream, std::shared_ptr<Stager> stager, bool replays)
    : stream_(std::move(stream)), stager_(std::move(stager)), replays_(replays) {}

GpuQueue::~GpuQueue() { context().queue_reached(this, position_); }

// Commands

LaunchResult<> GpuQueue::launch(const backend::Launch& launch) {
  HEDDLE_TRY(context().check_driver());
  HEDDLE_TRY(allow_shared_memory(context(), launch));
  const Lock lock(mutex_);
  context().kernel_queued(this, position_ + 1, function_of(launch).signature->name);
  const bool may_repeat = replays_ && !shared_ && ++launches_in_a_row_ > Replayer::kShortestBatch;
  if (has_backlog() || (may_repeat && start_worker())) {
    defer(SavedLaunch(launch));
    return {};
  }
  HEDDLE_TRY(DriverLaunch(launch).submit(stream_));
  ++position_;
  count_submitted(1);
  // The kernel has ended, so it cannot be the one that faults.
  if (launches_block()) advance(submitted_);
  return {};
}

/// A graph counts as one command.
LaunchResult<> GpuQueue::launch_all(std::span<const backend::Launch> launches) {
  HEDDLE_TRY(context().check_driver());
  Lock lock(mutex_);
  if (has_backlog() || launches_block()) {
    lock.unlock();
    return Queue::launch_all(launches);
  }
  for (const backend::Launch& launch : launches) HEDDLE_TRY(allow_shared_memory(context(), launch));
  ++position_;
  for (const backend::Launch& launch : launches) {
    context().kernel_queued(this, position_, function_of(launch).signature->name);
  }
  launches_in_a_row_ = 0;
  LaunchResult<> submitted = replayer_.submit_recorded(launches);
  count_submitted(1);  // Even after a failure, some of them may be running.
  return submitted;
}

LaunchResult<> GpuQueue::enqueue(Action action) {
  HEDDLE_TRY(context().check_driver());
  const Lock lock(mutex_);
  launches_in_a_row_ = 0;
  just_marked_ = action.records != nullptr;
  if (action.blocks || has_backlog()) {
    defer(std::move(action));
    return {};
  }
  HEDDLE_TRY(action.run());
  ++position_;
  count_submitted(action);
  return {};
}

LaunchResult<> GpuQueue::copy(const backend::Copy& copy) {
  const LaunchResult<Transfer> transfer = Transfer::of(context(), copy);
  if (!transfer) return transfer.error();
  if (transfer->may_block()) {
    return enqueue({.run = [this, planned = *transfer] { return stager_->copy(planned, stream_); }, .blocks = true});
  }
  return enqueue(
      {.run = [this, planned = *transfer] { return planned.submit(stream_); }, .keeps_alive = copy.keep_alive});
}

LaunchResult<> GpuQueue::fill(const backend::Fill& fill) {
  return enqueue({[this, fill] { return submit_fill(stream_, fill); }});
}

/// It is only a hint, which WSL's driver, for one, refuses.
LaunchResult<> GpuQueue::prefetch(std::span<const std::byte> memory, cu::Device to) {
  return enqueue({[this, memory, to]() -> LaunchResult<> {
    context().status(&Driver::cuMemPrefetchAsync, cu::address_of(memory.data()), memory.size(), to, stream_.get());
    return {};
  }});
}

LaunchResult<> GpuQueue::call(std::function<void()> function) {
  HEDDLE_TRY(context().check_driver());
  const Lock lock(mutex_);
  if (!start_worker()) {
    return LaunchError::OutOfMemory{"the system refuses a thread for the host function; raise the limit on threads",
                                    Backtrace::capture()};
  }
  launches_in_a_row_ = 0;
  defer(std::move(function));
  return {};
}

LaunchResult<> GpuQueue::submit_native(const backend::NativeCall& call) {
  return enqueue({[this, call] { return (*call)(stream_.get()); }});
}

LaunchResult<> GpuQueue::wait_for(const std::shared_ptr<Queue>& other, Position position) {
  HEDDLE_TRY(context().check_driver());
  auto* gpu = dynamic_cast<GpuQueue*>(other.get());
  if (!gpu || gpu->submitted_ < position) {
    const auto wait_on_host = [this, other, position]() -> LaunchResult<> {
      HEDDLE_TRY(other->wait(position));
      return context().wait(stream_.get());
    };
    return enqueue({.run = wait_on_host, .blocks = true});
  }
  const LaunchResult<SharedEvent> event = gpu->event_after(position);
  if (!event) return event.error();
  return enqueue({[this, awaited = *event] {
    return context().call(&Driver::cuStreamWaitEvent, stream_.get(), awaited->get(), 0);
  }});
}

LaunchResult<std::shared_ptr<const backend::Timestamp>> GpuQueue::mark(bool timed) {
  LaunchResult<OwnedEvent> created = create_event(context(), timed);
  if (!created) return created.error();
  const auto event = std::make_shared<const OwnedEvent>(std::move(*created));
  HEDDLE_TRY(
      enqueue({.run = [this, event] { return context().call(&Driver::cuEventRecord, event->get(), stream_.get()); },
               .records = event}));
  return timed ? std::make_shared<GpuTimestamp>(event) : nullptr;
}

LaunchResult<void*> GpuQueue::native_handle() {
  HEDDLE_TRY(context().check_driver());
  Lock lock(mutex_);
  shared_ = true;
  submit_backlog(lock, position_);
  return stream_.get();
}

// Progress

void GpuQueue::count_submitted(std::size_t commands) {
  submitted_ += commands;
  waits_before_ = context().waits_begun();
  // Without this mark, a wait only takes longer.
  if (submitted_ - std::max<Position>(last_mark_, completed_) >= kMarkInterval) std::ignore = add_mark();
}

void GpuQueue::count_submitted(Action& action) {
  const Position position = submitted_ + 1;
  if (action.records) marks_.push_back({last_mark_ = position, std::move(action.records)});
  if (action.keeps_alive) kept_alive_.push_back({position, std::move(action.keeps_alive)});
  if (action.blocks) advance(position);
  count_submitted(1);
}

LaunchResult<GpuQueue::SharedEvent> GpuQueue::add_mark() {
  LaunchResult<OwnedEvent> event = create_event(context(), false);
  if (!event) return event.error();
  HEDDLE_TRY(context().call(&Driver::cuEventRecord, event->get(), stream_.get()));
  marks_.push_back({last_mark_ = submitted_, std::make_shared<const OwnedEvent>(std::move(*event))});
  return marks_.back().held;
}

const GpuQueue::Until<GpuQueue::SharedEvent>* GpuQueue::mark_after(Position position) const {
  const auto mark = std::ranges::lower_bound(marks_, position, {}, &Until<SharedEvent>::position);
  return mark == marks_.end() ? nullptr : &*mark;
}

LaunchResult<GpuQueue::SharedEvent> GpuQueue::event_after(Position position) {
  const Lock lock(mutex_);
  if (const auto* mark = mark_after(position)) return mark->held;
  return add_mark();
}

void GpuQueue::advance(Position position) const {
  if (position <= completed_) return;
  while (!marks_.empty() && marks_.front().position <= position) marks_.pop_front();
  while (!kept_alive_.empty() && kept_alive_.front().position <= position) kept_alive_.pop_front();
  context().queue_reached(this, position);
  completed_ = position;
}

// Work that other code may have put on a shared stream counts as one more command. Only the position of a mark must
// stay exact.
backend::Position GpuQueue::position() const {
  if (!shared_ || is_forked_child()) return position_;
  const Lock lock(mutex_);
  if (!std::exchange(just_marked_, false) && !has_backlog()) {
    submitted_ = ++position_;
    waits_before_ = context().waits_begun();
  }
  return position_;
}

bool GpuQueue::reached(Position position) const {
  if (position <= completed_) return true;
  // Waiting is what tells a child process why its work will never end.
  if (is_forked_child() || position > submitted_) return false;
  const Lock lock(mutex_);
  if (position <= completed_) return true;
  if (context().is_lost() || context().has_waited_since(waits_before_)) {
    advance(submitted_);
    return true;
  }
  const auto* mark = mark_after(position);
  // The driver would not answer about the stream until the copy that is being submitted has ended.
  if (!mark && submitting_) return false;
  const cu::Event event = mark ? mark->held->get() : nullptr;
  const cu::Status status =
      event ? context().status(&Driver::cuEventQuery, event) : context().status(&Driver::cuStreamQuery, stream_.get());
  if (status == cu::Status::NotReady) return false;
  if (status != cu::Status::Success) {
    context().abandon_work(context().failure(event ? "cuEventQuery" : "cuStreamQuery", status));
  }
  // Only a wait prints what the kernels have printed. It returns at once, unless the query failed.
  if (const LaunchResult<> ended = context().wait(stream_.get(), event); !ended) context().abandon_work(ended.error());
  advance(mark ? mark->position : submitted_.load());
  return true;
}

void GpuQueue::wait(Lock& lock, Position position) {
  submit_backlog(lock, position);
  if (position <= completed_) return;
  const auto* mark = mark_after(position);
  const auto [end, event] = mark ? *mark : Until<SharedEvent>{submitted_, nullptr};
  lock.unlock();
  const LaunchResult<> ended = context().wait(stream_.get(), event ? event->get() : nullptr);
  if (!ended) context().abandon_work(ended.error());
  lock.lock();
  advance(end);
}

LaunchResult<> GpuQueue::wait(Position position) {
  HEDDLE_TRY(context().check_driver());
  Lock lock(mutex_);
  launches_in_a_row_ = 0;
  wait(lock, position);
  return context().check_driver();
}

void GpuQueue::throttle() {
  const Position completed = completed_, position = position_;
  // Other code must find a shared stream up to date.
  const bool must_submit = has_backlog() && (shared_ || !has_worker_);
  const bool is_full = position - completed > kMostQueued;
  if ((!must_submit && !is_full) || is_forked_child()) return;
  Lock lock(mutex_);
  if (must_submit) submit_backlog(lock, position);
  if (is_full) wait(lock, position - kMostQueued + kMarkInterval);
}

// The backlog

bool GpuQueue::start_worker() {
  if (!has_worker_) has_worker_ = start_background_thread("heddle-gpu", [self = shared_from_this()] { self->work(); });
  return has_worker_;
}

/// If there can be no worker, throttle() runs the command.
void GpuQueue::defer(Command command) {
  backlog_.push_back(std::move(command));
  ++position_;
  if (start_worker()) work_arrived_.notify_one();
}

void GpuQueue::work() {
  Lock lock(mutex_);
  const auto can_run = [&] { return !backlog_.empty() && !submitting_; };
  while (true) {
    work_arrived_.wait_for(lock, kWorkerIdleTime, [&] { return can_run() || dropped_; });
    if (backlog_.empty()) break;
    if (can_run()) run_next(lock);
  }
  has_worker_ = false;
}

/// The caller would otherwise sleep, so it does what it can of the worker's job, and saves two thread switches.
void GpuQueue::submit_backlog(Lock& lock, Position position) {
  while (submitted_ < position) {
    if (submitting_ || std::holds_alternative<HostFunction>(backlog_.front())) {
      work_submitted_.wait(lock);
    } else {
      run_next(lock);
    }
  }
}

void GpuQueue::run_next(Lock& lock) {
  submitting_ = true;
  if (std::holds_alternative<SavedLaunch>(backlog_.front())) {
    run_launches(lock);
  } else {
    Command command = std::move(backlog_.front());
    backlog_.pop_front();
    auto* function = std::get_if<HostFunction>(&command);
    Action action = function ? Action{.run = nullptr, .blocks = true} : std::move(std::get<Action>(command));
    if (function) wait(lock, submitted_);
    lock.unlock();
    if (function) {
      std::exchange(*function, nullptr)();
    } else if (context().fault()) {
      action.blocks = false;
    } else if (const LaunchResult<> done = action.run(); !done) {
      context().abandon_work(done.error());
    }
    action.run = nullptr;
    lock.lock();
    count_submitted(action);
  }
  submitting_ = false;
  work_submitted_.notify_all();
  if (!backlog_.empty()) work_arrived_.notify_one();
}

void GpuQueue::run_launches(Lock& lock) {
  std::vector<std::uint64_t> kernels;
  for (const Command& command : backlog_) {
    const auto* saved = std::get_if<SavedLaunch>(&command);
    if (!saved || !replays_ || kernels.size() == Replayer::kLookAhead) break;
    kernels.push_back(function_of(saved->get()).identity);
  }
  const auto count = static_cast<std::ptrdiff_t>(batch_length(kernels));
  const std::vector<Command> batch(std::move_iterator(backlog_.begin()), std::move_iterator(backlog_.begin() + count));
  backlog_.erase(backlog_.begin(), backlog_.begin() + count);
  std::vector<backend::Launch> launches;
  launches.reserve(batch.size());
  for (const Command& command : batch) launches.push_back(std::get<SavedLaunch>(command).get());
  lock.unlock();
  if (!context().fault()) {
    const LaunchResult<> done =
        launches.size() == 1 ? DriverLaunch(launches.front()).submit(stream_) : replayer_.submit(launches);
    if (!done) context().abandon_work(done.error());
  }
  lock.lock();
  count_submitted(launches.size());
}

}  // namespace heddle::nvidia

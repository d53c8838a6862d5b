#include "backend/cpu/scheduler.hpp"

#include <bit>
#include <thread>

#include "backend/cpu/device_printf.hpp"
#include "backend/cpu/transfer.hpp"
#include "core/background_thread.hpp"
#include "core/fork.hpp"
#include "core/shortage.hpp"

namespace heddle::cpu {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kShortestNap = 100us, kLongestNap = 1000us;

/// Busy waiting, for about as long as a few sleeps and wake-ups would take. It never yields: on a busy machine that
/// gives away a whole time slice, whereas a sleeper is woken at once.
class Spin {
 public:
  void restart() { started_ = false; }

  /// Pauses for `interval`. False once it is time to sleep instead.
  bool pause(std::chrono::nanoseconds interval) {
    constexpr auto kPatience = 100us;
    const Clock::time_point now = Clock::now();
    if (!std::exchange(started_, true)) start_ = now;
    do {
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    } while (Clock::now() < now + interval);
    return now - start_ < kPatience;
  }

 private:
  bool started_ = false;
  Clock::time_point start_;
};

void lower(std::atomic<Position>& value, Position bound) { value = std::min(value.load(), bound); }

}  // namespace

Scheduler::Scheduler(unsigned threads) : threads_(threads) {
  prepare_output();
  // Neither waits for ever, since a kernel may be waiting for the very thread that forks or exits.
  on_fork({[this] {
             drain(2s);
             mutex_.lock();
           },
           [this] { mutex_.unlock(); }, [this] { restart_in_child(); }});
  static Scheduler* const at_exit = this;
  std::atexit([] {
    if (!at_exit->drain(1s)) log(LogLevel::Notice, "exiting with work unfinished; wait for the device first");
    flush_output();
  });
}

// The list of queues

void Scheduler::admit_queue() {
  const std::lock_guard lock(mutex_);
  list_.reserve(std::bit_ceil(queues_ + 1));
  ++queues_;
}

void Scheduler::add_to_list(CpuQueue& queue) {
  const std::lock_guard lock(mutex_);
  if (queue.listed_.exchange(true)) return;
  list_.push_back(queue.shared_from_this());
  ++list_version_;
  if (list_.size() == 1) crew_->reserve.notify_one();
  if (std::exchange(crew_->started, true)) return;

  has_own_threads_ = start_background_thread("heddle-reserve", [this] { reserve_main(); });
  for (unsigned i = 1; i < threads_ && has_own_threads(); ++i)
    if (!start_background_thread("heddle-worker", [this, i] { worker_main(i); })) break;
}

void Scheduler::refresh(Hand& hand) {
  if (hand.list_version == list_version_.load()) return;
  const std::lock_guard lock(mutex_);
  if (hand.list_version < last_shrunk_) hand.queues.clear();
  despite_shortage(
      [&] { hand.queues.insert(hand.queues.end(), list_.begin() + std::ssize(hand.queues), list_.end()); });
  hand.list_version = list_version_;
}

// Waking

void Scheduler::offer(std::uint64_t units) {
  Crew& crew = *crew_;
  const bool callers_sleep = crew.sleeping_callers != 0;
  if (crew.sleeping_workers == 0 && !callers_sleep) return;
  const unsigned spinning = crew.spinning_workers;
  if (units <= spinning) return;

  const std::lock_guard lock(mutex_);
  const bool workers_suffice = units - spinning <= crew.sleeping_workers;
  wake_workers(units - spinning);
  // With a caller asleep, its core is free, and it may be this work that it waits for.
  if (!workers_suffice && callers_sleep && take_seat(this)) crew.reserve.notify_one();
}

/// Needs the lock.
void Scheduler::wake_workers(std::uint64_t count) {
  count = std::min<std::uint64_t>(count, crew_->sleeping_workers);
  if (count == 0) return;
  crew_->worker_wakeups += count;
  crew_->sleeping_workers -= count;
  if (crew_->sleeping_workers == 0) return crew_->workers.notify_all();
  while (count-- > 0) crew_->workers.notify_one();
}

bool Scheduler::block(CpuQueue& queue, const QueuePoint& point) {
  if (point.queue->reached(point.position)) return false;
  const std::lock_guard lock(mutex_);
  lower(point.queue->wake_at_, point.position);
  if (point.queue->reached(point.position)) return false;
  despite_shortage([&] { point.queue->dependants_.emplace(point.position, queue.shared_from_this()); });
  queue.blocker_ = point;
  queue.blocked_ = true;
  return true;
}

void Scheduler::wake_waiters(CpuQueue& queue) {
  // Completing one wait may end the next, along any number of queues, so only the outermost call completes them.
  thread_local std::vector<std::shared_ptr<CpuQueue>>* outermost = nullptr;
  std::vector<std::shared_ptr<CpuQueue>> own;
  std::vector<std::shared_ptr<CpuQueue>>& released = outermost ? *outermost : own;
  {
    const std::lock_guard lock(mutex_);
    auto& dependants = queue.dependants_;
    while (!dependants.empty() && queue.reached(dependants.begin()->first)) {
      despite_shortage([&] { released.push_back(std::move(dependants.begin()->second)); });
      dependants.erase(dependants.begin());
      CpuQueue& dependant = *released.back();
      dependant.blocker_ = {};
      dependant.blocked_ = false;
    }
    queue.wake_at_ = dependants.empty() ? UINT64_MAX : dependants.begin()->first;
    // Callers that sleep on lower it again.
    if (std::ranges::count(crew_->sleepers, &queue) != 0) crew_->callers.notify_all();
  }
  if (own.empty()) return;
  outermost = &own;
  // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
  for (std::size_t i = 0; i < own.size(); ++i) std::exchange(own[i], nullptr)->complete(CpuQueue::Finisher::Leaves);
  outermost = nullptr;
}

// Working

Scheduler::Outcome Scheduler::run_command(CpuQueue& queue, Hand& hand, Position last_position) {
  if (queue.turns_before_new_block_ != 0 || queue.suspended_blocks_ >= most_resident_blocks(threads_))
    return Outcome::Nothing;
  WorkCounter::Chunk chunk = queue.work_.claim(hand.number, last_position);
  if (!chunk) return Outcome::Nothing;
  queue.note_start();

  std::uint64_t units = 0;
  const CpuQueue::Action& action = queue.current_->action;
  if (const auto* run = std::get_if<KernelRun>(&action)) {
    if (!hand.executor) hand.executor = despite_shortage([] { return std::make_unique<Executor>(); });
    if (!hand.executor->start(*run, queue.device_, queue.work_, hand.number, chunk)) {
      const std::lock_guard lock(mutex_);
      ++queue.suspended_blocks_;
      add_suspended({queue.shared_from_this(), std::move(hand.executor)});
      if (!spare_executors_.empty()) {
        hand.executor = std::move(spare_executors_.back());
        spare_executors_.pop_back();
      }
      return Outcome::Suspended;
    }
    units = hand.executor->blocks_claimed();
  } else {
    for (; chunk; units += chunk.count, chunk = queue.work_.claim(hand.number)) {
      if (const auto* copy = std::get_if<backend::Copy>(&action)) run_pieces(*copy, chunk);
      if (const auto* fill = std::get_if<backend::Fill>(&action)) run_pieces(*fill, chunk);
    }
  }
  if (queue.work_.finish(units)) queue.complete(CpuQueue::Finisher::Stays);
  return Outcome::Ran;
}

/// Needs the lock.
void Scheduler::add_suspended(Suspended block) {
  const BlockOrder order{block.queue.get(), block.executor->block_number()};
  crew_->suspended.emplace(order, std::move(block));
  crew_->any_suspended = true;
}

/// Gives a turn to the next suspended block. False if there is none.
///
/// Blocks mostly wait for earlier ones. So turns go round in block order, the successor of a block that ends comes
/// next, and a launch whose blocks are ending starts no new ones: otherwise a backlog would never clear.
bool Scheduler::resume_block() {
  constexpr std::size_t kMostSpareExecutors = 64;
  Crew& crew = *crew_;
  if (!crew.any_suspended) return false;
  std::unique_lock lock(mutex_);
  if (crew.suspended.empty()) return false;
  const auto next = crew.suspended.upper_bound(crew.last_resumed);
  auto entry = crew.suspended.extract(next != crew.suspended.end() ? next : crew.suspended.begin());
  crew.last_resumed = entry.key();
  crew.any_suspended = !crew.suspended.empty();
  lock.unlock();

  auto& [queue, executor] = entry.mapped();
  const bool finished = executor->resume();
  const std::uint64_t units = executor->blocks_claimed();
  lock.lock();
  if (!finished) {
    if (queue->turns_before_new_block_ != 0) --queue->turns_before_new_block_;
    add_suspended(std::move(entry.mapped()));
    return true;
  }
  crew.last_resumed = entry.key();
  queue->turns_before_new_block_ = --queue->suspended_blocks_;
  if (spare_executors_.size() < kMostSpareExecutors) spare_executors_.push_back(std::move(executor));
  lock.unlock();
  if (queue->work_.finish(units)) queue->complete(CpuQueue::Finisher::Leaves);
  return true;
}

/// Gives each queue and one suspended block a turn. False if there was nothing to do.
bool Scheduler::run_anything(Hand& hand) {
  constexpr int kCommandsPerTurn = 64;
  refresh(hand);
  bool worked = false;
  for (const auto& queue : hand.queues) {
    Outcome outcome = Outcome::Ran;
    for (int i = 0; i < kCommandsPerTurn && outcome == Outcome::Ran; ++i) {
      outcome = run_command(*queue, hand);
      worked |= outcome != Outcome::Nothing;
    }
  }
  return resume_block() || worked;
}

/// False if it is time to sleep.
bool Scheduler::spin_for_work(Hand& hand, bool even_if_all_idle) {
  // Each look takes a cache line from the submitter, so looks are spaced out.
  constexpr auto kBetweenLooks = 1us;
  Spin spin;
  Position seen = 0;
  while (spin.pause(kBetweenLooks)) {
    refresh(hand);
    Position opened = 0;
    bool any_open = false, any_busy = even_if_all_idle;
    for (const auto& queue : hand.queues) {
      const std::uint64_t unclaimed = queue->work_.unclaimed();
      if (unclaimed > 1) return true;
      any_open |= unclaimed != 0;
      any_busy = any_busy || !queue->idle_;
      opened += queue->work_.position();
    }
    // A lone unit is left for one look, since its submitter may be about to wait, and would run it sooner.
    if ((any_open && opened == seen) || crew_->any_suspended) return true;
    if (!any_busy) return false;
    if (std::exchange(seen, opened) != opened) spin.restart();
  }
  return false;
}

// Waiting callers

void Scheduler::wait(CpuQueue& queue, Position position) {
  while (!queue.reached(position)) {
    if (take_seat(&queue)) {
      help(queue, position);
      leave_seat();
      if (const std::uint64_t unclaimed = queue.work_.unclaimed()) offer(unclaimed);
    }
    if (queue.reached(position)) return;
    if (has_own_threads()) {
      sleep_until_useful(queue, position);
    } else {
      std::this_thread::yield();
    }
  }
}

bool Scheduler::take_seat(const void* occupant) {
  const void* vacant = nullptr;
  return crew_->seat.compare_exchange_strong(vacant, occupant);
}

void Scheduler::leave_seat() {
  Crew& crew = *crew_;
  if (crew.reserve_wants_seat.load(std::memory_order_relaxed) && crew.reserve_wants_seat.exchange(false)) {
    const std::lock_guard lock(mutex_);
    crew.seat = this;
    crew.reserve.notify_one();
    return;
  }
  crew.seat = nullptr;
  if (crew.sleeping_callers == 0) return;
  const std::lock_guard lock(mutex_);
  if (std::ranges::any_of(crew.sleepers, [](const CpuQueue* queue) { return could_help(*queue); }))
    crew.callers.notify_all();
}

bool Scheduler::could_help(const CpuQueue& queue) {
  return queue.work_.unclaimed() != 0 && queue.suspended_blocks_ == 0;
}

/// Runs only what `position` depends on: anything else could keep the caller long after its wait is over.
void Scheduler::help(CpuQueue& queue, Position position) {
  Hand& hand = crew_->seat_hand;
  Spin spin;
  std::vector<QueuePoint> blockers;
  while (!queue.reached(position)) {
    if (queue.blocked_ || !blockers.empty()) trace_blockers(queue, blockers);
    CpuQueue& needed = blockers.empty() ? queue : *blockers.back().queue;
    if (!has_own_threads()) {
      run_anything(hand);
    } else if (needed.suspended_blocks_ != 0) {
      // A polling block may depend on anything at all.
      crew_->reserve_wants_seat = true;
      return;
    } else if (run_command(needed, hand, blockers.empty() ? position : blockers.back().position) != Outcome::Nothing) {
      spin.restart();
    } else if (!spin.pause(blockers.empty() ? 0us : 1us)) {
      return;
    }
  }
}

/// Brings `chain` up to date: `queue` waits for its first point, each point for the next, and the last for no other.
void Scheduler::trace_blockers(CpuQueue& queue, std::vector<QueuePoint>& chain) {
  const auto is_reached = [](const QueuePoint& point) { return point.queue->reached(point.position); };
  while (!chain.empty() && is_reached(chain.back())) chain.pop_back();
  const CpuQueue* last = chain.empty() ? &queue : chain.back().queue.get();
  if (!last->blocked_) return;
  const std::lock_guard lock(mutex_);
  // A queue that has reached its point may already wait for an earlier one of the chain in turn.
  if (!chain.empty() && is_reached(chain.back())) return;
  for (; last->blocked_ && !is_reached(last->blocker_); last = chain.back().queue.get())
    despite_shortage([&] { chain.push_back(last->blocker_); });
}

void Scheduler::sleep_until_useful(CpuQueue& queue, Position position) {
  std::unique_lock lock(mutex_);
  Crew& crew = *crew_;
  ++crew.sleeping_callers;
  despite_shortage([&] { crew.sleepers.push_back(&queue); });
  crew.callers.wait(lock, [&] {
    lower(queue.wake_at_, position);
    return queue.reached(position) || (!crew.seat.load() && could_help(queue));
  });
  crew.sleepers.erase(std::ranges::find(crew.sleepers, &queue));
  --crew.sleeping_callers;
}

// Our own threads

void Scheduler::worker_main(unsigned number) {
  Crew& crew = *crew_;
  Hand hand;
  hand.number = number;
  for (;;) {
    while (run_anything(hand)) {
    }
    ++crew.spinning_workers;
    const bool found_work = spin_for_work(hand, true);
    --crew.spinning_workers;
    if (found_work) continue;

    hand.queues.clear();
    hand.list_version = 0;
    std::unique_lock lock(mutex_);
    ++crew.sleeping_workers;
    if (crew.any_suspended || std::ranges::any_of(list_, [](const auto& queue) { return queue->work_.unclaimed(); })) {
      --crew.sleeping_workers;
      continue;
    }
    crew.workers.wait(lock, [&] { return crew.worker_wakeups != 0; });
    --crew.worker_wakeups;
  }
}

void Scheduler::reserve_main() {
  Crew& crew = *crew_;
  const auto seated = [&] { return crew.seat.load() == this; };
  for (std::chrono::microseconds nap = kShortestNap;;) {
    std::unique_lock lock(mutex_);
    if (list_.empty()) nap = kShortestNap;
    crew.reserve.wait(lock, [&] { return !list_.empty() || seated(); });
    if (!crew.reserve.wait_for(lock, nap, seated) && !tick()) {
      nap = std::min(2 * nap, kLongestNap);
      continue;
    }
    lock.unlock();
    while (run_anything(crew.seat_hand) || spin_for_work(crew.seat_hand, false)) {
    }
    crew.seat_hand.queues.clear();
    crew.seat_hand.list_version = 0;
    crew.reserve_wants_seat = false;
    leave_seat();
    nap = kShortestNap;
  }
}

/// Drops the queues that have been idle since the last tick, and finds hands for work that has waited as long.
/// True if the reserve has taken the seat. Needs the lock.
bool Scheduler::tick() {
  bool overdue = crew_->any_suspended;
  const std::size_t dropped = std::erase_if(list_, [&](const std::shared_ptr<CpuQueue>& queue) {
    const Position before = std::exchange(queue->submitted_at_last_tick_, queue->position());
    overdue |= !queue->reached(before) && queue->work_.unclaimed() != 0 && crew_->seat.load() != queue.get();
    if (before != queue->submitted_at_last_tick_ || !queue->idle_) return false;
    // A submitter clears idle_ and then reads listed_, so one of us sees what the other did.
    queue->listed_ = false;
    queue->listed_ = !queue->idle_;
    return !queue->listed_;
  });
  if (dropped != 0) last_shrunk_ = ++list_version_;
  if (!overdue) return false;
  wake_workers(1);
  if (take_seat(this)) return true;
  crew_->reserve_wants_seat = true;
  return false;
}

// Forking and exiting

bool Scheduler::drain(std::chrono::milliseconds patience) {
  const auto all_idle = [this] {
    const std::lock_guard lock(mutex_);
    return std::ranges::all_of(list_, [](const auto& queue) { return queue->idle_.load(); });
  };
  for (const auto deadline = Clock::now() + patience; !all_idle() && Clock::now() < deadline;)
    std::this_thread::sleep_for(kShortestNap);
  return all_idle();
}

void Scheduler::restart_in_child() {
  crew_ = new Crew;  // The old one is in whatever state its threads left it, so it is not destroyed.
  for (const auto& queue : list_) queue->abandon();
  list_.clear();
  last_shrunk_ = ++list_version_;
  mutex_.unlock();
}

}  // namespace heddle::cpu

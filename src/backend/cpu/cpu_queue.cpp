#include "backend/cpu/cpu_queue.hpp"

#include "backend/cpu/cpu_module.hpp"
#include "backend/cpu/host_resources.hpp"
#include "backend/cpu/scheduler.hpp"
#include "backend/cpu/transfer.hpp"
#include "core/format.hpp"
#include "core/shortage.hpp"
#include "core/symbol_name.hpp"

namespace heddle::cpu {
namespace {

#ifdef __x86_64__
[[gnu::target("prfchw")]]
#endif
void prefetch_for_writing(const void* start, std::size_t bytes) {
  for (std::size_t offset = 0; offset < bytes; offset += 64)
    __builtin_prefetch(static_cast<const char*>(start) + offset, 1);
}

}  // namespace

struct CpuQueue::Timestamp final : backend::Timestamp {
  Result<std::chrono::nanoseconds> since(const backend::Timestamp& start) const override {
    return time - static_cast<const Timestamp&>(start).time;
  }
  std::chrono::steady_clock::time_point time;
};

CpuQueue::CpuQueue(Scheduler& scheduler, DeviceState& device)
    : scheduler_(scheduler),
      device_(device),
      storage_(1),
      newest_(&storage_.front()),
      work_(scheduler.threads()),
      current_(newest_) {
  scheduler_.admit_queue();
}

CpuQueue::~CpuQueue() {
  CpuQueue::acknowledge(UINT64_MAX);
  scheduler_.dismiss_queue();
}

LaunchResult<> CpuQueue::launch(const backend::Launch& launch) {
  KernelRun run = static_cast<const CpuFunction*>(launch.function)->plan(launch, device_.resources());
  run.threads = scheduler_.threads();
  run.nested = &nested_;

  constexpr std::size_t kSurelyFits = 16 << 20;
  const std::size_t stacks = run.variant->mode == abi::Mode::SuspendingThreads ? Extent(run.block).volume() : 1;
  const std::size_t footprint = (run.scratch_bytes + stacks * run.variant->stack_bytes) *
                                std::min<std::uint64_t>(run.threads, Extent(run.grid).volume());
  if (footprint > std::max(kSurelyFits, largest_footprint_)) {
    if (const std::uint64_t available = HostResources().memory().available; footprint > available) {
      return LaunchError::OutOfMemory{
          formatted("the running blocks need {} bytes for their threads' private data, and {} are free; use smaller "
                    "blocks or smaller local arrays",
                    footprint, available),
          Backtrace::capture()};
    }
    largest_footprint_ = footprint;
  }

  keep_fault_handlers_installed();
  Command& command = free_command();
  command.arguments.assign(launch.arguments.begin(), launch.arguments.end());
  run.arguments = command.arguments.data();
  return submit(run);
}

LaunchResult<> CpuQueue::copy(const backend::Copy& copy) { return submit(with_joined_rows(copy)); }
LaunchResult<> CpuQueue::fill(const backend::Fill& fill) { return submit(with_joined_rows(fill)); }

LaunchResult<> CpuQueue::call(std::function<void()> function) {
  if (scheduler_.host_thread().start()) return submit(std::move(function));
  return LaunchError::Unknown{"no thread could be started for host functions; raise the process's limit on threads",
                              Backtrace::capture()};
}

LaunchResult<> CpuQueue::wait_for(const std::shared_ptr<Queue>& other, Position position) {
  if (auto ours = std::dynamic_pointer_cast<CpuQueue>(other)) return submit(QueuePoint{std::move(ours), position});
  // A failure there belongs to the other device, whose own waits report it.
  return call([other, position] { std::ignore = other->wait(position); });
}

LaunchResult<std::shared_ptr<const backend::Timestamp>> CpuQueue::mark(bool timed) {
  if (!timed) return nullptr;
  auto timestamp = std::make_shared<Timestamp>();
  HEDDLE_TRY(submit(timestamp));
  return timestamp;
}

bool CpuQueue::time_into(backend::Interval* interval) {
  interval_ = interval;
  return true;
}

LaunchResult<> CpuQueue::wait(Position position) {
  if (!reached(position)) scheduler_.wait(*this, position);
  acknowledge(position);
  return {};
}

void CpuQueue::acknowledge(Position position) {
  if (!checker_) return;
  checker_->arena().arrived(this, position);
  checker_->findings().print();
}

void CpuQueue::watch(const Command& command) {
  Arena& arena = checker_->arena();
  arena.open();
  const auto* copy = std::get_if<backend::Copy>(&command.action);
  if (copy && Arena::contains(copy->to.data) && !Arena::is_device_memory(copy->to.data) &&
      copy->extent.volume() == copy->extent.x)
    arena.expect({copy->to.data, copy->extent.x}, this, command.position, CallSite::here());
  // A host function may tell the program that what came before it is done.
  const bool calls_host = std::holds_alternative<std::function<void()>>(command.action);
  if (calls_host) arena.arrived(this, command.position);
  const auto* run = std::get_if<KernelRun>(&command.action);
  const bool may_wait =
      calls_host || (run && run->variant->polls) || std::holds_alternative<QueuePoint>(command.action);
  if (!may_wait && (reached(command.position - 1) || sure_to_end_ + 1 == command.position))
    sure_to_end_ = command.position;
}

void CpuQueue::throttle() {
  constexpr Position kMostQueued = 4096;
  const Position submitted = position();
  if (checker_) {
    scheduler_.wait(*this, sure_to_end_);
    checker_->findings().print();
  }
  if (!scheduler_.has_own_threads()) return scheduler_.wait(*this, submitted);
  if (submitted > known_completed_.load(std::memory_order_relaxed) + kMostQueued)
    scheduler_.wait(*this, submitted - kMostQueued / 2);
}

// The command after the newest is the oldest. The running side still follows the link of the last one that it ended.
CpuQueue::Command& CpuQueue::free_command() {
  const Position oldest = newest_->next->position;
  if (oldest >= known_completed_.load(std::memory_order_acquire))
    known_completed_.store(completed_.load(), std::memory_order_release);
  const bool is_spare = oldest == 0 && newest_->next != &storage_.front();
  if (!is_spare && oldest >= known_completed_.load(std::memory_order_relaxed)) {
    Command& added = storage_.emplace_back();
    added.next = std::exchange(newest_->next, &added);
  }
  return *newest_->next;
}

template <class T>
LaunchResult<> CpuQueue::submit(T action) {
  Command& command = free_command();
  command.position = newest_->position + 1;
  command.interval = interval_;
  command.action.emplace<T>(std::move(action));
  if (checker_) watch(command);
  newest_ = &command;
  submitted_.store(command.position);
  if (idle_.load() && idle_.exchange(false)) {
    scheduler_.enlist(*this);
    advance(Finisher::Leaves);
  }
  // A worker was the last to read the coming commands, so taking their lines back is most of a launch's cost.
  prefetch_for_writing(command.next->arguments.data(), 1);
  prefetch_for_writing(command.next->next, sizeof(Command));
  return {};
}

void CpuQueue::complete(Finisher finisher) {
  if (nested_.was_used() && begin_nested(finisher)) return;
  retire();
  advance(finisher);
}

void CpuQueue::advance(Finisher finisher) {
  for (;;) {
    if (current_->position == known_submitted_) known_submitted_ = submitted_.load();
    if (const Position last = current_->position; last == known_submitted_) {
      idle_.store(true);
      // A submitter that came just before that store has left its command to us.
      if (submitted_.load() == last || !idle_.exchange(false)) return;
      scheduler_.enlist(*this);
      continue;
    }
    current_ = current_->next;
    if (begin(*current_, finisher)) return;
    retire();
  }
}

bool CpuQueue::begin(Command& command, Finisher finisher) {
  const auto open = [&](std::uint64_t units, bool singly) {
    if (device_.fault()) return false;
    work_.open(command.position, units, singly);
    if (units > 1 || finisher == Finisher::Leaves) scheduler_.offer(units);
    return true;
  };
  Action& action = command.action;
  if (const auto* run = std::get_if<KernelRun>(&action)) return open(Extent(run->grid).volume(), run->variant->polls);
  if (const auto* copy = std::get_if<backend::Copy>(&action)) return open(count_pieces(copy->extent), false);
  if (const auto* fill = std::get_if<backend::Fill>(&action)) return open(count_pieces(fill->extent), false);
  if (const auto* point = std::get_if<QueuePoint>(&action)) return scheduler_.block(*this, *point);
  if (std::holds_alternative<std::function<void()>>(action)) {
    despite_shortage(
        [&] { scheduler_.host_thread().post([self = shared_from_this()] { self->run_host_function(); }); });
    return true;
  }
  std::get<std::shared_ptr<Timestamp>>(action)->time = std::chrono::steady_clock::now();
  return false;
}

void CpuQueue::run_host_function() {
  note_start();
  // What it owns is dropped before the command counts as ended.
  std::exchange(std::get<std::function<void()>>(current_->action), nullptr)();
  complete(Finisher::Leaves);
}

bool CpuQueue::begin_nested(Finisher finisher) {
  while (std::optional<NestedWork::Action> next = nested_.next()) {
    std::visit([&](auto& action) { current_->action = std::move(action); }, *next);
    if (begin(*current_, finisher)) return true;
  }
  return false;
}

void CpuQueue::retire() {
  if (current_->interval) current_->interval->end = backend::Interval::Clock::now();
  if (!std::holds_alternative<KernelRun>(current_->action)) current_->action = std::monostate();
  if (checker_) checker_->arena().close();
  const Position position = current_->position;
  completed_.store(position);
  if (position >= wake_at_.load()) scheduler_.wake_waiters(*this);
}

void CpuQueue::abandon() {
  if (!reached(position())) {
    KernelFault fault;
    fault.kind = KernelFault::Kind::Forked;
    if (const auto* run = std::get_if<KernelRun>(&current_->action)) fault.kernel = short_name(run->name);
    device_.raise(std::move(fault));
  }
  work_.abandon();
  std::construct_at(&nested_);  // The old one is in whatever state its threads left it.
  current_ = newest_;
  completed_ = known_submitted_ = position();
  idle_ = true;
  listed_ = blocked_ = false;
  suspended_blocks_ = turns_before_new_block_ = 0;
  blocker_ = {};
  dependants_.clear();
}

}  // namespace heddle::cpu

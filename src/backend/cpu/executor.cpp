#include "backend/cpu/executor.hpp"

#include <cfenv>
#include <chrono>
#include <cstdio>
#include <cstring>

#include "backend/cpu/check/checker.hpp"
#include "backend/cpu/debugger.hpp"
#include "backend/cpu/device_printf.hpp"
#include "backend/cpu/host_resources.hpp"
#include "backend/cpu/nested_work.hpp"
#include "core/format.hpp"
#include "core/made_once.hpp"
#include "core/symbol_name.hpp"

namespace heddle::cpu {
namespace {

using Kind = KernelFault::Kind;

/// A short wait is usually for a block on another core, and cheaper to spin through than to suspend for.
constexpr int kPollsBeforeSuspending = 4096, kPollsAfterResuming = 512;

std::uint64_t now(abi::BlockContext*) {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

}  // namespace

constexpr abi::Services Executor::kServices = {
    .stop = stop_service,
    .fail_assertion = fail_assertion,
    .print = print,
    .allocate = allocate,
    .release = release,
    .now = now,
    .poll = [](abi::BlockContext* block) { of(block).poll(1); },
    .barrier = nullptr,
    .exchange = nullptr,
    .step = nullptr,
    .grid_barrier = grid_barrier,
    .device_runtime = device_runtime,
    .check = check,
};

constexpr abi::Services Executor::kThreadServices = [] {
  abi::Services services = kServices;
  services.poll = [](abi::BlockContext* block) { of(block).threads_.poll(); };
  services.barrier = [](abi::BlockContext* block) { of(block).threads_.barrier(); };
  services.exchange = [](abi::BlockContext* block, std::uint32_t mask, std::uint32_t value) {
    return of(block).threads_.exchange(mask, value);
  };
  services.step = [](abi::BlockContext* block) { of(block).threads_.step(); };
  return services;
}();

Executor::Executor() : abi::BlockContext{}, checks_(checks_wanted()) {
  cached_bytes = made_once([] { return static_cast<std::int64_t>(HostResources().cacheable_bytes()); });
}

bool Executor::start(const KernelRun& run, DeviceState& device, WorkCounter& work, unsigned thread,
                     WorkCounter::Chunk first) {
  run_ = &run;
  device_ = &device;
  work_ = &work;
  thread_ = thread;
  chunk_ = first;
  blocks_claimed_ = 0;
  was_suspended_ = false;
  services = threads_suspend() ? &kThreadServices : &kServices;
  arguments = run.arguments;
  globals = run.globals;
  grid_dim = run.grid;
  block_dim = run.block;
  if (prepare_memory()) return resume();

  blocks_claimed_ = first.count;
  fault_.kind = Kind::OutOfResources;
  report_fault();
  return true;
}

bool Executor::prepare_memory() {
  // These keep most launches from having to map anything.
  constexpr std::size_t kUsualStack = 1 << 20, kUsualShared = 192 << 10, kUsualScratch = 1 << 20;
  constexpr std::size_t kPadding = abi::kRegionPadding;
  static_assert(kPadding % abi::kRegionAlignment == 0);
  // Shared memory and scratch are used together, so they start in different cache sets.
  constexpr std::size_t kScratchOffset = kPadding + 2 * abi::kRegionAlignment;

  const std::size_t stack_bytes = std::max(kUsualStack, threads_suspend() ? 0 : run_->stack_bytes);
  if (stack_bytes > stack_.size()) main_started_ = false;
  if (!stack_.reserve(stack_bytes) ||
      !shared_memory_.reserve(
          std::max(kUsualShared,
                   (checks_ == abi::Checks::None ? run_->shared_bytes : abi::kCheckedSharedBytes) + 2 * kPadding)) ||
      !scratch_memory_.reserve(std::max(kUsualScratch, kScratchOffset + run_->scratch_bytes + kPadding),
                               Mapping::Pages::Huge))
    return false;
  if (!std::exchange(main_started_, true)) own_.prepare<&Executor::main>({stack_.data(), stack_.size()});
  shared = shared_memory_.data() + kPadding;
  scratch = scratch_memory_.data() + kScratchOffset;
  stack_limit = stack_.data() + abi::kStackReserve;
  return !threads_suspend() || threads_.prepare(*run_->variant, run_->stack_bytes);
}

bool Executor::resume() {
  {
    const CatchFaults guard(*this);
    caller_.switch_to(own_);
  }
  if (state_ == State::Faulted) {
    main_started_ = false;
    fault_.block = block_index;
    if (threads_suspend() ? fault_.kind != Kind::Deadlock : fault_.kind == Kind::Assertion)
      fault_.thread = thread_index;
    report_fault();
  }
  return state_ != State::Suspended;
}

void Executor::report_fault() {
  fault_.kernel = short_name(run_->name);
  device_->raise(std::exchange(fault_, {}));
  blocks_claimed_ += work_->claim_rest();
}

void Executor::main() {
  std::fesetenv(FE_DFL_ENV);
  for (;;) {
    do {
      run_chunk();
    } while (!was_suspended_ && !device_->fault() && (chunk_ = work_->claim(thread_)));
    if (device_->fault()) blocks_claimed_ += work_->claim_rest();
    state_ = State::Finished;
    own_.switch_to(caller_);
  }
}

void Executor::run_chunk() {
  // Bounds the time for which a fault on another core goes unnoticed.
  constexpr std::uint64_t kMostBlocksPerCall = 1 << 16;
  blocks_claimed_ += chunk_.count;
  const std::uint64_t row = chunk_.first / grid_dim.x;
  Dim3 next{static_cast<std::uint32_t>(chunk_.first % grid_dim.x), static_cast<std::uint32_t>(row % grid_dim.y),
            static_cast<std::uint32_t>(row / grid_dim.y)};
  for (std::uint64_t left = chunk_.count; left != 0 && !device_->fault();) {
    const auto count =
        static_cast<std::uint32_t>(threads_suspend() || checks_ == abi::Checks::All
                                       ? 1
                                       : std::min<std::uint64_t>({left, grid_dim.x - next.x, kMostBlocksPerCall}));
    block_index = next;
    polls_left_ = kPollsBeforeSuspending;
    if (checks_ != abi::Checks::None) start_ledger();
    if (threads_suspend()) {
      run_threads();
    } else {
      run_->variant->entry(this, count);
    }
    left -= count;
    next.x += count;
    if (next.x == grid_dim.x) next = next.y + 1 < grid_dim.y ? Dim3{0, next.y + 1, next.z} : Dim3{0, 0, next.z + 1};
  }
}

void Executor::start_ledger() {
  auto& ledger = *reinterpret_cast<abi::Ledger*>(shared + abi::kLedgerOffset);
  ledger.dynamic_shared_bytes = run_->dynamic_shared_bytes;
  ledger.epoch += ledger.block.barriers + 1;
  if (ledger.block.has_lanes) std::memset(ledger.lanes, 0, sizeof(ledger.lanes));
  ledger.block = {};
}

bool Executor::is_own_memory(const std::byte* address, std::size_t bytes) const {
  const auto is_within = [&](const std::byte* start, std::size_t size) {
    return address >= start && address + bytes <= start + size;
  };
  // The running stack reaches this far above the present frame.
  return is_within(shared, run_->shared_bytes) || is_within(scratch, run_->scratch_bytes) ||
         is_within(arguments, run_->argument_bytes) ||
         is_within(static_cast<const std::byte*>(__builtin_frame_address(0)), run_->stack_bytes);
}

void Executor::check(abi::BlockContext* block, const abi::Site* site, const char* variable, std::uint64_t first,
                     std::uint64_t second, std::uint64_t third, std::uint64_t fourth) {
  Executor& self = of(block);
  if (site->test == abi::Test::Heap) {
    self.heap_site_ = site;
    return;
  }
  checker()->judge({*site, variable, {first, second, third, fourth}, self.run_->name, *block},
                   [&self](const std::byte* address, std::size_t bytes) { return self.is_own_memory(address, bytes); });
}

void Executor::run_threads() {
  using enum BlockThreads::Progress;
  constexpr int kPollsPerRound = 32;
  threads_.begin_block();
  for (BlockThreads::Progress progress = Running; progress != Finished; progress = threads_.run_round()) {
    if (progress == Deadlocked) stop(Kind::Deadlock);
    if (progress == Polling) poll(kPollsPerRound);
  }
}

void Executor::poll(int cost) {
  polls_left_ -= cost;
  if (polls_left_ > 0) return;
  state_ = State::Suspended;
  was_suspended_ = true;
  own_.switch_to(caller_);
  polls_left_ = kPollsAfterResuming;
  // What it waits for may never come. The device keeps its first fault, so the kind here is not seen.
  if (device_->fault()) stop(Kind::Deadlock);
}

void Executor::grid_barrier(abi::BlockContext* block) {
  Executor& self = of(block);
  const std::uint64_t blocks = Extent(self.grid_dim).volume();
  if (blocks > most_resident_blocks(self.run_->threads)) {
    self.fault_.detail = "its grid is too large to synchronise; launch it with cudaLaunchCooperativeKernel";
    self.stop(Kind::Deadlock);
  }
  const std::atomic_ref arrivals(self.run_->grid_arrivals);
  const std::uint64_t everyone = (arrivals.fetch_add(1) / blocks + 1) * blocks;
  // Spinning helps only if every block has a thread.
  while (arrivals.load() < everyone) self.poll(blocks <= self.run_->threads ? 1 : kPollsBeforeSuspending);
}

void Executor::stop(Kind kind, const void* address) {
  fault_.kind = kind;
  if (address) fault_.address = reinterpret_cast<std::uintptr_t>(address);
  state_ = State::Faulted;
  own_.switch_to(caller_);
  __builtin_unreachable();
}

void Executor::catch_fault(int signal, const siginfo_t& info) {
  if (signal == SIGILL || signal == SIGFPE) stop(Kind::IllegalInstruction);
  if (stack_.in_lower_guard(info.si_addr) || threads_.in_stack_guard(info.si_addr)) stop(Kind::StackOverflow);
  // The processor does not say which address it refused when that is outside the address space.
  if (info.si_code != SI_KERNEL) fault_.address = reinterpret_cast<std::uintptr_t>(info.si_addr);
  stop(signal == SIGBUS && info.si_code == BUS_ADRALN ? Kind::MisalignedAddress : Kind::IllegalAddress);
}

void Executor::stop_service(abi::BlockContext* block, abi::Stop reason) {
  stop_in_debugger();
  switch (reason) {
    case abi::Stop::StackOverflow:
      of(block).stop(Kind::StackOverflow);
    case abi::Stop::DivergentWarpFunction:
      of(block).stop(Kind::DivergentWarpFunction);
    case abi::Stop::Trap:
      break;
  }
  of(block).stop(Kind::Trap);
}

void Executor::fail_assertion(abi::BlockContext* block, const char* condition, const char* file, std::uint32_t line,
                              const char* function) {
  const Dim3 at = block->block_index, thread = block->thread_index;
  std::fprintf(stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n", file, line,
               function, at.x, at.y, at.z, thread.x, thread.y, thread.z, condition);
  of(block).fault_.detail = formatted("`{}` at {}:{}", condition, file, line);
  stop_in_debugger();
  of(block).stop(Kind::Assertion);
}

std::int32_t Executor::print(abi::BlockContext* block, const char* format, const void* values) {
  // A bad pointer among the values faults while formatting, where no lock is held.
  std::string& text = of(block).printed_;
  text.clear();
  const int used = format_device_printf(text, format, values);
  queue_output(text);
  return used;
}

void* Executor::allocate(abi::BlockContext* block, std::uint64_t bytes) {
  return of(block).device_->heap().allocate(bytes, of(block).heap_site_);
}

void Executor::release(abi::BlockContext* block, void* memory) {
  if (of(block).device_->heap().release(memory, of(block).heap_site_)) return;
  of(block).fault_.detail = "it freed memory that is not a live allocation of the device heap";
  stop_in_debugger();
  of(block).stop(Kind::IllegalAddress, memory);
}

std::uint64_t Executor::device_runtime(abi::BlockContext* block, std::uint32_t call, std::uint64_t thread,
                                       std::uint64_t value) {
  Executor& self = of(block);
  const std::uint64_t result = self.run_->nested->serve(
      *self.run_, self.device_->resources(), static_cast<abi::RuntimeCall>(call), thread, value, self.fault_.detail);
  if (!self.fault_.detail.empty()) self.stop(Kind::IllegalInstruction);
  return result;
}

}  // namespace heddle::cpu

#pragma once

#include <string>

#include "backend/cpu/block_threads.hpp"
#include "backend/cpu/device_state.hpp"
#include "backend/cpu/fault_handler.hpp"
#include "backend/cpu/work_counter.hpp"
#include "core/backend.hpp"
#include "core/check_abi.hpp"

namespace heddle::cpu {

class NestedWork;

/// One launch, with all that running its blocks takes.
struct KernelRun {
  const char* name;  ///< Mangled.
  const abi::Variant* variant;
  const std::byte* arguments;
  std::byte* globals;
  Dim3 grid, block;
  std::size_t shared_bytes, scratch_bytes;
  std::size_t stack_bytes;  ///< For each stack: a block has one, or in Mode::SuspendingThreads one for each thread.
  std::uint32_t argument_bytes, dynamic_shared_bytes;
  unsigned threads = 1;                     ///< How many may run its blocks at once.
  mutable std::uint64_t grid_arrivals = 0;  ///< Counts the calls of Services::grid_barrier.
  backend::Module* module = nullptr;        ///< Has the kernels that it may launch.
  NestedWork* nested = nullptr;
};

/// How many blocks of a launch may be suspended at once. It is at least the occupancy that the device reports, so that
/// a grid that fits can wait for itself.
constexpr std::uint64_t most_resident_blocks(unsigned threads) {
  return std::max<std::uint64_t>(1024, Limits().max_blocks_per_multiprocessor * threads);
}

/// The stack, shared memory and scratch on which blocks run, one after another. A block that polls for long suspends
/// the whole executor, and any thread may resume it.
class Executor final : private abi::BlockContext, private FaultCatcher {
 public:
  Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Runs the blocks of `first`, then claims more from `work` for `thread` until none is left. A fault goes to
  /// `device`, and the blocks that remain are skipped. False if a block is suspended; the executor then claims no more.
  bool start(const KernelRun& run, DeviceState& device, WorkCounter& work, unsigned thread, WorkCounter::Chunk first);
  bool resume();
  /// The first block of the chunk that is running.
  std::uint64_t block_number() const { return chunk_.first; }
  /// To be reported to the counter once `start` or `resume` has returned true.
  std::uint64_t blocks_claimed() const { return blocks_claimed_; }

 private:
  enum class State { Finished, Suspended, Faulted };
  static const abi::Services kServices, kThreadServices;
  static Executor& of(abi::BlockContext* block) { return *static_cast<Executor*>(block); }

  bool threads_suspend() const { return run_->variant->mode == abi::Mode::SuspendingThreads; }
  bool prepare_memory();
  void report_fault();

  // These run on the executor's stacks.
  void main();
  void run_chunk();
  void start_ledger();
  bool is_own_memory(const std::byte* address, std::size_t bytes) const;
  void run_threads();
  void poll(int cost);
  [[noreturn]] void stop(KernelFault::Kind kind, const void* address = nullptr);
  void catch_fault(int signal, const siginfo_t& info) override;
  static void stop_service(abi::BlockContext* block, abi::Stop reason);
  static void fail_assertion(abi::BlockContext* block, const char* condition, const char* file, std::uint32_t line,
                             const char* function);
  static std::int32_t print(abi::BlockContext* block, const char* format, const void* values);
  static void check(abi::BlockContext* block, const abi::Site* site, const char* variable, std::uint64_t first,
                    std::uint64_t second, std::uint64_t third, std::uint64_t fourth);
  static void grid_barrier(abi::BlockContext* block);
  static void* allocate(abi::BlockContext* block, std::uint64_t bytes);
  static void release(abi::BlockContext* block, void* memory);
  static std::uint64_t device_runtime(abi::BlockContext* block, std::uint32_t call, std::uint64_t thread,
                                      std::uint64_t value);

  Context<Executor> caller_{*this}, own_{*this};
  bool main_started_ = false;
  Mapping stack_, shared_memory_, scratch_memory_;
  BlockThreads threads_{*this};

  const KernelRun* run_ = nullptr;
  DeviceState* device_ = nullptr;
  WorkCounter* work_ = nullptr;
  unsigned thread_ = 0;
  WorkCounter::Chunk chunk_;
  std::uint64_t blocks_claimed_ = 0;
  int polls_left_ = 0;
  State state_ = State::Finished;
  bool was_suspended_ = false;

  KernelFault fault_;
  std::string printed_;
  const abi::Checks checks_;
  /// The line of the call that the device heap is about to get.
  const abi::Site* heap_site_ = nullptr;
};

}  // namespace heddle::cpu

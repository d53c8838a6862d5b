#pragma once

#include <array>
#include <vector>

#include "backend/cpu/context.hpp"
#include "backend/cpu/mapping.hpp"
#include "core/cpu_abi.hpp"

namespace heddle::cpu {

/// Runs a block in abi::Mode::SuspendingThreads, each thread on a stack of its own.
///
/// A warp runs in passes: each of its runnable lanes in turn, up to its next suspension. Lanes that meet or leave a
/// barrier together therefore go on in lock-step.
class BlockThreads {
 public:
  enum class Progress { Finished, Running, Polling, Deadlocked };

  explicit BlockThreads(abi::BlockContext& block) : block_(block) {}

  /// Prepares for blocks of the context's shape. False if there is no memory for the stacks.
  bool prepare(const abi::Variant& variant, std::size_t stack_bytes);
  void begin_block();
  /// Gives each warp a turn.
  Progress run_round();
  bool in_stack_guard(const void* address) const { return stacks_.in_lower_guard(address); }

  // The running thread's side. See abi::Services.
  void barrier();
  const abi::WarpExchange* exchange(std::uint32_t mask, std::uint32_t value);
  void step() { suspend(); }
  void poll();

 private:
  using Lanes = std::uint32_t;

  struct Thread {
    Context<BlockThreads> context;
    Dim3 index;
    std::byte* stack = nullptr;  ///< Null unless it has started and not exited.
    Lanes mask = 0;
    std::uint32_t value = 0;
    const abi::WarpExchange* result = nullptr;
  };

  struct Warp {
    Lanes alive, at_barrier, meeting;
    std::array<abi::WarpExchange, abi::kWarpSize> results;  ///< By the first lane of each meeting.

    Lanes runnable() const { return alive & ~at_barrier & ~meeting; }
  };

  Thread& thread(Lanes lanes) { return threads_[warp_index_ * abi::kWarpSize + __builtin_ctz(lanes)]; }
  void take_next_lane();
  void hand_over(Context<BlockThreads>& from);
  void suspend() { hand_over(running_->context); }
  void conclude_meetings();
  void thread_main();

  abi::BlockContext& block_;
  Context<BlockThreads> scheduler_{*this};
  void (*entry_)(abi::BlockContext*, std::uint32_t) = nullptr;
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  /// One mapping holds all the stacks: kernels check the stack limit themselves, so no guards are needed between them.
  Mapping stacks_;
  std::size_t stack_bytes_ = 0;
  std::vector<std::byte*> free_stacks_;

  std::size_t warp_index_ = 0;
  Lanes rest_of_pass_ = 0, running_lane_ = 0;
  Thread* running_ = nullptr;
  bool polled_ = false;
};

}  // namespace heddle::cpu

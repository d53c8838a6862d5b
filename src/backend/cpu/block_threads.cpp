#include "backend/cpu/block_threads.hpp"

#include "heddle/launch_config.hpp"

namespace heddle::cpu {

bool BlockThreads::prepare(const abi::Variant& variant, std::size_t stack_bytes) {
  constexpr std::size_t kCacheColour = 5 * 64;  // Keeps the stacks' tops out of each other's cache sets.
  const Dim3 shape = block_.block_dim;
  entry_ = variant.entry;
  stack_bytes_ = detail::round_up(stack_bytes, 4096) + kCacheColour;

  threads_.clear();
  for (std::uint32_t z = 0; z < shape.z; ++z)
    for (std::uint32_t y = 0; y < shape.y; ++y)
      for (std::uint32_t x = 0; x < shape.x; ++x) threads_.push_back({Context(*this), {x, y, z}});
  warps_.resize((threads_.size() + abi::kWarpSize - 1) / abi::kWarpSize);

  if (!stacks_.reserve(threads_.size() * stack_bytes_)) return false;
  free_stacks_.clear();
  for (std::size_t i = threads_.size(); i-- > 0;) free_stacks_.push_back(stacks_.data() + i * stack_bytes_);
  return true;
}

void BlockThreads::begin_block() {
  for (Warp& warp : warps_) {
    warp.alive = ~Lanes{0};
    warp.at_barrier = warp.meeting = 0;
  }
  warps_.back().alive >>= warps_.size() * abi::kWarpSize - threads_.size();
}

BlockThreads::Progress BlockThreads::run_round() {
  constexpr int kPassesPerTurn = 256;
  bool any_polled = false;
  Lanes alive = 0, runnable = 0, meeting = 0;
  for (warp_index_ = 0; warp_index_ < warps_.size(); ++warp_index_) {
    const Warp& warp = warps_[warp_index_];
    polled_ = false;
    for (int pass = 0; pass < kPassesPerTurn && warp.runnable() && !polled_; ++pass) {
      rest_of_pass_ = warp.runnable();
      hand_over(scheduler_);
      conclude_meetings();
    }
    any_polled |= polled_;
    alive |= warp.alive;
    runnable |= warp.runnable();
    meeting |= warp.meeting;
  }
  if (!alive) return Progress::Finished;
  if (runnable) return any_polled ? Progress::Polling : Progress::Running;
  if (meeting) return Progress::Deadlocked;
  for (Warp& warp : warps_) warp.at_barrier = 0;
  return Progress::Running;
}

void BlockThreads::barrier() {
  warps_[warp_index_].at_barrier |= running_lane_;
  suspend();
}

const abi::WarpExchange* BlockThreads::exchange(std::uint32_t mask, std::uint32_t value) {
  Thread& self = *running_;
  self.mask = mask;
  self.value = value;
  warps_[warp_index_].meeting |= running_lane_;
  suspend();
  return self.result;
}

void BlockThreads::poll() {
  polled_ = true;
  suspend();
}

void BlockThreads::take_next_lane() {
  running_lane_ = rest_of_pass_ & -rest_of_pass_;
  rest_of_pass_ ^= running_lane_;
  running_ = &thread(running_lane_);
  block_.thread_index = running_->index;
}

/// Switches to the next lane of the pass, or to the scheduler after the last.
void BlockThreads::hand_over(Context<BlockThreads>& from) {
  if (!rest_of_pass_) return from.switch_to(scheduler_);
  take_next_lane();
  if (!running_->stack) {
    running_->stack = free_stacks_.back();
    free_stacks_.pop_back();
    running_->context.prepare<&BlockThreads::thread_main>({running_->stack, stack_bytes_});
  }
  block_.stack_limit = running_->stack + abi::kStackReserve;
  from.switch_to(running_->context);
}

// Meetings end only between passes, so every lane reads its result before another can overwrite it.
void BlockThreads::conclude_meetings() {
  Warp& warp = warps_[warp_index_];
  for (Lanes unseen = warp.meeting; unseen;) {
    const Lanes mask = thread(unseen).mask;
    Lanes group = 0;
    for (Lanes lanes = unseen; lanes; lanes &= lanes - 1)
      if (thread(lanes).mask == mask) group |= lanes & -lanes;
    unseen &= ~group;
    if (mask & warp.alive & ~group) continue;

    abi::WarpExchange& result = warp.results[__builtin_ctz(group)];
    result.present = mask & group;
    for (Lanes lanes = group; lanes; lanes &= lanes - 1) {
      result.values[__builtin_ctz(lanes)] = thread(lanes).value;
      thread(lanes).result = &result;
    }
    warp.meeting &= ~group;
  }
}

void BlockThreads::thread_main() {
  for (;;) {
    entry_(&block_, 1);
    warps_[warp_index_].alive &= ~running_lane_;
    std::byte* const stack = std::exchange(running_->stack, nullptr);
    if (rest_of_pass_ && !thread(rest_of_pass_).stack) {
      take_next_lane();  // It has not started, so it carries on here.
      running_->stack = stack;
    } else {
      free_stacks_.push_back(stack);
      suspend();  // For good.
    }
  }
}

}  // namespace heddle::cpu

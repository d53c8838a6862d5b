#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace heddle::cpu {

/// Deals out the units (blocks, or pieces of a copy) of one command after another, without a lock.
///
/// Chunks start large, so that neighbouring units stay on a core, and shrink, so that the threads end together. Units
/// are numbered on from one command to the next, so a claim that was prepared for an earlier command cannot succeed.
class WorkCounter {
 public:
  struct Chunk {
    std::uint64_t first = 0, count = 0;
    explicit operator bool() const { return count != 0; }
  };

  /// Opens command number `position`. The one before must have finished.
  void open(std::uint64_t position, std::uint64_t units, unsigned threads, bool singly) {
    constexpr std::uint64_t kSmallestChunksPerThread = 48, kSharesPerThread = 3;
    start_ = end_.load(kRelaxed);
    position_.store(position, kRelaxed);
    unfinished_.store(units, kRelaxed);
    shares_.store(singly ? UINT64_MAX : threads == 1 ? 1 : kSharesPerThread * threads, kRelaxed);
    smallest_.store(singly ? 1 : units / (kSmallestChunksPerThread * threads) + 1, kRelaxed);
    end_.store(start_ + units);
  }

  /// The next chunk, unless none is left or the command is later than `last_position`. A command stays open until its
  /// claimed units are reported to `finish`.
  Chunk claim(std::uint64_t last_position = UINT64_MAX) { return claim(last_position, false); }
  /// All that is left. Only for a caller that holds a claim.
  Chunk claim_rest() { return claim(UINT64_MAX, true); }

  /// True for the call that ends the command.
  bool finish(std::uint64_t units) { return unfinished_.fetch_sub(units, std::memory_order_acq_rel) == units; }

  std::uint64_t unclaimed() const {
    const std::uint64_t end = end_.load();
    return distance(next_.load(kRelaxed), end);
  }
  std::uint64_t position() const { return position_.load(kRelaxed); }
  void abandon() { next_ = end_.load(); }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  /// The counters may wrap, and a stale `end` is behind `next`.
  static std::uint64_t distance(std::uint64_t next, std::uint64_t end) {
    return std::max<std::int64_t>(static_cast<std::int64_t>(end - next), 0);
  }

  Chunk claim(std::uint64_t last_position, bool all) {
    const std::uint64_t end = end_.load(std::memory_order_acquire);
    if (position() > last_position) return {};
    std::uint64_t next = next_.load(kRelaxed);
    while (const std::uint64_t left = distance(next, end)) {
      const std::uint64_t count =
          all || left == 1 ? left : std::min(left, std::max(left / shares_.load(kRelaxed), smallest_.load(kRelaxed)));
      if (next_.compare_exchange_weak(next, next + count, kRelaxed)) return {next - start_, count};
    }
    return {};
  }

  std::atomic<std::uint64_t> next_ = 0, end_ = 0, unfinished_ = 0;
  std::atomic<std::uint64_t> position_ = 0, shares_ = 1, smallest_ = 1;
  std::uint64_t start_ = 0;
};

}  // namespace heddle::cpu

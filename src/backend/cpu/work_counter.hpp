#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <utility>

namespace heddle::cpu {

/// Deals out the units (blocks, or pieces of a copy) of one command after another, without a lock.
///
/// The units are cut into a share for each thread, which helps with the others once its own is done. A thread thus gets
/// the same part of the data in launch after launch, and finds it in its own cache. Chunks start large and shrink, so
/// that the threads end together. Units are numbered on from one command to the next, so a claim that was prepared for
/// an earlier command cannot succeed.
class WorkCounter {
 public:
  struct Chunk {
    std::uint64_t first = 0, count = 0;
    explicit operator bool() const { return count != 0; }
  };

  explicit WorkCounter(unsigned threads) : threads_(threads), share_count_(std::min<unsigned>(threads, kMostShares)) {}

  /// Opens command number `position`. The one before must have finished. `in_order` deals single units, lowest first.
  void open(std::uint64_t position, std::uint64_t units, bool in_order) {
    constexpr std::uint64_t kSmallestChunksPerThread = 32, kChunksAhead = 3, kFewestUnitsPerShare = 2;
    const unsigned count = in_order || units < kFewestUnitsPerShare * threads_ ? 1 : share_count_;
    const std::uint64_t start = start_ = std::exchange(end_, end_ + units);
    position_.store(position, kRelaxed);
    unfinished_.store(units, kRelaxed);
    divisor_.store(in_order ? UINT64_MAX : threads_ == 1 ? 1 : kChunksAhead * threads_ / count, kRelaxed);
    smallest_.store(in_order ? 1 : units / (kSmallestChunksPerThread * threads_) + 1, kRelaxed);
    // The command may end, and the next be opened, as soon as the last share is.
    for (unsigned index = 0; index < count; ++index) {
      shares_[index].next.store(start + units / count * index, kRelaxed);
      shares_[index].end.store(index + 1 == count ? start + units : start + units / count * (index + 1));
    }
  }

  /// The next chunk for thread number `thread`, unless none is left or the command is later than `last_position`. A
  /// command stays open until its claimed units are reported to `finish`.
  Chunk claim(unsigned thread, std::uint64_t last_position = UINT64_MAX) {
    for (unsigned tried = 0; tried < share_count_; ++tried) {
      if (const Chunk chunk = claim_from(shares_[(thread + tried) % share_count_], last_position, false)) return chunk;
    }
    return {};
  }
  /// How many units were left, all of which are now claimed. Only for a caller that holds a claim.
  std::uint64_t claim_rest() {
    std::uint64_t count = 0;
    for (Share& share : std::span(shares_).first(share_count_)) count += claim_from(share, UINT64_MAX, true).count;
    return count;
  }

  /// True for the call that ends the command.
  bool finish(std::uint64_t units) { return unfinished_.fetch_sub(units, std::memory_order_acq_rel) == units; }

  std::uint64_t unclaimed() const {
    std::uint64_t count = 0;
    for (const Share& share : std::span(shares_).first(share_count_)) {
      const std::uint64_t end = share.end.load();
      count += distance(share.next.load(kRelaxed), end);
    }
    return count;
  }
  std::uint64_t position() const { return position_.load(kRelaxed); }
  void abandon() {
    for (Share& share : shares_) share.next = share.end.load();
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  /// Looking for work reads every share, so beyond this several threads have one between them.
  static constexpr unsigned kMostShares = 16;

  struct alignas(64) Share {
    std::atomic<std::uint64_t> next = 0, end = 0;
  };

  /// The counters may wrap, and a stale `end` is behind `next`.
  static std::uint64_t distance(std::uint64_t next, std::uint64_t end) {
    return std::max<std::int64_t>(static_cast<std::int64_t>(end - next), 0);
  }

  Chunk claim_from(Share& share, std::uint64_t last_position, bool all) {
    const std::uint64_t end = share.end.load(std::memory_order_acquire);
    std::uint64_t next = share.next.load(kRelaxed);
    if (distance(next, end) == 0 || position() > last_position) return {};
    while (const std::uint64_t left = distance(next, end)) {
      const std::uint64_t count =
          all || left == 1 ? left : std::min(left, std::max(left / divisor_.load(kRelaxed), smallest_.load(kRelaxed)));
      if (share.next.compare_exchange_weak(next, next + count, kRelaxed)) return {next - start_, count};
    }
    return {};
  }

  std::array<Share, kMostShares> shares_;
  const unsigned threads_, share_count_;
  alignas(64) std::atomic<std::uint64_t> unfinished_ = 0;
  std::atomic<std::uint64_t> position_ = 0, divisor_ = 1, smallest_ = 1;
  std::uint64_t start_ = 0, end_ = 0;
};

}  // namespace heddle::cpu

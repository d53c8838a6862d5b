#pragma once

#include <array>
#include <deque>
#include <map>

#include "runtime/use.hpp"

namespace heddle::runtime {

class Server;
class MemoryPool;

/// One allocation of the back end's: a large block, or a slab of small ones.
struct Segment {
  std::unique_ptr<backend::Allocation> memory;
  std::size_t blocks, bytes;
  std::size_t reclaimable = 0;  ///< Used while trimming.
  bool before_reset = false;
  bool is_shared = false;  ///< Other processes can see it, so it is not reused.
};

/// A piece of the pool. The object is never destroyed and stays with its pool, so a stale view can be told by its
/// generation.
struct Block {
  explicit Block(MemoryPool& pool) : pool(pool) {}

  MemoryPool& pool;
  std::uint64_t generation = 0;
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  Segment* segment = nullptr;
  /// The last work that wrote it, and the last on each queue that has read it since. They outlast a free.
  Use writer;
  std::vector<Use> readers;

  bool precedes(const backend::Queue* later) const;
};

/// A stream-ordered cache of one kind of a device's memory. The server's lock guards it.
class MemoryPool {
 public:
  MemoryPool(Server& server, backend::Backend& backend, MemoryKind kind);

  Server& server() const { return server_; }
  const PoolStatistics& statistics() const { return statistics_; }
  /// Whether some of its memory is in `range`.
  bool has_memory_in(const MemoryRange& range) const;
  bool holds(const void* pointer) const;

  /// A block that work on `queue` may use, or any work if that is null. Null if none is cached and the limit or the
  /// device refuses a new one.
  LaunchResult<Block*> allocate(std::size_t bytes, const backend::Queue* queue);
  void release(Block& block);
  /// Marks `segment` as shared. No work may be using it, now or when one of its blocks is released.
  void withdraw(Segment& segment);

  /// Gives back each segment that is all free and that no work uses. False if there was none.
  bool trim();
  /// Trims if the cache was too large while work was using it.
  void trim_if_due();
  bool trim_due() const { return trim_due_; }
  /// The work that keeps cached blocks from being reused or given back.
  std::vector<Use> pending_uses() const;
  void set_limit(std::uint64_t bytes);
  /// Blocks that are now in use will not be reused. The device must be idle.
  void reset();

 private:
  static constexpr std::size_t kSmallClasses = 44;

  bool is_small(std::size_t bytes) const;
  Block* take_cached(std::size_t bytes, const backend::Queue* queue);
  std::size_t blocks_for_slab(std::size_t block_bytes, std::uint64_t room) const;
  LaunchResult<bool> grow(std::size_t bytes);
  void cache(Block& block);
  bool give_back(Block& cached);
  void discard(Block& block);

  Server& server_;
  backend::Backend& backend_;
  const MemoryKind kind_;
  /// Each block is an allocation of the size asked for, which is given back as soon as no work uses it.
  const bool is_exact_;
  const std::uint64_t cache_allowance_;
  std::uint64_t trim_above_;
  bool trim_due_ = false;
  PoolStatistics statistics_;

  std::map<const void*, Segment> segments_;  ///< By their start.
  std::deque<Block> blocks_;
  std::vector<Block*> spare_blocks_;
  std::array<std::deque<Block*>, kSmallClasses> small_;       ///< Oldest first.
  std::array<std::size_t, kSmallClasses> small_counts_ = {};  ///< In use and cached.
  std::multimap<std::size_t, Block*> large_;
};

}  // namespace heddle::runtime

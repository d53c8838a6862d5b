#include "runtime/memory_pool.hpp"

#include <algorithm>
#include <bit>

namespace heddle::runtime {
namespace {

using backend::kAlignment;

constexpr std::size_t kLargestSmall = 1 << 20;
/// How many cached blocks a request looks at before it takes new memory.
constexpr std::size_t kMostCandidates = 16;

/// Small sizes have four classes to each doubling.
constexpr std::size_t small_step(std::size_t bytes) { return std::max(kAlignment, std::bit_floor(bytes - 1) / 4); }

constexpr std::size_t block_size(std::size_t bytes) {
  constexpr std::size_t kLargeStep = 4096;
  return detail::round_up(bytes, bytes > kLargestSmall ? kLargeStep : small_step(bytes));
}

constexpr std::size_t small_class(std::size_t block_bytes) {
  const int shift = std::countr_zero(small_step(block_bytes));
  return 4 * (shift - std::countr_zero(kAlignment)) + (block_bytes >> shift) - 1;
}

}  // namespace

bool Block::precedes(const backend::Queue* later) const {
  return writer.precedes(later) && std::ranges::all_of(readers, [&](const Use& use) { return use.precedes(later); });
}

MemoryPool::MemoryPool(Server& server, backend::Backend& backend, MemoryKind kind)
    : server_(server),
      backend_(backend),
      kind_(kind),
      is_exact_(backend.watches_allocations()),
      cache_allowance_(is_exact_ ? 0 : std::min<std::uint64_t>(backend.properties().memory_bytes / 8, 1 << 30)),
      trim_above_(cache_allowance_) {
  static_assert(small_class(kLargestSmall) + 1 == kSmallClasses);
}

bool MemoryPool::has_memory_in(const MemoryRange& range) const {
  const auto first = segments_.lower_bound(range.start);
  return first != segments_.end() && first->first < range.start + range.bytes;
}

bool MemoryPool::holds(const void* pointer) const {
  const auto next = segments_.upper_bound(pointer);
  if (next == segments_.begin()) return false;
  const Segment& segment = std::prev(next)->second;
  return pointer < segment.memory->data() + segment.bytes;
}

LaunchResult<Block*> MemoryPool::allocate(std::size_t bytes, const backend::Queue* queue) {
  if (!is_exact_) bytes = block_size(bytes);
  Block* block = is_exact_ ? nullptr : take_cached(bytes, queue);
  if (!block) {
    const LaunchResult<bool> grown = grow(bytes);
    if (!grown) return grown.error();
    if (!*grown) return nullptr;
    block = take_cached(bytes, queue);
    if (!block) throw std::bad_alloc();  // The host had no room to list it.
  }
  ++statistics_.allocations;
  statistics_.cached -= block->bytes;
  statistics_.in_use += block->bytes;
  statistics_.peak_in_use = std::max(statistics_.peak_in_use, statistics_.in_use);
  return block;
}

bool MemoryPool::is_small(std::size_t bytes) const { return !is_exact_ && bytes <= kLargestSmall; }

// The newest block is the warmest, and the oldest the most likely to be out of use.
Block* MemoryPool::take_cached(std::size_t bytes, const backend::Queue* queue) {
  if (is_small(bytes)) {
    std::deque<Block*>& blocks = small_[small_class(bytes)];
    if (!blocks.empty() && blocks.back()->precedes(queue)) {
      Block* newest = blocks.back();
      blocks.pop_back();
      return newest;
    }
    for (std::size_t i = std::min(kMostCandidates, blocks.size()); i > 0; --i) {
      Block* oldest = blocks.front();
      const bool is_usable = oldest->precedes(queue);
      if (!is_usable) blocks.push_back(oldest);
      blocks.pop_front();
      if (is_usable) return oldest;
    }
    return nullptr;
  }
  const auto first = large_.lower_bound(bytes), last = large_.upper_bound(bytes + bytes / 8);
  if (first == last) return nullptr;
  if (const auto newest = std::prev(large_.upper_bound(first->first)); newest->second->precedes(queue))
    return large_.extract(newest).mapped();
  std::size_t looked_at = 0;
  for (auto entry = first; entry != last && looked_at < kMostCandidates; ++entry, ++looked_at)
    if (entry->second->precedes(queue)) return large_.extract(entry).mapped();
  return nullptr;
}

// Slabs grow with the use of their class: large ones get huge pages, whose first touch is many times as fast.
std::size_t MemoryPool::blocks_for_slab(std::size_t block_bytes, std::uint64_t room) const {
  constexpr std::size_t kMostInFirstSlab = 256, kLargestFirstSlab = 2 << 20, kLargestSlab = 8 << 20;
  const std::size_t first = std::min(kMostInFirstSlab, kLargestFirstSlab / block_bytes);
  const std::size_t wanted = std::clamp(small_counts_[small_class(block_bytes)] / 2, first, kLargestSlab / block_bytes);
  // Near the limit a slab takes no more than a share of what is left, so that other sizes still fit.
  return std::clamp<std::size_t>(room / 16 / block_bytes, 1, wanted);
}

LaunchResult<bool> MemoryPool::grow(std::size_t bytes) {
  constexpr std::size_t kAliasingSize = 16 << 10;
  const std::uint64_t room = statistics_.limit - std::min(statistics_.limit, statistics_.in_use + statistics_.cached);
  if (bytes > room) return false;
  std::size_t count = is_small(bytes) ? blocks_for_slab(bytes, room) : 1;
  // Arrays that are used together should not be a power of two apart, or they share cache sets.
  const std::size_t stride = bytes >= kAliasingSize ? bytes + 3 * kAlignment : bytes;

  const auto span_of = [&](std::size_t blocks) { return (blocks - 1) * stride + bytes; };
  auto memory = backend_.allocate(span_of(count), kind_);
  // The device may still have room for the one block that is needed.
  if (memory && !*memory && std::exchange(count, 1) > 1) memory = backend_.allocate(bytes, kind_);
  if (!memory) return memory.error();
  if (!*memory) return false;
  // With room here for every block, nothing after the segment is listed can fail, and nor can freeing.
  spare_blocks_.reserve(std::bit_ceil(blocks_.size() + count));
  while (spare_blocks_.size() < count) spare_blocks_.push_back(&blocks_.emplace_back(*this));
  std::byte* const start = (*memory)->data();
  Segment& segment = segments_.emplace(start, Segment{std::move(*memory), count, span_of(count)}).first->second;
  if (is_small(bytes)) small_counts_[small_class(bytes)] += count;
  ++statistics_.device_allocations;
  for (std::size_t i = count; i-- > 0;) {
    Block& block = *spare_blocks_.back();
    spare_blocks_.pop_back();
    block.data = start + i * stride;
    block.bytes = bytes;
    block.segment = &segment;
    cache(block);
  }
  return true;
}

void MemoryPool::cache(Block& block) try {
  if (is_small(block.bytes)) {
    small_[small_class(block.bytes)].push_back(&block);
  } else {
    large_.emplace(block.bytes, &block);
  }
  statistics_.cached += block.bytes;
} catch (const std::bad_alloc&) {
  // One that work still uses can be neither listed nor given back, and is lost.
  if (block.precedes(nullptr)) discard(block);
}

void MemoryPool::release(Block& block) {
  ++block.generation;
  statistics_.in_use -= block.bytes;
  if (block.segment->before_reset || block.segment->is_shared) return discard(block);
  cache(block);
  if (statistics_.cached <= trim_above_) return;
  trim();
  trim_due_ = statistics_.cached > cache_allowance_;
}

void MemoryPool::withdraw(Segment& segment) {
  segment.is_shared = true;
  for (std::deque<Block*>& blocks : small_)
    std::erase_if(blocks, [&](Block* block) { return block->segment == &segment && give_back(*block); });
}

/// Always true, for erasing the block from its list.
bool MemoryPool::give_back(Block& cached) {
  statistics_.cached -= cached.bytes;
  discard(cached);
  return true;
}

/// The segment goes with its last block.
void MemoryPool::discard(Block& block) {
  block.writer = {};
  block.readers.clear();
  spare_blocks_.push_back(&block);
  if (is_small(block.bytes)) --small_counts_[small_class(block.bytes)];
  if (--block.segment->blocks == 0) segments_.erase(block.segment->memory->data());
}

bool MemoryPool::trim() {
  const std::uint64_t before = statistics_.cached;
  std::erase_if(large_, [&](const auto& entry) { return entry.second->precedes(nullptr) && give_back(*entry.second); });
  for (std::deque<Block*>& blocks : small_) {
    for (const Block* block : blocks) block->segment->reclaimable = 0;
    for (const Block* block : blocks) block->segment->reclaimable += block->precedes(nullptr);
    std::erase_if(blocks, [&](Block* block) {
      Segment& segment = *block->segment;
      if (segment.reclaimable != segment.blocks && !segment.before_reset) return false;
      --segment.reclaimable;
      return give_back(*block);
    });
  }
  // What could not be given back must not make every later free try again.
  trim_above_ = statistics_.cached + cache_allowance_;
  return statistics_.cached < before;
}

void MemoryPool::trim_if_due() {
  if (!trim_due_) return;
  const bool was_in_use = !pending_uses().empty();
  trim();
  trim_due_ = was_in_use && statistics_.cached > cache_allowance_;
}

std::vector<Use> MemoryPool::pending_uses() const {
  std::vector<Use> uses;
  const auto add = [&](const Block& block) {
    if (!block.writer.ended()) uses.push_back(block.writer);
    std::ranges::copy_if(block.readers, std::back_inserter(uses), [](const Use& use) { return !use.ended(); });
  };
  for (const auto& [bytes, block] : large_) add(*block);
  for (const std::deque<Block*>& blocks : small_)
    for (const Block* block : blocks) add(*block);
  return uses;
}

void MemoryPool::set_limit(std::uint64_t bytes) {
  statistics_.limit = bytes;
  if (statistics_.in_use + statistics_.cached > bytes) trim();
}

void MemoryPool::reset() {
  for (auto& [start, segment] : segments_) segment.before_reset = true;
  trim();
}

}  // namespace heddle::runtime

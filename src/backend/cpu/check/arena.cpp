#include "backend/cpu/check/arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "core/backend.hpp"
#include "core/fork.hpp"
#include "heddle/launch_config.hpp"

namespace heddle::cpu {
namespace {

constexpr std::size_t kPage = std::size_t{1} << abi::kArenaPageBits;
/// On both sides of an allocation, so that a small overrun harms nothing and is blamed on the right one.
constexpr std::size_t kMargin = 4 * backend::kAlignment;
constexpr std::size_t kExtentsBytes = (abi::kArenaBytes / kPage + 1) * sizeof(abi::Extent);

std::byte* arena_start() { return reinterpret_cast<std::byte*>(abi::kArenaStart); }
std::size_t footprint(std::size_t bytes) { return detail::round_up(bytes + 2 * kMargin, kPage); }

void describe_pages(std::byte* start, std::size_t bytes, std::size_t size) {
  auto* extents = reinterpret_cast<abi::Extent*>(abi::kExtentsStart);
  std::fill_n(extents + (start - arena_start()) / kPage, footprint(bytes) / kPage,
              abi::Extent{reinterpret_cast<std::uintptr_t>(start), size});
}

std::span<std::byte> pages_of(std::span<std::byte> memory) {
  const std::size_t before = (memory.data() - arena_start()) % kPage;
  return {memory.data() - before, detail::round_up(before + memory.size(), kPage)};
}

bool holds(std::span<const std::byte> memory, const std::byte* address) {
  return address >= memory.data() && address < memory.data() + memory.size();
}

void protect(std::span<std::byte> pages, bool is_open) {
  mprotect(pages.data(), pages.size(), is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

}  // namespace

std::unique_ptr<Arena> Arena::create(bool tracks_writes) {
  const std::size_t bytes = abi::kExtentsStart + kExtentsBytes - abi::kArenaStart;
  if (mmap(arena_start(), bytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) != arena_start())
    return nullptr;
  // Huge pages also make opening and closing quick.
  madvise(arena_start(), abi::kExtentsStart - abi::kArenaStart, MADV_HUGEPAGE);
  madvise(arena_start(), bytes, MADV_DONTDUMP);
  return std::unique_ptr<Arena>(new Arena(tracks_writes));
}

Arena::Arena(bool tracks_writes) : tracks_writes_(tracks_writes) {
  hold_across_fork(mutex_);
  set_access(false);
}

std::byte* Arena::find_room(std::size_t bytes, bool for_device) {
  std::size_t& used = used_[for_device ? 0 : 1];
  for (int laps = 0; laps < 2;) {
    if (bytes > kHalf - used) {
      used = 0;
      ++laps;
      continue;
    }
    std::byte* const first = arena_start() + (for_device ? 0 : kHalf) + used;
    const auto begin = allocations_.lower_bound(first), end = allocations_.lower_bound(first + bytes);
    const auto live = std::find_if(begin, end, [](const auto& entry) { return !entry.second.freed; });
    if (live == end) {
      allocations_.erase(begin, end);
      used += bytes;
      return first;
    }
    used += live->first + footprint(live->second.bytes) - first;
  }
  return nullptr;
}

std::byte* Arena::allocate(std::size_t bytes, MemoryKind kind, CallSite site) {
  std::unique_lock lock(mutex_);
  std::byte* const pages = find_room(footprint(bytes), kind == MemoryKind::Device);
  if (!pages) return nullptr;
  std::byte* const start = pages + kMargin;
  allocations_.emplace(pages, Allocation{start, bytes, kind, &*sites_.insert(std::move(site)).first});
  describe_pages(start, bytes, bytes);
  lock.unlock();
  if (tracks_writes_ && kind == MemoryKind::Device) {
    open();
    std::memset(start, abi::kFreshByte, bytes);
    close();
  }
  return start;
}

void Arena::release(std::byte* start, CallSite site) {
  const std::lock_guard lock(mutex_);
  std::byte* const pages = start - kMargin;
  Allocation& allocation = allocations_.at(pages);
  allocation.freed = &*sites_.insert(std::move(site)).first;
  describe_pages(start, allocation.bytes, 0);
  stop_guarding([&](const Incoming& copy) { return allocation.holds(copy.memory.data(), 1); });
  for (std::byte* memory : {pages, pages + abi::kWrittenDistance})
    madvise(memory, footprint(allocation.bytes), MADV_DONTNEED);
}

std::optional<Arena::Allocation> Arena::around(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return std::nullopt;
  const auto& [pages, allocation] = *std::prev(after);
  return address < pages + footprint(allocation.bytes) ? std::optional(allocation) : std::nullopt;
}

void Arena::let_stay(std::byte* start) {
  const std::lock_guard lock(mutex_);
  allocations_.at(start - kMargin).may_stay = true;
}

std::vector<Arena::Allocation> Arena::leaked() {
  const std::lock_guard lock(mutex_);
  std::vector<Allocation> found;
  for (const auto& [pages, allocation] : allocations_) {
    if (!allocation.freed && !allocation.may_stay) found.push_back(allocation);
  }
  return found;
}

void Arena::set_access(bool is_open) {
  protect({arena_start(), kHalf}, is_open);
  for (const Incoming& copy : incoming_) protect(pages_of(copy.memory), is_open);
}

void Arena::open() {
  const std::lock_guard lock(mutex_);
  if (users_++ == 0) set_access(true);
}

void Arena::close() {
  const std::lock_guard lock(mutex_);
  if (--users_ == 0) set_access(false);
}

void Arena::expect(std::span<std::byte> memory, const void* queue, std::uint64_t position, CallSite site) {
  // Each one costs two system calls for each command.
  constexpr std::size_t kMostGuarded = 64;
  const std::lock_guard lock(mutex_);
  if (incoming_.size() < kMostGuarded)
    incoming_.push_back({memory, queue, position, &*sites_.insert(std::move(site)).first});
}

template <class Predicate>
void Arena::stop_guarding(Predicate has_arrived) {
  std::erase_if(incoming_, [&](const Incoming& copy) {
    if (!has_arrived(copy)) return false;
    protect(pages_of(copy.memory), true);
    return true;
  });
}

void Arena::arrived(const void* queue, std::uint64_t position) {
  const std::lock_guard lock(mutex_);
  stop_guarding([&](const Incoming& copy) { return copy.queue == queue && copy.position <= position; });
}

std::optional<Arena::Incoming> Arena::admit(const std::byte* address) {
  const std::lock_guard lock(mutex_);
  std::optional<Incoming> found;
  stop_guarding([&](const Incoming& copy) {
    if (holds(copy.memory, address)) found = copy;
    return holds(pages_of(copy.memory), address);
  });
  return found;
}

void Arena::note_written(std::byte* to, const std::byte* from, std::size_t bytes) const {
  if (!tracks_writes_ || !is_device_memory(to)) return;
  if (is_device_memory(from)) {
    std::memmove(to + abi::kWrittenDistance, from + abi::kWrittenDistance, bytes);
  } else {
    std::memset(to + abi::kWrittenDistance, UINT8_MAX, bytes);
  }
}

// Libraries and unchecked kernels write without saying so, and some of their bytes equal the fresh one. So the bytes
// around must look fresh as well.
bool Arena::is_unwritten(const std::byte* address, std::size_t bytes) const {
  constexpr std::size_t kAround = 8;
  const auto is_noted = [](const std::byte& byte) { return (&byte)[abi::kWrittenDistance] != std::byte{0}; };
  const abi::Extent& extent =
      reinterpret_cast<const abi::Extent*>(abi::kExtentsStart)[(address - arena_start()) / kPage];
  const std::byte* first = address - (address - arena_start()) % kAround;
  const std::byte* end = std::min(first + kAround, reinterpret_cast<const std::byte*>(extent.start + extent.size));
  return tracks_writes_ && std::none_of(address, address + bytes, is_noted) &&
         std::all_of(first, end,
                     [&](const std::byte& byte) { return byte == std::byte{abi::kFreshByte} || is_noted(byte); });
}

}  // namespace heddle::cpu

#include "cuda/allocations.hpp"

#include <algorithm>

namespace heddle::cuda {

cudaMemoryType Range::type() const {
  if (origin == Origin::Managed || origin == Origin::ManagedVariable) return cudaMemoryTypeManaged;
  return origin == Origin::Pinned || origin == Origin::Registered ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
}

void Allocations::add(const Range& range, Buffer<std::byte> buffer) {
  if (range.origin == Range::Origin::Managed) hints.forget({range.start, range.bytes});
  if (range.bytes != 0) ranges_.try_emplace(range.start, range, std::move(buffer));
}

std::optional<Range> Allocations::containing(const void* pointer) const {
  const auto after = ranges_.upper_bound(pointer);
  if (after == ranges_.begin()) return std::nullopt;
  const Range& range = std::prev(after)->second.first;
  return pointer < range.start + range.bytes ? std::optional(range) : std::nullopt;
}

bool Allocations::overlaps(const void* start, std::size_t bytes) const {
  const auto after = ranges_.upper_bound(start);
  return containing(start) || (after != ranges_.end() && after->first < static_cast<const std::byte*>(start) + bytes);
}

std::optional<View<std::byte>> Allocations::device_buffer_at(const void* start) const {
  const auto found = ranges_.find(start);
  if (found == ranges_.end()) return std::nullopt;
  const auto& [range, buffer] = found->second;
  return range.origin == Range::Origin::Device && !buffer.empty() ? std::optional<View<std::byte>>(buffer)
                                                                  : std::nullopt;
}

void Allocations::mark_shared(const void* start) {
  if (const auto found = ranges_.find(start); found != ranges_.end()) found->second.first.is_shared = true;
}

std::optional<std::pair<Range, Buffer<std::byte>>> Allocations::take(const void* pointer,
                                                                     std::initializer_list<Range::Origin> origins) {
  const auto found = ranges_.find(pointer);
  if (found == ranges_.end() || std::ranges::count(origins, found->second.first.origin) == 0) return std::nullopt;
  return std::move(ranges_.extract(found).mapped());
}

Allocations::Entry Allocations::take_spare(const void* pointer, int device) {
  const auto found = ranges_.find(pointer);
  if (found == ranges_.end()) return {};
  const Range& range = found->second.first;
  return range.may_be_spare && !range.is_shared && range.device == device ? ranges_.extract(found) : Entry();
}

void Allocations::remove_all_of(int device) {
  std::erase_if(ranges_, [device](const auto& entry) { return entry.second.first.device == device; });
}

}  // namespace heddle::cuda

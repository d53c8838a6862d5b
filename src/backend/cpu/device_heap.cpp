#include "backend/cpu/device_heap.hpp"

#include "backend/cpu/check/checker.hpp"
#include "heddle/launch_config.hpp"

namespace heddle::cpu {
namespace {

CallSite place_of(const abi::Site* site) {
  return CallSite::at(site ? SourceLine{site->file, site->line} : SourceLine());
}

}  // namespace

DeviceHeap::~DeviceHeap() {
  for (const auto& [checked, own] : checked_)
    checker()->arena().release(static_cast<std::byte*>(checked), CallSite::here());
}

void* DeviceHeap::allocate(std::size_t bytes, const abi::Site* site) {
  void* const own = take(bytes);
  if (!own || !checker()) return own;
  void* const checked = checker()->arena().allocate(bytes, MemoryKind::Device, place_of(site));
  if (!checked) {
    give_back(own);
    return nullptr;
  }
  const std::lock_guard lock(mutex_);
  checked_.emplace(checked, own);
  return checked;
}

bool DeviceHeap::release(void* memory, const abi::Site* site) {
  if (!checker() || !memory) return give_back(memory);
  std::unique_lock lock(mutex_);
  const auto entry = checked_.extract(memory);
  lock.unlock();
  if (!entry) return false;
  checker()->arena().release(static_cast<std::byte*>(memory), place_of(site));
  return give_back(entry.mapped());
}

void* DeviceHeap::take(std::size_t bytes) {
  if (bytes > capacity_) return nullptr;
  bytes = detail::round_up(std::max<std::size_t>(bytes, 1), kUnit);
  const std::lock_guard lock(mutex_);
  if (!memory_ && !map_memory()) return nullptr;
  if (bytes <= kMostSmallUnits * kUnit) return take_small(bytes / kUnit);
  std::byte* const start = cut(bytes, 1).data();
  if (start) live_large_.emplace(start, bytes);
  return start;
}

bool DeviceHeap::map_memory() {
  if (!live_small_.reserve(capacity_ / kUnit + 1) ||
      !memory_.reserve(capacity_, Mapping::Pages::Small, Mapping::Use::DeviceData))
    return false;
  add_gap(memory_.data(), capacity_);
  return true;
}

std::uint8_t& DeviceHeap::small_units_at(const std::byte* start) const {
  return reinterpret_cast<std::uint8_t*>(live_small_.data())[(start - memory_.data()) / kUnit];
}

std::byte* DeviceHeap::take_small(std::size_t units) {
  constexpr std::size_t kBatch = 32;
  std::vector<std::byte*>& spare = spare_[units];
  if (spare.empty()) {
    const std::span<std::byte> batch = cut(units * kUnit, kBatch);
    if (batch.empty()) return nullptr;
    for (std::size_t end = batch.size(); end != 0; end -= units * kUnit) spare.push_back(&batch[end - units * kUnit]);
  }
  std::byte* const start = spare.back();
  spare.pop_back();
  small_units_at(start) = static_cast<std::uint8_t>(units);
  return start;
}

std::span<std::byte> DeviceHeap::cut(std::size_t bytes, std::size_t most) {
  auto best = gaps_by_size_.lower_bound({bytes, nullptr});
  if (best == gaps_by_size_.end()) {
    for (std::size_t units = 1; units < spare_.size(); ++units) {
      for (std::byte* start : spare_[units]) join(start, units * kUnit);
      spare_[units].clear();
    }
    best = gaps_by_size_.lower_bound({bytes, nullptr});
    if (best == gaps_by_size_.end()) return {};
  }
  const auto [room, start] = *best;
  const std::size_t taken = std::min(most, room / bytes) * bytes;
  remove_gap(gaps_.find(start));
  if (room > taken) add_gap(start + taken, room - taken);
  return {start, taken};
}

bool DeviceHeap::give_back(void* memory) {
  if (!memory) return true;
  auto* const start = static_cast<std::byte*>(memory);
  const std::lock_guard lock(mutex_);
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(memory_.data());
  if (!memory_ || offset >= capacity_ || offset % kUnit != 0) return false;
  if (const std::size_t units = std::exchange(small_units_at(start), 0)) {
    spare_[units].push_back(start);
    return true;
  }
  const auto large = live_large_.extract(memory);
  if (large) join(start, large.mapped());
  return !large.empty();
}

void DeviceHeap::join(std::byte* start, std::size_t bytes) {
  std::byte* end = start + bytes;
  if (const auto after = gaps_.find(end); after != gaps_.end()) {
    end += after->second;
    remove_gap(after);
  }
  if (auto before = gaps_.lower_bound(start); before != gaps_.begin()) {
    if (--before; before->first + before->second == start) {
      start = before->first;
      remove_gap(before);
    }
  }
  add_gap(start, end - start);
}

bool DeviceHeap::was_used() {
  const std::lock_guard lock(mutex_);
  return static_cast<bool>(memory_);
}

void DeviceHeap::add_gap(std::byte* start, std::size_t bytes) {
  gaps_.emplace(start, bytes);
  gaps_by_size_.emplace(bytes, start);
}

void DeviceHeap::remove_gap(Gap gap) {
  gaps_by_size_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

}  // namespace heddle::cpu

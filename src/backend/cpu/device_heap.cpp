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
  constexpr std::size_t kAlignment = 16;
  if (bytes > capacity_) return nullptr;
  bytes = detail::round_up(std::max<std::size_t>(bytes, 1), kAlignment);

  const std::lock_guard lock(mutex_);
  if (!memory_ && memory_.reserve(capacity_, Mapping::Pages::Small, Mapping::Use::DeviceData))
    add_gap(memory_.data(), capacity_);
  const auto best = gaps_by_size_.lower_bound({bytes, nullptr});
  if (best == gaps_by_size_.end()) return nullptr;
  const auto [room, start] = *best;
  remove_gap(gaps_.find(start));
  if (room > bytes) add_gap(start + bytes, room - bytes);
  live_.emplace(start, bytes);
  return start;
}

bool DeviceHeap::give_back(void* memory) {
  if (!memory) return true;
  const std::lock_guard lock(mutex_);
  const auto allocation = live_.extract(memory);
  if (!allocation) return false;
  auto* start = static_cast<std::byte*>(memory);
  std::byte* end = start + allocation.mapped();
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
  return true;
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

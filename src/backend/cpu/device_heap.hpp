#pragma once

#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "backend/cpu/mapping.hpp"

namespace heddle::cpu {

/// malloc and free for kernels: best fit, with the bookkeeping out of a kernel's reach.
class DeviceHeap {
 public:
  explicit DeviceHeap(std::size_t capacity) : capacity_(capacity) {}

  /// Null when there is no room.
  void* allocate(std::size_t bytes);
  /// False if `memory` is neither null nor a live allocation.
  bool release(void* memory);
  bool was_used();

 private:
  using Gap = std::map<std::byte*, std::size_t>::iterator;
  void add_gap(std::byte* start, std::size_t bytes);
  void remove_gap(Gap gap);

  const std::size_t capacity_;
  std::mutex mutex_;
  Mapping memory_;
  std::map<std::byte*, std::size_t> gaps_;
  std::set<std::pair<std::size_t, std::byte*>> gaps_by_size_;
  std::unordered_map<void*, std::size_t> live_;
};

}  // namespace heddle::cpu

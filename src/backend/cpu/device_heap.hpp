#pragma once

#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "backend/cpu/mapping.hpp"
#include "core/check_abi.hpp"

namespace heddle::cpu {

/// malloc and free for kernels: best fit, with the bookkeeping out of a kernel's reach.
class DeviceHeap {
 public:
  explicit DeviceHeap(std::size_t capacity) : capacity_(capacity) {}
  ~DeviceHeap();

  /// Null when there is no room.
  void* allocate(std::size_t bytes, const abi::Site* site = nullptr);
  /// False if `memory` is neither null nor a live allocation.
  bool release(void* memory, const abi::Site* site = nullptr);
  bool was_used();

 private:
  using Gap = std::map<std::byte*, std::size_t>::iterator;
  void* take(std::size_t bytes);
  bool give_back(void* memory);
  void add_gap(std::byte* start, std::size_t bytes);
  void remove_gap(Gap gap);

  const std::size_t capacity_;
  std::mutex mutex_;
  Mapping memory_;
  std::map<std::byte*, std::size_t> gaps_;
  std::set<std::pair<std::size_t, std::byte*>> gaps_by_size_;
  std::unordered_map<void*, std::size_t> live_;
  /// With a checker, kernels get memory from its arena, and the heap only keeps count.
  std::map<void*, void*> checked_;
};

}  // namespace heddle::cpu

#pragma once

#include <array>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "backend/cpu/mapping.hpp"
#include "core/check_abi.hpp"

namespace heddle::cpu {

/// malloc and free for kernels: best fit, with the bookkeeping out of a kernel's reach. Small pieces are cut in batches
/// and kept by size when they are freed, and join their neighbours only when the heap runs out.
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
  static constexpr std::size_t kUnit = 16, kMostSmallUnits = 64;

  void* take(std::size_t bytes);
  bool give_back(void* memory);
  // These need the lock.
  bool map_memory();
  std::byte* take_small(std::size_t units);
  /// Up to `most` times `bytes`, and at least once or else nothing.
  std::span<std::byte> cut(std::size_t bytes, std::size_t most);
  void join(std::byte* start, std::size_t bytes);
  std::uint8_t& small_units_at(const std::byte* start) const;
  void add_gap(std::byte* start, std::size_t bytes);
  void remove_gap(Gap gap);

  const std::size_t capacity_;
  std::mutex mutex_;
  Mapping memory_;
  std::map<std::byte*, std::size_t> gaps_;
  std::set<std::pair<std::size_t, std::byte*>> gaps_by_size_;
  std::array<std::vector<std::byte*>, kMostSmallUnits + 1> spare_;  ///< By their units.
  Mapping live_small_;  ///< For each unit, the units of the small allocation that starts there, or 0.
  std::unordered_map<void*, std::size_t> live_large_;
  /// With a checker, kernels get memory from its arena, and the heap only keeps count.
  std::map<void*, void*> checked_;
};

}  // namespace heddle::cpu

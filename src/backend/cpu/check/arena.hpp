#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>

#include "backend/cpu/check/call_site.hpp"
#include "core/check_abi.hpp"
#include "heddle/properties.hpp"

namespace heddle::cpu {

/// The memory of a checked program, laid out as core/check_abi.hpp says. Any thread may call it.
///
/// An address is not used again until all the others have been, so a stale pointer is still known for what it was.
/// Device memory, and host memory that a copy is bringing, can be touched only while the arena is open.
class Arena {
 public:
  /// Never changed or destroyed, so that a finding can be keyed by its address.
  using SitePointer = const CallSite*;

  struct Allocation {
    std::byte* start;
    std::size_t bytes;
    MemoryKind kind;
    SitePointer allocated, freed = nullptr;
    bool may_stay = false;  ///< It is no leak at exit.

    bool holds(const std::byte* address, std::size_t count) const {
      return address >= start && count <= bytes && static_cast<std::size_t>(address - start) <= bytes - count;
    }
  };
  /// The destination of a copy, which the host must not touch until it knows that `queue` has reached `position`.
  struct Incoming {
    std::span<std::byte> memory;
    const void* queue;
    std::uint64_t position;
    SitePointer copied;
  };

  /// Null if the addresses are taken.
  static std::unique_ptr<Arena> create(bool tracks_writes);

  static bool contains(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) - abi::kArenaStart < abi::kArenaBytes;
  }
  static bool is_device_memory(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) - abi::kArenaStart < kHalf;
  }

  /// Null if there is no room.
  std::byte* allocate(std::size_t bytes, MemoryKind kind, CallSite site);
  void release(std::byte* start, CallSite site);
  /// The allocation, live or freed, in whose pages `address` lies.
  std::optional<Allocation> around(const void* address);
  void let_stay(std::byte* start);
  std::vector<Allocation> leaked();

  /// These nest.
  void open();
  void close();

  void expect(std::span<std::byte> memory, const void* queue, std::uint64_t position, CallSite site);
  void arrived(const void* queue, std::uint64_t position);
  /// Stops guarding the page of `address`. Returns the copy that is bringing that very byte, if there is one.
  std::optional<Incoming> admit(const std::byte* address);

  /// After a copy or a fill. `from` is null for a fill.
  void note_written(std::byte* to, const std::byte* from, std::size_t bytes) const;
  /// For bytes of device memory that hold abi::kFreshByte.
  bool is_unwritten(const std::byte* address, std::size_t bytes) const;

 private:
  /// Device memory has the first half, and what the host may use the second.
  static constexpr std::size_t kHalf = abi::kArenaBytes / 2;

  explicit Arena(bool tracks_writes);

  std::byte* find_room(std::size_t bytes, bool for_device);
  void set_access(bool is_open);
  /// Needs the lock.
  template <class Predicate>
  void stop_guarding(Predicate has_arrived);

  const bool tracks_writes_;
  std::mutex mutex_;
  /// By their first page.
  std::map<std::byte*, Allocation, std::less<>> allocations_;
  std::set<CallSite> sites_;
  std::size_t used_[2] = {};
  unsigned users_ = 0;
  std::vector<Incoming> incoming_;
};

}  // namespace heddle::cpu

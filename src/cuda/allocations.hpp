#pragma once

#include <map>
#include <memory>

#include "cuda/hints.hpp"
#include "cuda/status.hpp"
#include "heddle/buffer.hpp"
#include "heddle/properties.hpp"

namespace heddle::cuda {

/// A range of memory that the runtime knows of.
struct Range {
  enum class Origin { Device, Managed, Pinned, Registered, Variable, ManagedVariable, Graph, Opened };

  std::byte* start;
  std::size_t bytes;
  Origin origin;
  int device;
  unsigned flags = 0;
  /// What lasts as long as it does: a registration, a mapping, or its part of a pool's accounts.
  std::shared_ptr<const void> held = nullptr;
  const CUmemPoolHandle_st* pool = nullptr;  ///< It may be gone.
  bool may_be_spare = false;                 ///< See Spare.
  bool is_shared = false;                    ///< With another process.

  cudaMemoryType type() const;
  std::size_t bytes_from(const void* pointer) const { return start + bytes - static_cast<const std::byte*>(pointer); }
};

inline Range::Origin origin_of(MemoryKind kind) {
  if (kind == MemoryKind::Device) return Range::Origin::Device;
  return kind == MemoryKind::Managed ? Range::Origin::Managed : Range::Origin::Pinned;
}

/// Finds memory by its address, as the C interface must.
class Allocations {
  using Ranges = std::map<const void*, std::pair<Range, Buffer<std::byte>>>;

 public:
  using Entry = Ranges::node_type;

  void add(const Range& range, Buffer<std::byte> buffer = {});
  std::optional<Range> containing(const void* pointer) const;
  bool overlaps(const void* start, std::size_t bytes) const;
  /// The allocation of device memory that starts there, if this process made one.
  std::optional<View<std::byte>> device_buffer_at(const void* start) const;
  void mark_shared(const void* start);
  /// Takes out the range that starts at `pointer`, if it has one of `origins`.
  std::optional<std::pair<Range, Buffer<std::byte>>> take(const void* pointer,
                                                          std::initializer_list<Range::Origin> origins);
  /// The same for one that may be a spare. The result is empty for any other.
  Entry take_spare(const void* pointer, int device);
  void put_back(Entry entry) { ranges_.insert(std::move(entry)); }
  void remove_all_of(int device);

  Hints hints;

 private:
  Ranges ranges_;
};

}  // namespace heddle::cuda

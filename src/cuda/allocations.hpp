#pragma once

#include <map>
#include <memory>

#include "cuda/status.hpp"
#include "heddle/buffer.hpp"

namespace heddle::cuda {

/// A range of memory that the runtime knows of.
struct Range {
  enum class Origin { Device, Managed, Pinned, Registered, Variable };

  std::byte* start;
  std::size_t bytes;
  Origin origin;
  int device;
  unsigned flags = 0;
  std::shared_ptr<const void> pin = nullptr;  ///< Of registered memory.

  cudaMemoryType type() const;
  std::size_t bytes_from(const void* pointer) const { return start + bytes - static_cast<const std::byte*>(pointer); }
};

/// Finds memory by its address, as the C interface must.
class Allocations {
 public:
  void add(const Range& range, Buffer<std::byte> buffer = {});
  std::optional<Range> containing(const void* pointer) const;
  bool overlaps(const void* start, std::size_t bytes) const;
  /// Takes out the range that starts at `pointer`, if it has one of `origins`.
  std::optional<std::pair<Range, Buffer<std::byte>>> take(const void* pointer,
                                                          std::initializer_list<Range::Origin> origins);
  void remove_all_of(int device);

 private:
  std::map<const void*, std::pair<Range, Buffer<std::byte>>> ranges_;
};

}  // namespace heddle::cuda

// Copies and fills in the driver's terms.
#pragma once

#include "backend/nvidia/context.hpp"

namespace heddle::nvidia {

/// Whether `extent` of `array` is one unbroken range.
bool is_packed(const backend::Pitched& array, const Extent& extent);

/// A copy, and the kinds of memory that it is between.
struct Transfer {
  static LaunchResult<Transfer> of(Context& context, const backend::Copy& copy);

  bool is_contiguous() const;
  /// Whether the driver may make the caller wait for the stream, as it does with most pageable memory.
  bool may_block() const;
  /// After a failure, no part of the copy is still running.
  LaunchResult<> submit(const OwnedStream& stream) const;

  backend::Copy copy;
  cu::MemoryType to, from;
};

/// The allocation that the driver has at `pointer`, whoever made it.
std::optional<MemoryRange> range_at(Context& context, const void* pointer);

/// After a failure, no part of the fill is still running.
LaunchResult<> submit_fill(const OwnedStream& stream, const backend::Fill& fill);

}  // namespace heddle::nvidia

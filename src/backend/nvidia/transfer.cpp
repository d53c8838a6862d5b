#include "backend/nvidia/transfer.hpp"

namespace heddle::nvidia {
namespace {

using backend::Pitched;
using cu::address_of;
using cu::MemoryType;

LaunchResult<MemoryType> type_of(Context& context, const void* pointer) {
  cu::PointerAttribute attribute = cu::PointerAttribute::MemoryType;
  MemoryType type = MemoryType::Pageable;
  void* answer = &type;
  HEDDLE_TRY(context.call(&Driver::cuPointerGetAttributes, 1, &attribute, &answer, address_of(pointer)));
  return type;
}

cu::Copy2d::Side slice_of(const Pitched& array, std::size_t z, MemoryType type) {
  std::byte* const start = array.data + z * array.slice;
  if (type == MemoryType::Pageable) return {0, 0, MemoryType::Host, start, 0, nullptr, array.row};
  return {0, 0, MemoryType::Unified, nullptr, address_of(start), nullptr, array.row};
}

Pitched row_of(const Pitched& array, std::size_t y, std::size_t z) {
  return {array.data + z * array.slice + y * array.row, array.row, array.slice};
}

LaunchResult<> submit_slices(const OwnedStream& stream, const Transfer& transfer) {
  const auto& [copy, to, from] = transfer;
  Context& context = stream.context();
  const auto copy_bytes = [&](std::size_t y, std::size_t z, std::size_t bytes) {
    return context.call(&Driver::cuMemcpyAsync, address_of(row_of(copy.to, y, z).data),
                        address_of(row_of(copy.from, y, z).data), bytes, stream.get());
  };
  if (transfer.is_contiguous()) return copy_bytes(0, 0, copy.extent.volume());
  for (std::size_t z = 0; z < copy.extent.z; ++z) {
    const cu::Copy2d slice{slice_of(copy.from, z, from), slice_of(copy.to, z, to), copy.extent.x, copy.extent.y};
    const cu::Status status = context.status(&Driver::cuMemcpy2DAsync, &slice, stream.get());
    if (status != cu::Status::InvalidValue) {
      HEDDLE_TRY(context.checked(&Driver::cuMemcpy2DAsync, status));
      continue;
    }
    // The driver may refuse a pitch that is very large, or that it did not choose.
    for (std::size_t y = 0; y < copy.extent.y; ++y) HEDDLE_TRY(copy_bytes(y, z, copy.extent.x));
  }
  return {};
}

LaunchResult<> submit_slices(const OwnedStream& stream, const backend::Fill& fill) {
  Context& context = stream.context();
  const auto& [to, extent, value] = fill;
  if (is_packed(to, extent)) {
    return context.call(&Driver::cuMemsetD8Async, address_of(to.data), value, extent.volume(), stream.get());
  }
  for (std::size_t z = 0; z < extent.z; ++z) {
    HEDDLE_TRY(context.call(&Driver::cuMemsetD2D8Async, address_of(row_of(to, 0, z).data), to.row, value, extent.x,
                            extent.y, stream.get()));
  }
  return {};
}

/// The caller may free its memory as soon as it hears of a failure, so the slices before that must have ended.
template <class Command>
LaunchResult<> submit_whole(const OwnedStream& stream, const Command& command) {
  LaunchResult<> submitted = submit_slices(stream, command);
  if (!submitted) std::ignore = stream.context().wait(stream.get());
  return submitted;
}

}  // namespace

bool is_packed(const Pitched& array, const Extent& extent) {
  return (extent.y == 1 || array.row == extent.x) && (extent.z == 1 || array.slice == extent.x * extent.y);
}

LaunchResult<Transfer> Transfer::of(Context& context, const backend::Copy& copy) {
  const LaunchResult<MemoryType> to = type_of(context, copy.to.data);
  if (!to) return to.error();
  const LaunchResult<MemoryType> from = type_of(context, copy.from.data);
  if (!from) return from.error();
  return Transfer{copy, *to, *from};
}

bool Transfer::is_contiguous() const { return is_packed(copy.to, copy.extent) && is_packed(copy.from, copy.extent); }

bool Transfer::may_block() const {
  // The driver carries this much to the device inside the command itself.
  constexpr std::size_t kMostImmediateBytes = 64 << 10;
  if (to == MemoryType::Device) {
    return from == MemoryType::Pageable && !(is_contiguous() && copy.extent.volume() <= kMostImmediateBytes);
  }
  return to == MemoryType::Pageable || from != MemoryType::Device;
}

LaunchResult<> Transfer::submit(const OwnedStream& stream) const { return submit_whole(stream, *this); }

LaunchResult<> submit_fill(const OwnedStream& stream, const backend::Fill& fill) { return submit_whole(stream, fill); }

std::optional<MemoryRange> range_at(Context& context, const void* pointer) {
  using Attribute = cu::PointerAttribute;
  Attribute questions[] = {Attribute::MemoryType, Attribute::IsManaged, Attribute::RangeStart, Attribute::RangeBytes};
  MemoryType type = MemoryType::Pageable;
  unsigned is_managed = 0;
  std::byte* start = nullptr;
  std::size_t bytes = 0;
  void* answers[] = {&type, &is_managed, static_cast<void*>(&start), &bytes};
  if (!context.call(&Driver::cuPointerGetAttributes, std::size(questions), questions, answers, address_of(pointer)) ||
      type == MemoryType::Pageable || pointer < start || pointer >= start + bytes) {
    return std::nullopt;
  }
  const MemoryKind unmanaged = type == MemoryType::Host ? MemoryKind::Pinned : MemoryKind::Device;
  return MemoryRange{start, bytes, is_managed ? MemoryKind::Managed : unmanaged};
}

}  // namespace heddle::nvidia

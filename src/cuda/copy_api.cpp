// Copies and fills, with CUDA's rules on which of them wait.
#include "cuda/context.hpp"

using namespace heddle;
using namespace heddle::cuda;

namespace {

/// The stream of an asynchronous call, or nothing for a synchronous one.
using Async = std::optional<cudaStream_t>;
constexpr Async kSynchronous = std::nullopt;

struct Array {
  const void* start;
  Strides strides = {};
};

struct Side {
  View<std::byte> view;  ///< From the pointer to the end of its allocation, or without end if that is unknown.
  cudaMemoryType type;
};

Side side_of(const void* pointer, bool on_device, const char* role) {
  require(pointer != nullptr, cudaErrorInvalidValue, "the {} is null", role);
  const std::optional<Range> range = LockedContext()->allocations.containing(pointer);
  require(range || !on_device, cudaErrorInvalidValue,
          "the {}, {}, is not device memory; check the order of the arguments, and that it has not been freed", role,
          pointer);
  auto* start = static_cast<std::byte*>(const_cast<void*>(pointer));
  return {View<std::byte>({start, range ? range->bytes_from(pointer) : PTRDIFF_MAX}),
          range ? range->type() : cudaMemoryTypeUnregistered};
}

void copy(Array to, Array from, Extent extent, cudaMemcpyKind kind, Async async) {
  require(static_cast<unsigned>(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection,
          "{} is not a cudaMemcpyKind", static_cast<int>(kind));
  const auto [stream, captured] = target(async.value_or(nullptr));
  if (extent.volume() == 0) return;
  const bool both = kind == cudaMemcpyDeviceToDevice;
  const Side destination = side_of(to.start, both || kind == cudaMemcpyHostToDevice, "destination");
  const Side source = side_of(from.start, both || kind == cudaMemcpyDeviceToHost, "source");

  // The program may use pageable memory as soon as the call returns.
  const bool wait = async ? !captured && destination.type == cudaMemoryTypeUnregistered
                          : destination.type != cudaMemoryTypeDevice || source.type != cudaMemoryTypeDevice;
  if (!wait && !captured && source.type == cudaMemoryTypeUnregistered)
    return stream.write(destination.view, to.strides, {source.view.data(), source.view.size()}, from.strides, extent)
        .value();
  stream.copy(destination.view, to.strides, source.view, from.strides, extent).value();
  if (wait) stream.synchronize().value();
}

void fill(Array to, Extent extent, int value, Async async) {
  const Stream stream = target(async.value_or(nullptr)).stream;
  if (extent.volume() == 0) return;
  const Side destination = side_of(to.start, true, "destination");
  stream.fill_bytes(destination.view, to.strides, extent, static_cast<std::uint8_t>(value)).value();
  if (!async && destination.type != cudaMemoryTypeDevice) stream.synchronize().value();
}

Array rows(const void* start, std::size_t pitch, std::size_t width) {
  require(pitch >= width, cudaErrorInvalidPitchValue, "a pitch of {} bytes is less than the width of {}", pitch, width);
  return {start, {pitch}};
}

Array slices(const cudaPitchedPtr& array, cudaPos at, cudaExtent extent) {
  const std::size_t slice = detail::bytes_of(array.pitch, array.ysize);
  const auto* start = static_cast<const std::byte*>(array.ptr);
  if (start) start += at.z * slice + at.y * array.pitch + at.x;
  return {start, {rows(start, array.pitch, at.x + extent.width).strides.row, slice}};
}

Extent extent_of(cudaExtent extent) { return {extent.width, extent.height, extent.depth}; }

void copy_3d(const cudaMemcpy3DParms& asked, Async async) {
  const cudaMemcpy3DParms p = without_arrays(asked);
  copy(slices(p.dstPtr, p.dstPos, p.extent), slices(p.srcPtr, p.srcPos, p.extent), extent_of(p.extent), p.kind, async);
}

void copy_peer(void* to, int to_device, const void* from, int from_device, std::size_t bytes, Async async) {
  for (const Device device : {device_at(to_device), device_at(from_device)})
    if (!async) device.synchronize().value();
  copy({to}, {from}, bytes, cudaMemcpyDeviceToDevice, async);
  if (!async) target(nullptr).stream.synchronize().value();
}

Array in_symbol(const void* symbol, std::size_t bytes, std::size_t offset, cudaMemcpyKind kind,
                cudaMemcpyKind with_host) {
  const std::span<std::byte> memory = symbol_memory(symbol);
  require(kind == with_host || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault,
          cudaErrorInvalidMemcpyDirection, "kind {} does not have the variable on the device", static_cast<int>(kind));
  require(offset <= memory.size() && bytes <= memory.size() - offset, cudaErrorInvalidValue,
          "{} bytes at offset {} do not fit in a variable of {}", bytes, offset, memory.size());
  return {memory.data() + offset};
}

}  // namespace

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return api(__func__, [&] { copy({to}, {from}, bytes, kind, kSynchronous); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return api(__func__, [&] { copy({to}, {from}, bytes, kind, stream); });
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  return api(__func__, [&] {
    copy(rows(to, to_pitch, width), rows(from, from_pitch, width), {width, height}, kind, kSynchronous);
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return api(__func__,
             [&] { copy(rows(to, to_pitch, width), rows(from, from_pitch, width), {width, height}, kind, stream); });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) {
  return api(__func__, [&] { copy_3d(pointee(copy), kSynchronous); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
  return api(__func__, [&] { copy_3d(pointee(copy), stream); });
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
  return api(__func__, [&] { copy_peer(to, to_device, from, from_device, bytes, kSynchronous); });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t bytes,
                                cudaStream_t stream) {
  return api(__func__, [&] { copy_peer(to, to_device, from, from_device, bytes, stream); });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return api(__func__, [&] {
    copy(in_symbol(symbol, bytes, offset, kind, cudaMemcpyHostToDevice), {from}, bytes, kind, kSynchronous);
  });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return api(__func__, [&] {
    copy(in_symbol(symbol, bytes, offset, kind, cudaMemcpyHostToDevice), {from}, bytes, kind, stream);
  });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return api(__func__, [&] {
    copy({to}, in_symbol(symbol, bytes, offset, kind, cudaMemcpyDeviceToHost), bytes, kind, kSynchronous);
  });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return api(__func__,
             [&] { copy({to}, in_symbol(symbol, bytes, offset, kind, cudaMemcpyDeviceToHost), bytes, kind, stream); });
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return api(__func__, [&] { fill({to}, bytes, value, kSynchronous); });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return api(__func__, [&] { fill({to}, bytes, value, stream); });
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return api(__func__, [&] { fill(rows(to, pitch, width), {width, height}, value, kSynchronous); });
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  return api(__func__, [&] { fill(rows(to, pitch, width), {width, height}, value, stream); });
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return api(__func__, [&] { fill(slices(to, {}, extent), extent_of(extent), value, kSynchronous); });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent, cudaStream_t stream) {
  return api(__func__, [&] { fill(slices(to, {}, extent), extent_of(extent), value, stream); });
}

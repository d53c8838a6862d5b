// Copies and fills, with CUDA's rules on which of them wait.
#include <algorithm>

#include "cuda/context.hpp"
#include "cuda/copies.hpp"
#include "runtime/server.hpp"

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
  const std::optional<Range> range = range_containing(pointer);
  require(range || !on_device, cudaErrorInvalidValue,
          "the {}, {}, is not device memory; check the order of the arguments, and that it has not been freed", role,
          pointer);
  auto* start = static_cast<std::byte*>(const_cast<void*>(pointer));
  return {View<std::byte>({start, range ? range->bytes_from(pointer) : PTRDIFF_MAX}),
          range ? range->type() : cudaMemoryTypeUnregistered};
}

void require_kind(cudaMemcpyKind kind) {
  require(static_cast<unsigned>(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection,
          "{} is not a cudaMemcpyKind", static_cast<int>(kind));
}

/// The destination and the source.
std::pair<Side, Side> sides_of(Array to, Array from, cudaMemcpyKind kind) {
  const bool both = kind == cudaMemcpyDeviceToDevice;
  return {side_of(to.start, both || kind == cudaMemcpyHostToDevice, "destination"),
          side_of(from.start, both || kind == cudaMemcpyDeviceToHost, "source")};
}

cudaMemcpy3DParms parameters_of(Array to, Array from, Extent extent, cudaMemcpyKind kind) {
  const auto pitched = [&](Array array) {
    const std::size_t pitch = array.strides.row != 0 ? array.strides.row : extent.x;
    const std::size_t rows = array.strides.slice != 0 ? array.strides.slice / pitch : extent.y;
    return make_cudaPitchedPtr(const_cast<void*>(array.start), pitch, extent.x, rows);
  };
  return {nullptr, {}, pitched(from), nullptr, {}, pitched(to), {extent.x, extent.y, extent.z}, kind};
}

/// Where a call's work goes, or nothing if it is to become a node of a capture.
std::optional<Stream> queue_for(Async async) {
  return async ? unless_captured(*async) : LockedContext()->streams.uncaptured(nullptr, current_device());
}

void copy(Array to, Array from, Extent extent, cudaMemcpyKind kind, Async async) {
  require_kind(kind);
  const std::optional<Stream> stream = queue_for(async);
  if (extent.volume() == 0) return;
  if (!stream) {
    cudaGraphNodeParams node = node_for(parameters_of(to, from, extent, kind));
    capture_node(async.value_or(nullptr), node);
    return;
  }
  const auto [destination, source] = sides_of(to, from, kind);

  // The program may use pageable memory as soon as the call returns.
  const bool wait = async ? destination.type == cudaMemoryTypeUnregistered
                          : destination.type != cudaMemoryTypeDevice || source.type != cudaMemoryTypeDevice;
  // Once the copy was queued, it would be too late to refuse the wait.
  if (wait && runtime::in_host_function()) throw Exception(LaunchError(IoError::WaitInHostFunction{}));
  if (!wait && source.type == cudaMemoryTypeUnregistered)
    return stream->write(destination.view, to.strides, {source.view.data(), source.view.size()}, from.strides, extent)
        .value();
  stream->copy(destination.view, to.strides, source.view, from.strides, extent).value();
  if (wait) stream->synchronize().value();
}

void capture_fill(Array to, Extent extent, std::uint8_t value, cudaStream_t stream) {
  cudaGraphNodeParams node = node_of_type(cudaGraphNodeTypeMemset);
  auto* const start = static_cast<std::byte*>(const_cast<void*>(to.start));
  // A node has two dimensions, so slices with a gap between them are a node each.
  const bool is_packed = extent.z == 1 || to.strides.slice == to.strides.row * extent.y;
  for (std::size_t z = 0; z < (is_packed ? 1 : extent.z); ++z) {
    node.memset = {start + z * to.strides.slice,         to.strides.row, value, 1, extent.x,
                   extent.y * (is_packed ? extent.z : 1)};
    capture_node(stream, node);
  }
}

void fill(Array to, Extent extent, int value, Async async) {
  const std::optional<Stream> stream = queue_for(async);
  if (extent.volume() == 0) return;
  if (!stream) return capture_fill(to, extent, static_cast<std::uint8_t>(value), async.value_or(nullptr));
  const Side destination = side_of(to.start, true, "destination");
  stream->fill_bytes(destination.view, to.strides, extent, static_cast<std::uint8_t>(value)).value();
  if (!async && destination.type != cudaMemoryTypeDevice) stream->synchronize().value();
}

/// Devices fill only with bytes. So this writes the start of the first row, and then keeps doubling what is done.
void fill_with_pattern(const Stream& stream, const View<std::byte>& to, std::size_t pitch, Extent extent,
                       std::span<const std::byte> pattern) {
  constexpr std::size_t kMostWritten = 16 << 10;
  std::vector<std::byte> start(std::min<std::size_t>(extent.x, kMostWritten));
  for (std::size_t i = 0; i < start.size(); ++i) start[i] = pattern[i % pattern.size()];
  stream.write(to, start).value();
  const auto from = [&](std::size_t offset) {
    return to.slice(offset, to.size() - std::min(offset, to.size())).value();
  };
  for (std::size_t bytes = start.size(); bytes < extent.x; bytes *= 2)
    stream.copy(from(bytes), {}, to, {}, std::min<std::size_t>(bytes, extent.x - bytes)).value();
  for (std::size_t rows = 1; rows < extent.y; rows *= 2)
    stream
        .copy(from(detail::bytes_of(rows, pitch)), {pitch}, to, {pitch},
              {extent.x, std::min<std::size_t>(rows, extent.y - rows)})
        .value();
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

void copy_3d_peer(const cudaMemcpy3DPeerParms& p, Async async) {
  for (const Device device : {device_at(p.dstDevice), device_at(p.srcDevice)})
    if (!async) device.synchronize().value();
  copy_3d({p.srcArray, p.srcPos, p.srcPtr, p.dstArray, p.dstPos, p.dstPtr, p.extent, cudaMemcpyDeviceToDevice}, async);
  if (!async) target(nullptr).stream.synchronize().value();
}

void copy_peer(void* to, int to_device, const void* from, int from_device, std::size_t bytes, Async async) {
  const cudaMemcpy3DParms p = linear_copy(to, from, bytes, cudaMemcpyDeviceToDevice);
  copy_3d_peer({nullptr, {}, p.srcPtr, from_device, nullptr, {}, p.dstPtr, to_device, p.extent}, async);
}

}  // namespace

void* cuda::in_symbol(const void* symbol, std::size_t bytes, std::size_t offset, cudaMemcpyKind kind,
                      cudaMemcpyKind with_host) {
  const std::span<std::byte> memory = symbol_memory(symbol);
  require(kind == with_host || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault,
          cudaErrorInvalidMemcpyDirection, "kind {} does not have the variable on the device", static_cast<int>(kind));
  require(offset <= memory.size() && bytes <= memory.size() - offset, cudaErrorInvalidValue,
          "{} bytes at offset {} do not fit in a variable of {}", bytes, offset, memory.size());
  return memory.data() + offset;
}

cudaMemcpy3DParms cuda::linear_copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return parameters_of({to}, {from}, bytes, kind);
}

cudaGraphNodeParams cuda::node_for(const cudaMemcpy3DParms& copy) {
  cudaGraphNodeParams node = node_of_type(cudaGraphNodeTypeMemcpy);
  node.memcpy = {0, {}, copy};
  return node;
}

void cuda::record_copy(const Stream& recorder, const cudaMemcpy3DParms& copy) {
  require_kind(copy.kind);
  const cudaMemcpy3DParms p = without_arrays(copy);
  const Array to = slices(p.dstPtr, p.dstPos, p.extent), from = slices(p.srcPtr, p.srcPos, p.extent);
  const auto [destination, source] = sides_of(to, from, p.kind);
  recorder.copy(destination.view, to.strides, source.view, from.strides, extent_of(p.extent)).value();
}

void cuda::record_fill(const Stream& recorder, const cudaMemsetParams& fill) {
  const std::size_t size = fill.elementSize, width = detail::bytes_of(fill.width, size);
  require((size == 1 || size == 2 || size == 4) && width != 0 && fill.height != 0, cudaErrorInvalidValue,
          "a fill is of at least one element, of 1, 2 or 4 bytes");
  const Array to = fill.height == 1 ? Array{fill.dst} : rows(fill.dst, fill.pitch, width);
  const View<std::byte> view = side_of(fill.dst, true, "destination").view;
  const std::span<const std::byte> pattern = std::as_bytes(std::span(&fill.value, 1)).first(size);
  if (std::ranges::count(pattern, pattern.front()) != std::ssize(pattern))
    return fill_with_pattern(recorder, view, to.strides.row, {width, fill.height}, pattern);
  recorder.fill_bytes(view, to.strides, {width, fill.height}, static_cast<std::uint8_t>(fill.value)).value();
}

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

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* copy) {
  return api(__func__, [&] { copy_3d_peer(pointee(copy), kSynchronous); });
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* copy, cudaStream_t stream) {
  return api(__func__, [&] { copy_3d_peer(pointee(copy), stream); });
}

// The attributes are hints, but for the promise that a source is read before the call returns.
cudaError_t cudaMemcpyBatchAsync(void* const* to, const void* const* from, const size_t* bytes, size_t count,
                                 cudaMemcpyAttributes* attributes, size_t* first_copies, size_t attribute_count,
                                 cudaStream_t stream) {
  return api(__func__, [&] {
    require(attribute_count != 0 && attribute_count <= count && pointee(first_copies) == 0, cudaErrorInvalidValue,
            "each copy needs attributes, and each of those a copy");
    const Stream queue = LockedContext()->streams.uncaptured(stream, current_device());
    for (std::size_t i = 0; i < count; ++i)
      copy({elements(to, count)[i]}, {elements(from, count)[i]}, elements(bytes, count)[i], cudaMemcpyDefault, stream);
    if (std::ranges::count(elements(attributes, attribute_count), cudaMemcpySrcAccessOrderDuringApiCall,
                           &cudaMemcpyAttributes::srcAccessOrder) != 0)
      queue.synchronize().value();
  });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return api(__func__, [&] {
    copy({in_symbol(symbol, bytes, offset, kind, cudaMemcpyHostToDevice)}, {from}, bytes, kind, kSynchronous);
  });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return api(__func__, [&] {
    copy({in_symbol(symbol, bytes, offset, kind, cudaMemcpyHostToDevice)}, {from}, bytes, kind, stream);
  });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return api(__func__, [&] {
    copy({to}, {in_symbol(symbol, bytes, offset, kind, cudaMemcpyDeviceToHost)}, bytes, kind, kSynchronous);
  });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return api(__func__, [&] {
    copy({to}, {in_symbol(symbol, bytes, offset, kind, cudaMemcpyDeviceToHost)}, bytes, kind, stream);
  });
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

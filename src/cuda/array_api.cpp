// Allocating arrays, and copying to and from them. Both come down to the functions for linear memory.
#include <algorithm>
#include <bit>

#include "cuda/context.hpp"

using namespace heddle;
using namespace heddle::cuda;

namespace {

bool has_layers(unsigned flags) { return (flags & (cudaArrayLayered | cudaArrayCubemap)) != 0; }

void check_shape(cudaExtent extent, unsigned flags) {
  require_flags(flags, cudaArrayLayered | cudaArraySurfaceLoadStore | cudaArrayCubemap | cudaArrayTextureGather);
  const auto [width, height, depth] = extent;
  const auto require_shape = [&](bool holds, const char* rule) {
    require(holds, cudaErrorInvalidValue, "an array cannot be {} by {} by {}: {}", extent.width, extent.height,
            extent.depth, rule);
  };
  require_shape(width != 0, "it needs a width");
  require_shape(has_layers(flags) ? depth != 0 : depth == 0 || height != 0,
                "layers need a depth, and a depth without layers a height");
  require_shape(std::max({width, height, depth}) <= kMostImageSize && (!has_layers(flags) || depth <= kMostLayers),
                "that is beyond the device's limits");
  if (flags & cudaArrayCubemap)
    require_shape(width == height && (flags & cudaArrayLayered ? depth % 6 == 0 : depth == 6),
                  "a cube has six square faces");
}

cudaArray* allocate(const cudaChannelFormatDesc& format, cudaExtent extent, unsigned flags,
                    bool is_mipmap_level = false) {
  const int element_bytes = element_format(format).bytes;
  check_shape(extent, flags);
  const int width = extent.width, height = std::max<int>(extent.height, 1), depth = std::max<int>(extent.depth, 1);
  const std::size_t row_bytes = extent.width * element_bytes, slice_bytes = row_bytes * height;
  void* data = nullptr;
  delegate(cudaMalloc(&data, slice_bytes * depth));
  const __heddle::Image image = {
      static_cast<char*>(data), row_bytes, slice_bytes, {width, height, depth}, element_bytes};
  const int device = ordinal_of(current_device());
  try {
    return LockedContext()->images.arrays.add({image, format, extent, flags, device, is_mipmap_level});
  } catch (const std::bad_alloc&) {
    cudaFree(data);
    throw;
  }
}

void release(const cudaArray* array) {
  delegate(cudaFree(array_at(array).image.data));
  LockedContext()->images.arrays.remove(array);
}

struct Rows {
  char* start;
  std::size_t pitch;
};

Rows rows_in(const cudaArray* handle, std::size_t x, std::size_t y, std::size_t width, std::size_t height) {
  const cudaArray array = array_at(handle);
  require_within(array, {x, y, 0}, {width, height, 1});
  return {array.image.data + y * array.image.row_bytes + x, array.image.row_bytes};
}

/// A run of bytes that goes on from the end of one row into the next.
char* bytes_in(const cudaArray* handle, std::size_t x, std::size_t y, std::size_t bytes) {
  const Rows rows = rows_in(handle, x, y, 0, 1);
  const std::size_t room = array_at(handle).image.slice_bytes - (y * rows.pitch + x);
  require(bytes <= room, cudaErrorInvalidValue, "{} bytes do not fit in the {} that the array has from there", bytes,
          room);
  return rows.start;
}

}  // namespace

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width, size_t height,
                            unsigned flags) {
  return api(__func__, [&] {
    pointee(array) = nullptr;
    *array = allocate(pointee(format), {width, height, 0}, flags);
  });
}

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* format, cudaExtent extent,
                              unsigned flags) {
  return api(__func__, [&] {
    pointee(array) = nullptr;
    *array = allocate(pointee(format), extent, flags);
  });
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  return api(__func__, [&] {
    if (!array) return;
    require(!array_at(array).is_mipmap_level, cudaErrorInvalidValue,
            "the array is a level of a mipmapped array; free that instead");
    release(array);
  });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* extent, unsigned* flags, cudaArray_t array) {
  return api(__func__, [&] {
    const cudaArray found = array_at(array);
    if (format) *format = found.format;
    if (extent) *extent = found.extent;
    if (flags) *flags = found.flags;
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* format, cudaArray_const_t array) {
  return api(__func__, [&] { pointee(format) = array_at(array).format; });
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* mipmap, const cudaChannelFormatDesc* format,
                                     cudaExtent extent, unsigned levels, unsigned flags) {
  return api(__func__, [&] {
    pointee(mipmap) = nullptr;
    check_shape(extent, flags);
    const std::size_t longest = std::max({extent.width, extent.height, has_layers(flags) ? 0 : extent.depth});
    cudaMipmappedArray made{{}, ordinal_of(current_device())};
    try {
      for (unsigned level = 0; level < std::clamp<unsigned>(levels, 1, std::bit_width(longest)); ++level) {
        const auto shrunk = [&](std::size_t size) { return size == 0 ? 0 : std::max<std::size_t>(size >> level, 1); };
        const std::size_t depth = has_layers(flags) ? extent.depth : shrunk(extent.depth);
        made.levels.push_back(
            allocate(pointee(format), {shrunk(extent.width), shrunk(extent.height), depth}, flags, true));
      }
    } catch (...) {
      std::ranges::for_each(made.levels, release);
      throw;
    }
    *mipmap = LockedContext()->images.mipmaps.add(std::move(made));
  });
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t* array, cudaMipmappedArray_const_t mipmap, unsigned level) {
  return api(__func__, [&] {
    const std::vector<cudaArray*> levels = LockedContext()->images.mipmaps.at(mipmap)->levels;
    require(level < levels.size(), cudaErrorInvalidValue, "there is no level {} among {}", level, levels.size());
    pointee(array) = levels[level];
  });
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap) {
  return api(__func__, [&] {
    if (!mipmap) return;
    const std::vector<cudaArray*> levels = LockedContext()->images.mipmaps.at(mipmap)->levels;
    std::ranges::for_each(levels, release);
    LockedContext()->images.mipmaps.remove(mipmap);
  });
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width,
                                size_t height, cudaMemcpyKind kind) {
  return api(__func__, [&] {
    const Rows rows = rows_in(to, x, y, width, height);
    delegate(cudaMemcpy2D(rows.start, rows.pitch, from, pitch, width, height, kind));
  });
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width,
                                     size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return api(__func__, [&] {
    const Rows rows = rows_in(to, x, y, width, height);
    delegate(cudaMemcpy2DAsync(rows.start, rows.pitch, from, pitch, width, height, kind, stream));
  });
}

cudaError_t cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
                                  size_t height, cudaMemcpyKind kind) {
  return api(__func__, [&] {
    const Rows rows = rows_in(from, x, y, width, height);
    delegate(cudaMemcpy2D(to, pitch, rows.start, rows.pitch, width, height, kind));
  });
}

cudaError_t cudaMemcpy2DFromArrayAsync(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
                                       size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return api(__func__, [&] {
    const Rows rows = rows_in(from, x, y, width, height);
    delegate(cudaMemcpy2DAsync(to, pitch, rows.start, rows.pitch, width, height, kind, stream));
  });
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                                     size_t from_y, size_t width, size_t height, cudaMemcpyKind kind) {
  return api(__func__, [&] {
    const Rows written = rows_in(to, to_x, to_y, width, height), read = rows_in(from, from_x, from_y, width, height);
    delegate(cudaMemcpy2D(written.start, written.pitch, read.start, read.pitch, width, height, kind));
  });
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return api(__func__, [&] { delegate(cudaMemcpy(bytes_in(to, x, y, bytes), from, bytes, kind)); });
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes,
                                   cudaMemcpyKind kind, cudaStream_t stream) {
  return api(__func__, [&] { delegate(cudaMemcpyAsync(bytes_in(to, x, y, bytes), from, bytes, kind, stream)); });
}

cudaError_t cudaMemcpyFromArray(void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
                                cudaMemcpyKind kind) {
  return api(__func__, [&] { delegate(cudaMemcpy(to, bytes_in(from, x, y, bytes), bytes, kind)); });
}

cudaError_t cudaMemcpyFromArrayAsync(void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
                                     cudaMemcpyKind kind, cudaStream_t stream) {
  return api(__func__, [&] { delegate(cudaMemcpyAsync(to, bytes_in(from, x, y, bytes), bytes, kind, stream)); });
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                                   size_t from_y, size_t bytes, cudaMemcpyKind kind) {
  return api(__func__, [&] {
    delegate(cudaMemcpy(bytes_in(to, to_x, to_y, bytes), bytes_in(from, from_x, from_y, bytes), bytes, kind));
  });
}

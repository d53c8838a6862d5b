#include "cuda/images.hpp"

#include <algorithm>

#include "cuda/context.hpp"

namespace heddle::cuda {

void Images::remove_all_of(int device) {
  const auto is_there = [&](const auto& image) { return image.device == device; };
  arrays.remove_if(is_there);
  mipmaps.remove_if(is_there);
  std::erase_if(objects, [&](const auto& entry) { return is_there(entry.second); });
}

void describe_image_limits(cudaDeviceProp& p) {
  p.maxTexture1D = p.maxTexture1DMipmap = p.maxSurface1D = p.maxTextureCubemap = p.maxSurfaceCubemap = kMostImageSize;
  p.maxTexture1DLinear = kMostLinearElements;
  p.texturePitchAlignment = kTexturePitchAlignment;
  using Sizes = std::initializer_list<std::span<int>>;
  for (const std::span<int> sizes :
       Sizes{p.maxTexture2D, p.maxTexture2DLinear, p.maxTexture2DMipmap, p.maxTexture2DGather, p.maxTexture3D,
             p.maxTexture3DAlt, p.maxSurface2D, p.maxSurface3D})
    std::ranges::fill(sizes, kMostImageSize);
  for (const std::span<int> sizes : Sizes{p.maxTexture1DLayered, p.maxTexture2DLayered, p.maxTextureCubemapLayered,
                                          p.maxSurface1DLayered, p.maxSurface2DLayered, p.maxSurfaceCubemapLayered}) {
    std::ranges::fill(sizes, kMostImageSize);
    sizes.back() = kMostLayers;
  }
  p.maxTexture2DLinear[2] = kMostImageSize * sizeof(float4);
}

ElementFormat element_format(const cudaChannelFormatDesc& format) {
  using __heddle::Channel;
  const int bits = format.x, count = format.y == 0 ? 1 : format.z == 0 ? 2 : 4;
  const bool is_signed = format.f == cudaChannelFormatKindSigned, is_float = format.f == cudaChannelFormatKindFloat;
  const bool equal = format.y == (count > 1 ? bits : 0) && format.z == (count > 2 ? bits : 0) && format.w == format.z;
  require(equal && (bits == 32 || bits == 16 || (bits == 8 && !is_float)) &&
              (is_signed || is_float || format.f == cudaChannelFormatKindUnsigned),
          cudaErrorInvalidChannelDescriptor,
          "channels of {}, {}, {} and {} bits and kind {} are not 1, 2 or 4 equal integers of 8, 16 or 32 bits, or "
          "floats of 16 or 32",
          format.x, format.y, format.z, format.w, static_cast<int>(format.f));
  const Channel channel = bits == 32  ? Channel::Bits32
                          : is_float  ? Channel::Half
                          : bits == 8 ? (is_signed ? Channel::Signed8 : Channel::Unsigned8)
                                      : (is_signed ? Channel::Signed16 : Channel::Unsigned16);
  return {channel, count * bits / 8};
}

cudaArray array_at(const cudaArray* handle) { return *LockedContext()->images.arrays.at(handle); }

void require_within(const cudaArray& array, cudaPos start, cudaExtent extent) {
  const __heddle::Image& image = array.image;
  const auto fits = [](std::size_t first, std::size_t count, std::size_t size) {
    return first <= size && count <= size - first;
  };
  require(fits(start.x, extent.width, image.row_bytes) && fits(start.y, extent.height, image.size[1]) &&
              fits(start.z, extent.depth, image.size[2]),
          cudaErrorInvalidValue, "{} bytes by {} by {} at ({}, {}, {}) do not fit in an array of {} bytes by {} by {}",
          extent.width, extent.height, extent.depth, start.x, start.y, start.z, image.row_bytes, image.size[1],
          image.size[2]);
}

cudaMemcpy3DParms without_arrays(const cudaMemcpy3DParms& copy) {
  cudaMemcpy3DParms result = copy;
  std::size_t element_bytes = 0;
  const auto replace = [&](cudaArray*& handle, cudaPitchedPtr& pointer, cudaPos& start) {
    if (!handle) return;
    require(!pointer.ptr, cudaErrorInvalidValue, "one side of the copy has both an array and a pointer");
    const cudaArray array = array_at(std::exchange(handle, nullptr));
    const std::size_t bytes = array.image.element_bytes;
    require(element_bytes == 0 || element_bytes == bytes, cudaErrorInvalidValue,
            "the two arrays have elements of {} and {} bytes", element_bytes, bytes);
    element_bytes = bytes;
    start.x = detail::bytes_of(start.x, bytes);
    result.extent.width = detail::bytes_of(copy.extent.width, bytes);
    require_within(array, start, result.extent);
    pointer = make_cudaPitchedPtr(array.image.data, array.image.row_bytes, array.image.row_bytes, array.image.size[1]);
  };
  replace(result.srcArray, result.srcPtr, result.srcPos);
  replace(result.dstArray, result.dstPtr, result.dstPos);
  return result;
}

}  // namespace heddle::cuda

// Texture and surface objects. Each is a description in device memory, which kernels follow in software.
#include <algorithm>

#include "cuda/context.hpp"

using namespace heddle;
using namespace heddle::cuda;
using __heddle::Image;
using __heddle::Texture;

namespace {

enum class Kind { Texture, Surface };

/// What a resource consists of.
struct Storage {
  std::vector<Image> levels;
  cudaChannelFormatDesc format;
  unsigned flags = 0;
};

Storage in_arrays(const std::vector<cudaArray*>& handles) {
  const cudaArray first = array_at(handles.front());
  Storage storage{{}, first.format, first.flags};
  for (const cudaArray* handle : handles) storage.levels.push_back(array_at(handle).image);
  return storage;
}

Storage in_linear_memory(void* start, const cudaChannelFormatDesc& format, std::size_t width, std::size_t height,
                         std::size_t pitch) {
  const int element_bytes = element_format(format).bytes;
  const std::size_t row_bytes = width * element_bytes;
  require(width != 0 && height != 0 && pitch >= row_bytes, cudaErrorInvalidValue,
          "a texture cannot have {} rows of {} bytes, {} apart", height, row_bytes, pitch);
  const std::optional<Range> range = range_containing(start);
  const std::size_t room = range ? range->bytes_from(start) : 0;
  require(row_bytes <= room && detail::bytes_of(pitch, height - 1) <= room - row_bytes, cudaErrorInvalidValue,
          "{} rows of {} bytes at {} are not within one allocation", height, row_bytes, start);
  require(reinterpret_cast<std::uintptr_t>(start) % element_bytes == 0, cudaErrorInvalidValue,
          "{} is not aligned to the texture's elements", start);
  return {
      {{static_cast<char*>(start), pitch, 0, {static_cast<int>(width), static_cast<int>(height), 1}, element_bytes}},
      format};
}

Storage storage_of(const cudaResourceDesc& resource) {
  require_enumerator(resource.resType, cudaResourceTypePitch2D);
  if (resource.resType == cudaResourceTypeArray) return in_arrays({resource.res.array.array});
  if (resource.resType == cudaResourceTypeMipmappedArray) {
    const std::vector<cudaArray*> levels = LockedContext()->images.mipmaps.at(resource.res.mipmap.mipmap)->levels;
    return in_arrays(levels);
  }
  if (resource.resType == cudaResourceTypeLinear) {
    const auto& [start, format, bytes] = resource.res.linear;
    const std::size_t width = bytes / element_format(format).bytes;
    require(width <= kMostLinearElements, cudaErrorInvalidValue, "a texture cannot have more than {} elements",
            kMostLinearElements);
    return in_linear_memory(start, format, width, 1, bytes);
  }
  const auto& [start, format, width, height, pitch] = resource.res.pitch2D;
  require(std::max(width, height) <= kMostImageSize && pitch % kTexturePitchAlignment == 0, cudaErrorInvalidValue,
          "a texture's width and height can be at most {}, and its pitch must be a multiple of {}", kMostImageSize,
          kTexturePitchAlignment);
  return in_linear_memory(start, format, width, height, pitch);
}

/// Checks how a texture is to be sampled, and settles what kernels would otherwise work out at every fetch.
cudaTextureDesc settled(cudaTextureDesc sampling, const Storage& storage, cudaResourceType type) {
  require_enumerator(sampling.readMode, cudaReadModeNormalizedFloat);
  require_enumerator(sampling.filterMode, cudaFilterModeLinear);
  require_enumerator(sampling.mipmapFilterMode, cudaFilterModeLinear);
  require(sampling.sRGB == 0 && sampling.seamlessCubemap == 0, cudaErrorNotSupported,
          "sRGB and seamless cubemaps are not supported");
  const bool holds_floats = storage.format.f == cudaChannelFormatKindFloat,
             normalises = sampling.readMode == cudaReadModeNormalizedFloat;
  require(!normalises || holds_floats || storage.format.x < 32, cudaErrorInvalidNormSetting,
          "only integers of 8 and 16 bits can be read as normalised floats");
  require(sampling.filterMode == cudaFilterModePoint || holds_floats || normalises || type == cudaResourceTypeLinear,
          cudaErrorInvalidFilterSetting, "integers cannot be filtered; read them with cudaReadModeNormalizedFloat");

  const bool is_cube = (storage.flags & cudaArrayCubemap) != 0;
  if (is_cube || type == cudaResourceTypeMipmappedArray) sampling.normalizedCoords = 1;
  for (cudaTextureAddressMode& mode : sampling.addressMode) {
    require_enumerator(mode, cudaAddressModeBorder);
    if (is_cube || (sampling.normalizedCoords == 0 && mode != cudaAddressModeBorder)) mode = cudaAddressModeClamp;
  }
  const auto last_level = static_cast<float>(storage.levels.size() - 1);
  for (float* level : {&sampling.minMipmapLevelClamp, &sampling.maxMipmapLevelClamp})
    *level = *level > 0 ? std::min(*level, last_level) : 0;
  return sampling;
}

unsigned long long create(const cudaResourceDesc& resource, const std::optional<cudaTextureDesc>& sampling) {
  const Storage storage = storage_of(resource);
  const ElementFormat format = element_format(storage.format);
  Texture texture = {format.channel, {}, {}};
  if (sampling) texture.sampling = settled(*sampling, storage, resource.resType);
  std::ranges::copy(storage.levels, texture.levels);

  // On a stream of its own the upload waits for no other work, and is over before any kernel can need it.
  const Device device = current_device();
  const Stream stream = device.create_stream().value();
  Buffer<Texture> on_device = stream.upload(std::span<const Texture>(&texture, 1)).value();
  stream.synchronize().value();
  const auto handle = reinterpret_cast<std::uintptr_t>(on_device.data());
  LockedContext()->images.objects.insert_or_assign(
      handle, ImageObject{std::move(on_device), resource, sampling, ordinal_of(device)});
  return handle;
}

ImageObject& object_at(const LockedContext& context, unsigned long long handle, Kind kind) {
  const auto found = context->images.objects.find(handle);
  require(found != context->images.objects.end() && found->second.sampling.has_value() == (kind == Kind::Texture),
          cudaErrorInvalidValue, "{:#x} is not a live {} object", handle,
          kind == Kind::Texture ? "texture" : "surface");
  return found->second;
}

void destroy(unsigned long long handle, Kind kind) {
  if (handle == 0) return;
  const int device = object_at(LockedContext(), handle, kind).device;
  // Any kernel may still be reading the description.
  device_at(device).synchronize().value();
  [[maybe_unused]] const auto freed_outside_the_lock = LockedContext()->images.objects.extract(handle);
}

}  // namespace

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* texture, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* sampling, const cudaResourceViewDesc* view) {
  return api(__func__, [&] {
    pointee(texture) = 0;
    require(!view, cudaErrorNotSupported, "resource views are not supported");
    *texture = create(pointee(resource), pointee(sampling));
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture) {
  return api(__func__, [&] { destroy(texture, Kind::Texture); });
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource, cudaTextureObject_t texture) {
  return api(__func__, [&] { pointee(resource) = object_at(LockedContext(), texture, Kind::Texture).resource; });
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* sampling, cudaTextureObject_t texture) {
  return api(__func__, [&] { pointee(sampling) = *object_at(LockedContext(), texture, Kind::Texture).sampling; });
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t* elements, const cudaChannelFormatDesc* format, int device) {
  return api(__func__, [&] {
    device_at(device);
    element_format(pointee(format));
    pointee(elements) = kMostLinearElements;
  });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* surface, const cudaResourceDesc* resource) {
  return api(__func__, [&] {
    pointee(surface) = 0;
    require(pointee(resource).resType == cudaResourceTypeArray, cudaErrorInvalidValue, "a surface needs an array");
    *surface = create(*resource, std::nullopt);
  });
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface) {
  return api(__func__, [&] { destroy(surface, Kind::Surface); });
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* resource, cudaSurfaceObject_t surface) {
  return api(__func__, [&] { pointee(resource) = object_at(LockedContext(), surface, Kind::Surface).resource; });
}

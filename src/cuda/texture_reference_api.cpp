// Texture and surface references. Each is a device variable that holds the handle of an object.
#include <algorithm>

#include "cuda/context.hpp"
#include "detail/texture_references.h"

using namespace heddle::cuda;

namespace {

/// 0 if the reference is not bound on this thread's device.
unsigned long long bound_object(const void* reference) {
  unsigned long long handle = 0;
  delegate(cudaMemcpyFromSymbol(&handle, reference, sizeof handle));
  return handle;
}

void replace_object(const void* reference, unsigned long long handle, cudaError_t (*destroy)(unsigned long long)) {
  const unsigned long long old = bound_object(reference);
  delegate(cudaMemcpyToSymbol(reference, &handle, sizeof handle));
  delegate(destroy(old));
}

cudaTextureDesc sampling_of(const textureReference& reference) {
  cudaTextureDesc sampling = {};
  std::ranges::copy(reference.addressMode, sampling.addressMode);
  sampling.filterMode = reference.filterMode;
  sampling.readMode = reference.__read_mode;
  sampling.normalizedCoords = reference.normalized;
  return sampling;
}

void bind(const textureReference* reference, const cudaResourceDesc& resource) {
  const cudaTextureDesc sampling = sampling_of(pointee(reference));
  cudaTextureObject_t texture = 0;
  delegate(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  replace_object(reference, texture, cudaDestroyTextureObject);
  const_cast<textureReference*>(reference)->__bound = sampling;
}

cudaResourceDesc resource_of(cudaArray_const_t array) {
  return {cudaResourceTypeArray, {.array = {const_cast<cudaArray_t>(array)}}, 0};
}

}  // namespace

cudaError_t cudaBindTexture(size_t* offset, const textureReference* reference, const void* memory,
                            const cudaChannelFormatDesc* format, size_t bytes) {
  return api(__func__, [&] {
    if (offset) *offset = 0;
    if (const std::optional<Range> range = range_containing(memory)) bytes = std::min(bytes, range->bytes_from(memory));
    bind(reference, {cudaResourceTypeLinear, {.linear = {const_cast<void*>(memory), pointee(format), bytes}}, 0});
  });
}

cudaError_t cudaBindTexture2D(size_t* offset, const textureReference* reference, const void* memory,
                              const cudaChannelFormatDesc* format, size_t width, size_t height, size_t pitch) {
  return api(__func__, [&] {
    if (offset) *offset = 0;
    bind(reference,
         {cudaResourceTypePitch2D, {.pitch2D = {const_cast<void*>(memory), pointee(format), width, height, pitch}}, 0});
  });
}

// An array knows its own format.
cudaError_t cudaBindTextureToArray(const textureReference* reference, cudaArray_const_t array,
                                   const cudaChannelFormatDesc*) {
  return api(__func__, [&] { bind(reference, resource_of(array)); });
}

cudaError_t cudaUnbindTexture(const textureReference* reference) {
  return api(__func__, [&] { replace_object(reference, 0, cudaDestroyTextureObject); });
}

cudaError_t cudaBindSurfaceToArray(const surfaceReference* reference, cudaArray_const_t array,
                                   const cudaChannelFormatDesc*) {
  return api(__func__, [&] {
    const cudaResourceDesc resource = resource_of(array);
    cudaSurfaceObject_t surface = 0;
    delegate(cudaCreateSurfaceObject(&surface, &resource));
    replace_object(reference, surface, cudaDestroySurfaceObject);
  });
}

cudaError_t heddleRefreshTexture(textureReference* reference) {
  return api(__func__, [&] {
    const cudaTextureDesc wanted = sampling_of(pointee(reference)), &bound = reference->__bound;
    if (std::ranges::equal(wanted.addressMode, bound.addressMode) && wanted.filterMode == bound.filterMode &&
        wanted.normalizedCoords == bound.normalizedCoords) {
      return;
    }
    const cudaTextureObject_t texture = bound_object(reference);
    if (texture == 0) return;
    cudaResourceDesc resource = {};
    delegate(cudaGetTextureObjectResourceDesc(&resource, texture));
    bind(reference, resource);
  });
}

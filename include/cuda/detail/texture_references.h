/* Texture and surface references, which CUDA 12 removed. In device code each is the handle of an object, and binding
 * replaces that object. */
#pragma once

#include "../channel_descriptor.h"
#include "../cuda_runtime_api.h"

#define cudaTextureType1D 0x01
#define cudaTextureType2D 0x02
#define cudaTextureType3D 0x03
#define cudaTextureTypeCubemap 0x0c
#define cudaTextureType1DLayered 0xf1
#define cudaTextureType2DLayered 0xf2
#define cudaTextureTypeCubemapLayered 0xfc
#define cudaSurfaceType1D cudaTextureType1D
#define cudaSurfaceType2D cudaTextureType2D
#define cudaSurfaceType3D cudaTextureType3D

typedef struct textureReference {
  int normalized;
  cudaTextureFilterMode filterMode;
  cudaTextureAddressMode addressMode[3];
  cudaChannelFormatDesc channelDesc;

  /* The rest is Heddle's. */
  cudaTextureReadMode __read_mode;
  /* How the bound object samples. */
  cudaTextureDesc __bound;
  int __is_listed;
  struct textureReference* __next;
} textureReference;

typedef struct surfaceReference {
  cudaChannelFormatDesc channelDesc;
} surfaceReference;

#ifdef __cplusplus
extern "C" {
#endif

/* The offset is always 0. Sizes beyond the end of the allocation stand for all of it. */
HEDDLE_CUDA_API(cudaBindTexture, size_t* offset, const textureReference* reference, const void* memory,
                const cudaChannelFormatDesc* format, size_t bytes HEDDLE_DEFAULT(~0u));
HEDDLE_CUDA_API(cudaBindTexture2D, size_t* offset, const textureReference* reference, const void* memory,
                const cudaChannelFormatDesc* format, size_t width, size_t height, size_t pitch);
HEDDLE_CUDA_API(cudaBindTextureToArray, const textureReference* reference, cudaArray_const_t array,
                const cudaChannelFormatDesc* format);
HEDDLE_CUDA_API(cudaUnbindTexture, const textureReference* reference);
HEDDLE_CUDA_API(cudaBindSurfaceToArray, const surfaceReference* reference, cudaArray_const_t array,
                const cudaChannelFormatDesc* format);
/* Heddle's own: binds again if the program has changed how the reference samples. */
cudaError_t heddleRefreshTexture(textureReference* reference);

#ifdef __cplusplus
}
#endif

#ifdef __CUDA__
#include "textures.h"

extern "C++" {

// Today's programs use the names `texture` and `surface` for things of their own. So these are in a namespace, which
// heddlecc adds where Clang finds no such template.
namespace __heddle {

template <class T, int Type = cudaTextureType1D, cudaTextureReadMode Mode = cudaReadModeElementType>
struct __attribute__((device_builtin_texture_type)) texture : textureReference {
  texture(int is_normalised = 0, cudaTextureFilterMode filter = cudaFilterModePoint,
          cudaTextureAddressMode address = cudaAddressModeClamp,
          cudaChannelFormatDesc format = cudaCreateChannelDesc<T>())
      : textureReference{is_normalised, filter, {address, address, address}, format, Mode, {}, 0, nullptr} {}

  __HEDDLE_DEVICE_MEMBER cudaTextureObject_t __handle() const {
    return *reinterpret_cast<const cudaTextureObject_t*>(this);
  }
};

template <class T, int Type = cudaSurfaceType1D>
struct __attribute__((device_builtin_surface_type)) surface : surfaceReference {
  __HEDDLE_DEVICE_MEMBER operator cudaSurfaceObject_t() const {
    return *reinterpret_cast<const cudaSurfaceObject_t*>(this);
  }
};

/// The references that this program or shared library has bound. A launch takes their settings as they are by then.
__attribute__((visibility("hidden"))) inline textureReference*& listed_textures() {
  static textureReference* first;
  return first;
}

inline const textureReference* listed(const textureReference& constant) {
  textureReference* reference = const_cast<textureReference*>(&constant);
  if (!__atomic_exchange_n(&reference->__is_listed, 1, __ATOMIC_RELAXED)) {
    while (!__atomic_compare_exchange_n(&listed_textures(), &reference->__next, reference, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
      continue;
  }
  return reference;
}

inline cudaError_t refresh_textures() {
  for (textureReference* next = __atomic_load_n(&listed_textures(), __ATOMIC_ACQUIRE); next; next = next->__next) {
    if (const cudaError_t status = heddleRefreshTexture(next)) return status;
  }
  return cudaSuccess;
}

/// What a fetch returns.
template <class T, cudaTextureReadMode Mode, int Count = Channels<T>::kCount>
struct Fetched {
  typedef T Type;
};
template <class T>
struct Fetched<T, cudaReadModeNormalizedFloat, 1> {
  typedef float Type;
};
template <class T>
struct Fetched<T, cudaReadModeNormalizedFloat, 2> {
  typedef float2 Type;
};
template <class T>
struct Fetched<T, cudaReadModeNormalizedFloat, 4> {
  typedef float4 Type;
};

}  // namespace __heddle

#define __HEDDLE_BY_REFERENCE(name)                                                                       \
  template <class T, int Type, cudaTextureReadMode Mode, class... Place>                                  \
  __HEDDLE_DEVICE typename __heddle::Fetched<T, Mode>::Type name(__heddle::texture<T, Type, Mode> source, \
                                                                 Place... place) {                        \
    return name<typename __heddle::Fetched<T, Mode>::Type>(source.__handle(), place...);                  \
  }

__HEDDLE_BY_REFERENCE(tex1Dfetch)
__HEDDLE_BY_REFERENCE(tex1D)
__HEDDLE_BY_REFERENCE(tex2D)
__HEDDLE_BY_REFERENCE(tex3D)
__HEDDLE_BY_REFERENCE(tex1DLayered)
__HEDDLE_BY_REFERENCE(tex2DLayered)
__HEDDLE_BY_REFERENCE(texCubemap)
__HEDDLE_BY_REFERENCE(texCubemapLayered)

#undef __HEDDLE_BY_REFERENCE

inline cudaError_t cudaBindTexture(size_t* offset, const textureReference& reference, const void* memory,
                                   const cudaChannelFormatDesc& format, size_t bytes = ~0u) {
  return cudaBindTexture(offset, __heddle::listed(reference), memory, &format, bytes);
}
inline cudaError_t cudaBindTexture(size_t* offset, const textureReference& reference, const void* memory,
                                   size_t bytes = ~0u) {
  return cudaBindTexture(offset, reference, memory, reference.channelDesc, bytes);
}
inline cudaError_t cudaBindTexture2D(size_t* offset, const textureReference& reference, const void* memory,
                                     const cudaChannelFormatDesc& format, size_t width, size_t height, size_t pitch) {
  return cudaBindTexture2D(offset, __heddle::listed(reference), memory, &format, width, height, pitch);
}
inline cudaError_t cudaBindTexture2D(size_t* offset, const textureReference& reference, const void* memory,
                                     size_t width, size_t height, size_t pitch) {
  return cudaBindTexture2D(offset, reference, memory, reference.channelDesc, width, height, pitch);
}
inline cudaError_t cudaBindTextureToArray(const textureReference& reference, cudaArray_const_t array,
                                          const cudaChannelFormatDesc& format = {}) {
  return cudaBindTextureToArray(__heddle::listed(reference), array, &format);
}
inline cudaError_t cudaUnbindTexture(const textureReference& reference) { return cudaUnbindTexture(&reference); }
inline cudaError_t cudaBindSurfaceToArray(const surfaceReference& reference, cudaArray_const_t array,
                                          const cudaChannelFormatDesc& format = {}) {
  return cudaBindSurfaceToArray(&reference, array, &format);
}
}
#endif

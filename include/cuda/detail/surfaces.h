// Reading and writing arrays in kernels. An x coordinate counts bytes.
#pragma once

#include "textures.h"

namespace __heddle {

/// Null where the access is to be left out.
template <class T>
__HEDDLE_DEVICE T* surface_element(cudaSurfaceObject_t handle, int x, int y, int z, cudaSurfaceBoundaryMode mode) {
  const Image& image = texture_at(handle).levels[0];
  const auto clamp = [](int index, int last) { return index < 0 || last < 0 ? 0 : index < last ? index : last; };
  const int last_x = image.size[0] * image.element_bytes - static_cast<int>(sizeof(T));
  const int inner_x = clamp(x, last_x), inner_y = clamp(y, image.size[1] - 1), inner_z = clamp(z, image.size[2] - 1);
  if (last_x < 0 || (mode != cudaBoundaryModeClamp && (x != inner_x || y != inner_y || z != inner_z))) {
    if (mode == cudaBoundaryModeTrap) __builtin_trap();
    return nullptr;
  }
  return reinterpret_cast<T*>(image.data + inner_z * image.slice_bytes + inner_y * image.row_bytes +
                              inner_x / sizeof(T) * sizeof(T));
}

}  // namespace __heddle

#define __HEDDLE_SURFACE(name, y_index, z_index, ...)                                                    \
  template <class T>                                                                                     \
  __HEDDLE_DEVICE void name##read(T* out, cudaSurfaceObject_t surface, __VA_ARGS__,                      \
                                  cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                 \
    const T* element = __heddle::surface_element<T>(surface, x, y_index, z_index, mode);                 \
    *out = element ? *element : T();                                                                     \
  }                                                                                                      \
  template <class T>                                                                                     \
  __HEDDLE_DEVICE T name##read(cudaSurfaceObject_t surface, __VA_ARGS__,                                 \
                               cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                    \
    const T* element = __heddle::surface_element<T>(surface, x, y_index, z_index, mode);                 \
    return element ? *element : T();                                                                     \
  }                                                                                                      \
  template <class T>                                                                                     \
  __HEDDLE_DEVICE void name##write(T value, cudaSurfaceObject_t surface, __VA_ARGS__,                    \
                                   cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                \
    if (T* element = __heddle::surface_element<T>(surface, x, y_index, z_index, mode)) *element = value; \
  }

__HEDDLE_SURFACE(surf1D, 0, 0, int x)
__HEDDLE_SURFACE(surf2D, y, 0, int x, int y)
__HEDDLE_SURFACE(surf3D, y, z, int x, int y, int z)
__HEDDLE_SURFACE(surf1DLayered, 0, layer, int x, int layer)
__HEDDLE_SURFACE(surf2DLayered, y, layer, int x, int y, int layer)
__HEDDLE_SURFACE(surfCubemap, y, face, int x, int y, int face)
__HEDDLE_SURFACE(surfCubemapLayered, y, layer_face, int x, int y, int layer_face)

#undef __HEDDLE_SURFACE

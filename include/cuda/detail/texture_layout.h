// What texture and surface objects point to, in device memory. The runtime writes it, and kernels read it.
#pragma once

#include "../texture_types.h"
#include "../vector_types.h"

namespace __heddle {

/// A box of elements. The layers of an array, and the faces of a cube, lie along z.
struct Image {
  char* data;
  size_t row_bytes, slice_bytes;
  int size[3];
  int element_bytes;
};

enum class Channel : int { Bits32, Signed8, Unsigned8, Signed16, Unsigned16, Half };

/// A surface object is a texture of which only `levels[0]` is used.
struct Texture {
  static constexpr int kMostLevels = 18;

  Channel channel;
  /// With the modes that need normalised coordinates already replaced, and the clamps within the levels.
  cudaTextureDesc sampling;
  Image levels[kMostLevels];
};

/// The channels of a scalar or vector type.
template <class T, class = void>
struct Channels {
  typedef T Type;
  static constexpr int kCount = 1;
};
template <class T>
struct Channels<T, decltype(void(T::x))> {
  typedef decltype(T::x) Type;
  static constexpr int kCount = sizeof(T) / sizeof(Type);
};

}  // namespace __heddle

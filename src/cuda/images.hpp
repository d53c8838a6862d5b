// Arrays, and the texture and surface objects over them. An array is packed device memory, x varying fastest.
#pragma once

#include <detail/texture_layout.h>

#include <map>
#include <vector>

#include "cuda/handles.hpp"
#include "heddle/buffer.hpp"

struct cudaArray {
  __heddle::Image image;
  cudaChannelFormatDesc format;
  cudaExtent extent;  ///< As it was asked for, with 0 for an axis that it lacks.
  unsigned flags;
  int device;
  bool is_mipmap_level;
};

struct cudaMipmappedArray {
  std::vector<cudaArray*> levels;
  int device;
};

namespace heddle::cuda {

/// A texture or a surface. Its handle is the address of `on_device`.
struct ImageObject {
  Buffer<__heddle::Texture> on_device;
  cudaResourceDesc resource;
  std::optional<cudaTextureDesc> sampling;  ///< A surface has none.
  int device;
};

struct Images {
  Handles<cudaArray> arrays{"array", cudaErrorInvalidResourceHandle};
  Handles<cudaMipmappedArray> mipmaps{"mipmapped array", cudaErrorInvalidResourceHandle};
  std::map<unsigned long long, ImageObject> objects;

  void remove_all_of(int device);
};

/// The most elements along any axis, in any layer count, and in a texture over linear memory.
inline constexpr std::size_t kMostImageSize = 131072, kMostLayers = 2048, kMostLinearElements = 1 << 28;
inline constexpr std::size_t kTexturePitchAlignment = 32;
void describe_image_limits(cudaDeviceProp& properties);

struct ElementFormat {
  __heddle::Channel channel;
  int bytes;
};
/// Refuses all but 1, 2 or 4 equal channels of a type that textures have.
ElementFormat element_format(const cudaChannelFormatDesc& format);

cudaArray array_at(const cudaArray* handle);

/// The same copy between pointers, in bytes, once it is known to stay within its arrays.
cudaMemcpy3DParms without_arrays(const cudaMemcpy3DParms& copy);

/// Refuses a box, whose x and width count bytes, that does not lie within `array`.
void require_within(const cudaArray& array, cudaPos start, cudaExtent extent);

}  // namespace heddle::cuda

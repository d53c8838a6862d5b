// Texture fetches, with the addressing and the filtering that CUDA documents.
#pragma once

#include "math.h"
#include "texture_layout.h"

namespace __heddle {

/// A value of type T, by channel.
template <class T>
struct Texel {
  typedef typename Channels<T>::Type Type;
  static constexpr int kCount = Channels<T>::kCount;
  static constexpr bool kIsFloat = __is_same(Type, float);
  static_assert(sizeof(Type) <= 4, "A texture's channels have at most 32 bits; fetch a double as an int2");

  Type channel[kCount];
};

/// An element as it is stored, in as many words as T could need. What the element lacks is 0.
template <class T>
struct Packed {
  unsigned word[Texel<T>::kCount];

  // Each load is a gather, so narrow channels are loaded together.
  __HEDDLE_DEVICE_MEMBER Packed(const char* element, int bytes) {
    word[0] = bytes >= 4   ? *reinterpret_cast<const unsigned*>(element)
              : bytes == 2 ? *reinterpret_cast<const unsigned short*>(element)
                           : *reinterpret_cast<const unsigned char*>(element);
#pragma unroll
    for (int i = 1; i < Texel<T>::kCount; ++i)
      word[i] = 4 * i < bytes ? reinterpret_cast<const unsigned*>(element)[i] : 0;
  }

  /// Unless `largest` is 0, floats are normalised by it.
  template <class Stored, class Bits = Stored>
  __HEDDLE_DEVICE_MEMBER Texel<T> unpack(float largest = 0) const {
    constexpr int kPerWord = 4 / sizeof(Stored);
    Texel<T> texel;
#pragma unroll
    for (int i = 0; i < texel.kCount; ++i) {
      const Bits bits = static_cast<Bits>(word[i / kPerWord] >> (i % kPerWord * 32 / kPerWord));
      const Stored stored = __builtin_bit_cast(Stored, bits);
      texel.channel[i] = texel.kIsFloat && largest != 0 ? fmaxf(stored / largest, -1) : stored;
    }
    return texel;
  }
};

/// Integers of 8 and 16 bits are normalised if T is of floats. Missing channels are 0.
template <class T>
__HEDDLE_DEVICE Texel<T> load(const Texture& texture, const Image& image, int x, int y, int z) {
  const Packed<T> packed(
      image.data + z * image.slice_bytes + y * image.row_bytes + static_cast<size_t>(x) * image.element_bytes,
      image.element_bytes);
  switch (texture.channel) {
    case Channel::Signed8:
      return packed.template unpack<signed char>(127);
    case Channel::Unsigned8:
      return packed.template unpack<unsigned char>(255);
    case Channel::Signed16:
      return packed.template unpack<short>(32767);
    case Channel::Unsigned16:
      return packed.template unpack<unsigned short>(65535);
    case Channel::Half:
      return Texel<T>::kIsFloat ? packed.template unpack<_Float16, unsigned short>()
                                : packed.template unpack<unsigned short>();
    case Channel::Bits32:
      break;
  }
  typedef typename Texel<T>::Type Type;
  typedef decltype(Type() + 0) Word;
  Texel<T> texel;
#pragma unroll
  for (int i = 0; i < texel.kCount; ++i) texel.channel[i] = static_cast<Type>(__builtin_bit_cast(Word, packed.word[i]));
  return texel;
}

/// Along one axis, the two elements around a coordinate. An index is -1 where the border takes its place.
struct Neighbours {
  int first, second;
  float second_weight;
};

template <class = void>
__HEDDLE_DEVICE Neighbours locate(const cudaTextureDesc& sampling, int axis, float x, int size, bool linear) {
  const cudaTextureAddressMode mode = sampling.addressMode[axis];
  if (mode == cudaAddressModeWrap) x -= floorf(x);
  if (mode == cudaAddressModeMirror) x = fabsf(x - 2 * rintf(x / 2));
  x = (x == x ? x : 0) * (sampling.normalizedCoords ? size : 1) - (linear ? 0.5f : 0);
  const float whole = floorf(x);
  const int first = static_cast<int>(fminf(fmaxf(whole, -2), size));
  const auto resolve = [=](int index) {
    if (mode == cudaAddressModeWrap && linear) return index < 0 ? size - 1 : index < size ? index : 0;
    const int nearest = index < 0 ? 0 : index < size ? index : size - 1;
    return mode == cudaAddressModeBorder && nearest != index ? -1 : nearest;
  };
  // A GPU keeps eight bits of the weight.
  return {resolve(first), resolve(first + 1), __saturatef(rintf((x - whole) * 256) / 256)};
}

/// The coordinates along the first `Axes` axes are filtered. `layer` is the place along z if that is not one of them.
template <class T, int Axes>
struct Footprint {
  const Texture& texture;
  const Image& image;
  Neighbours along[Axes];
  int layer;

  __HEDDLE_DEVICE_MEMBER Footprint(const Texture& source, int level, float3 at, int z, bool linear)
      : texture(source),
        image(source.levels[level]),
        layer(z < 0               ? 0
              : z < image.size[2] ? z
                                  : image.size[2] - 1) {
    const float coordinates[] = {at.x, at.y, at.z};
#pragma unroll
    for (int axis = 0; axis < Axes; ++axis)
      along[axis] = locate(texture.sampling, axis, coordinates[axis], image.size[axis], linear);
  }

  /// Bit n of `corner` picks the second neighbour along axis n.
  __HEDDLE_DEVICE_MEMBER Texel<T> at(int corner) const {
    int index[] = {0, 0, layer};
#pragma unroll
    for (int axis = 0; axis < Axes; ++axis) index[axis] = corner >> axis & 1 ? along[axis].second : along[axis].first;
    if ((index[0] | index[1] | index[2]) >= 0) return load<T>(texture, image, index[0], index[1], index[2]);
    Texel<T> border;
#pragma unroll
    for (int i = 0; i < border.kCount; ++i) border.channel[i] = texture.sampling.borderColor[i];
    return border;
  }

  __HEDDLE_DEVICE_MEMBER float weight(int corner) const {
    float product = 1;
#pragma unroll
    for (int axis = 0; axis < Axes; ++axis)
      product *= corner >> axis & 1 ? along[axis].second_weight : 1 - along[axis].second_weight;
    return product;
  }
};

/// A value with no weight is left out, even if it is not finite.
template <class T>
__HEDDLE_DEVICE void accumulate(Texel<T>& sum, float weight, Texel<T> value) {
#pragma unroll
  for (int i = 0; i < sum.kCount; ++i) sum.channel[i] += weight != 0 ? weight * value.channel[i] : 0;
}

template <class T, int Axes>
__HEDDLE_DEVICE Texel<T> filter(const Texture& texture, int level, float3 at, int layer) {
  const bool linear = Texel<T>::kIsFloat && texture.sampling.filterMode == cudaFilterModeLinear;
  const Footprint<T, Axes> footprint(texture, level, at, layer, linear);
  if (!linear) return footprint.at(0);
  Texel<T> sum = {};
#pragma nounroll
  for (int corner = 0; corner < 1 << Axes; ++corner) accumulate(sum, footprint.weight(corner), footprint.at(corner));
  return sum;
}

__HEDDLE_DEVICE const Texture& texture_at(unsigned long long handle) {
  return *reinterpret_cast<const Texture*>(handle);
}

template <class T, int Axes>
__HEDDLE_DEVICE T sample(cudaTextureObject_t handle, float3 at, int layer) {
  return __builtin_bit_cast(T, filter<T, Axes>(texture_at(handle), 0, at, layer));
}

template <class T, int Axes>
__HEDDLE_DEVICE T sample(cudaTextureObject_t handle, float3 at, int layer, float level) {
  const cudaTextureDesc& sampling = texture_at(handle).sampling;
  level = fminf(fmaxf(level + sampling.mipmapLevelBias, sampling.minMipmapLevelClamp), sampling.maxMipmapLevelClamp);
  if (!Texel<T>::kIsFloat || sampling.mipmapFilterMode == cudaFilterModePoint) {
    return __builtin_bit_cast(T, filter<T, Axes>(texture_at(handle), static_cast<int>(level + 0.5f), at, layer));
  }
  const int finer = static_cast<int>(level);
  const float excess = rintf((level - finer) * 256) / 256;
  Texel<T> sum = {};
#pragma nounroll
  for (int coarser = 0; coarser <= (excess > 0); ++coarser) {
    accumulate(sum, coarser ? excess : 1 - excess, filter<T, Axes>(texture_at(handle), finer + coarser, at, layer));
  }
  return __builtin_bit_cast(T, sum);
}

/// The mipmap level at which the longer of two steps, in the texture's coordinates, spans one element.
template <int Axes>
__HEDDLE_DEVICE float level_of(cudaTextureObject_t handle, float3 along_x, float3 along_y) {
  const Texture& texture = texture_at(handle);
  const auto square_length = [&](float3 step) {
    const float parts[] = {step.x, step.y, step.z};
    float sum = 0;
#pragma unroll
    for (int axis = 0; axis < Axes; ++axis) {
      const float elements = parts[axis] * (texture.sampling.normalizedCoords ? texture.levels[0].size[axis] : 1);
      sum += elements * elements;
    }
    return sum;
  };
  return log2f(fmaxf(square_length(along_x), square_length(along_y))) / 2;
}
__HEDDLE_DEVICE float3 as_step(float step) { return {step, 0, 0}; }
__HEDDLE_DEVICE float3 as_step(float2 step) { return {step.x, step.y, 0}; }
__HEDDLE_DEVICE float3 as_step(float4 step) { return {step.x, step.y, step.z}; }

/// The face that a direction points at.
struct CubeFace {
  int axis;
  float sign;

  __HEDDLE_DEVICE_MEMBER explicit CubeFace(float3 at)
      : axis(fabsf(at.z) >= fmaxf(fabsf(at.x), fabsf(at.y)) ? 2 : fabsf(at.y) >= fabsf(at.x)),
        sign((axis == 0   ? at.x
              : axis == 1 ? at.y
                          : at.z) < 0
                 ? -1
                 : 1) {}

  /// A vector's parts across the face, down it, and towards it.
  __HEDDLE_DEVICE_MEMBER float3 project(float3 v) const {
    return {axis == 0   ? -v.z * sign
            : axis == 1 ? v.x
                        : v.x * sign,
            axis == 1 ? v.z * sign : -v.y,
            (axis == 0   ? v.x
             : axis == 1 ? v.y
                         : v.z) *
                sign};
  }
};

template <class = void>
__HEDDLE_DEVICE float cube_level(cudaTextureObject_t handle, float3 direction, float4 along_x, float4 along_y) {
  const CubeFace face(direction);
  const float3 at = face.project(direction);
  const auto on_face = [&](float4 change) {
    const float3 step = face.project(as_step(change));
    return float3{(step.x - at.x * step.z / at.z) / (2 * at.z), (step.y - at.y * step.z / at.z) / (2 * at.z), 0};
  };
  return level_of<2>(handle, on_face(along_x), on_face(along_y));
}

/// `level` is nothing or one float.
template <class T, class... Level>
__HEDDLE_DEVICE T sample_cube(cudaTextureObject_t handle, float x, float y, float z, int layer, Level... level) {
  const CubeFace face({x, y, z});
  const float3 at = face.project({x, y, z});
  const int last_layer = texture_at(handle).levels[0].size[2] / 6 - 1;
  const int slice = 6 * (layer < 0 ? 0 : layer < last_layer ? layer : last_layer) + 2 * face.axis + (face.sign < 0);
  return sample<T, 2>(handle, {(at.x / at.z + 1) / 2, (at.y / at.z + 1) / 2, 0}, slice, level...);
}

template <class T>
__HEDDLE_DEVICE T fetch(cudaTextureObject_t handle, int x) {
  const Texture& texture = texture_at(handle);
  return static_cast<unsigned>(x) < static_cast<unsigned>(texture.levels[0].size[0])
             ? __builtin_bit_cast(T, load<T>(texture, texture.levels[0], x, 0, 0))
             : T();
}

template <class T>
__HEDDLE_DEVICE T gather(cudaTextureObject_t handle, float x, float y, int component) {
  const Footprint<T, 2> footprint(texture_at(handle), 0, {x, y, 0}, 0, true);
  return {footprint.at(2).channel[component & 3], footprint.at(3).channel[component & 3],
          footprint.at(1).channel[component & 3], footprint.at(0).channel[component & 3]};
}

}  // namespace __heddle

// Each fetch has one form that returns its result and one that stores it.
#define __HEDDLE_FETCH(name, result, ...)                                       \
  template <class T>                                                            \
  __HEDDLE_DEVICE T name(cudaTextureObject_t texture, __VA_ARGS__) {            \
    return __heddle::result;                                                    \
  }                                                                             \
  template <class T>                                                            \
  __HEDDLE_DEVICE void name(T* out, cudaTextureObject_t texture, __VA_ARGS__) { \
    *out = __heddle::result;                                                    \
  }
#define __HEDDLE_SAMPLE(axes, ...) sample<T, axes>(texture, __VA_ARGS__)
#define __HEDDLE_SAMPLE_BY_STEPS(axes, ...) \
  sample<T, axes>(texture, __VA_ARGS__, __heddle::level_of<axes>(texture, __heddle::as_step(dx), __heddle::as_step(dy)))
#define __HEDDLE_CUBE_BY_STEPS(layer) \
  sample_cube<T>(texture, x, y, z, layer, __heddle::cube_level(texture, {x, y, z}, dx, dy))

__HEDDLE_FETCH(tex1Dfetch, fetch<T>(texture, x), int x)
__HEDDLE_FETCH(tex1D, __HEDDLE_SAMPLE(1, {x, 0, 0}, 0), float x)
__HEDDLE_FETCH(tex2D, __HEDDLE_SAMPLE(2, {x, y, 0}, 0), float x, float y)
__HEDDLE_FETCH(tex3D, __HEDDLE_SAMPLE(3, {x, y, z}, 0), float x, float y, float z)
__HEDDLE_FETCH(tex1DLayered, __HEDDLE_SAMPLE(1, {x, 0, 0}, layer), float x, int layer)
__HEDDLE_FETCH(tex2DLayered, __HEDDLE_SAMPLE(2, {x, y, 0}, layer), float x, float y, int layer)
__HEDDLE_FETCH(tex1DLod, __HEDDLE_SAMPLE(1, {x, 0, 0}, 0, level), float x, float level)
__HEDDLE_FETCH(tex2DLod, __HEDDLE_SAMPLE(2, {x, y, 0}, 0, level), float x, float y, float level)
__HEDDLE_FETCH(tex3DLod, __HEDDLE_SAMPLE(3, {x, y, z}, 0, level), float x, float y, float z, float level)
__HEDDLE_FETCH(tex1DLayeredLod, __HEDDLE_SAMPLE(1, {x, 0, 0}, layer, level), float x, int layer, float level)
__HEDDLE_FETCH(tex2DLayeredLod, __HEDDLE_SAMPLE(2, {x, y, 0}, layer, level), float x, float y, int layer, float level)
__HEDDLE_FETCH(texCubemap, sample_cube<T>(texture, x, y, z, 0), float x, float y, float z)
__HEDDLE_FETCH(texCubemapLayered, sample_cube<T>(texture, x, y, z, layer), float x, float y, float z, int layer)
__HEDDLE_FETCH(texCubemapLod, sample_cube<T>(texture, x, y, z, 0, level), float x, float y, float z, float level)
__HEDDLE_FETCH(texCubemapLayeredLod, sample_cube<T>(texture, x, y, z, layer, level), float x, float y, float z,
               int layer, float level)
__HEDDLE_FETCH(tex1DGrad, __HEDDLE_SAMPLE_BY_STEPS(1, {x, 0, 0}, 0), float x, float dx, float dy)
__HEDDLE_FETCH(tex2DGrad, __HEDDLE_SAMPLE_BY_STEPS(2, {x, y, 0}, 0), float x, float y, float2 dx, float2 dy)
__HEDDLE_FETCH(tex3DGrad, __HEDDLE_SAMPLE_BY_STEPS(3, {x, y, z}, 0), float x, float y, float z, float4 dx, float4 dy)
__HEDDLE_FETCH(tex1DLayeredGrad, __HEDDLE_SAMPLE_BY_STEPS(1, {x, 0, 0}, layer), float x, int layer, float dx, float dy)
__HEDDLE_FETCH(tex2DLayeredGrad, __HEDDLE_SAMPLE_BY_STEPS(2, {x, y, 0}, layer), float x, float y, int layer, float2 dx,
               float2 dy)
__HEDDLE_FETCH(texCubemapGrad, __HEDDLE_CUBE_BY_STEPS(0), float x, float y, float z, float4 dx, float4 dy)
__HEDDLE_FETCH(texCubemapLayeredGrad, __HEDDLE_CUBE_BY_STEPS(layer), float x, float y, float z, int layer, float4 dx,
               float4 dy)
__HEDDLE_FETCH(tex2Dgather, gather<T>(texture, x, y, component), float x, float y, int component = 0)

#undef __HEDDLE_FETCH
#undef __HEDDLE_SAMPLE
#undef __HEDDLE_SAMPLE_BY_STEPS
#undef __HEDDLE_CUBE_BY_STEPS

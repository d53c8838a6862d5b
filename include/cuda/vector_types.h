// char1 to double4, with the sizes and alignments that they have on a GPU, and dim3.
#pragma once
#define __VECTOR_TYPES_H__

#include "host_defines.h"

/// Applies `X(name, element)` to each family of vector types.
#define __HEDDLE_VECTOR_FAMILIES(X) \
  X(char, signed char)              \
  X(uchar, unsigned char)           \
  X(short, short)                   \
  X(ushort, unsigned short)         \
  X(int, int)                       \
  X(uint, unsigned int)             \
  X(float, float)                   \
  __HEDDLE_WIDE_VECTOR_FAMILIES(X)

/// The families of 8-byte elements, which also have `NAME4_16a` and `NAME4_32a`.
#define __HEDDLE_WIDE_VECTOR_FAMILIES(X) \
  X(long, long)                          \
  X(ulong, unsigned long)                \
  X(longlong, long long)                 \
  X(ulonglong, unsigned long long)       \
  X(double, double)

#define __HEDDLE_VECTOR(name, element, alignment, ...) \
  typedef struct __align__(alignment) name {           \
    element __VA_ARGS__;                               \
  } name;

#define __HEDDLE_VECTORS(name, element)                        \
  __HEDDLE_VECTOR(name##1, element, sizeof(element), x)        \
  __HEDDLE_VECTOR(name##2, element, 2 * sizeof(element), x, y) \
  __HEDDLE_VECTOR(name##3, element, sizeof(element), x, y, z)  \
  __HEDDLE_VECTOR(name##4, element, sizeof(element) < 4 ? 4 * sizeof(element) : 16, x, y, z, w)

#define __HEDDLE_ALIGNED_VECTORS(name, element)         \
  __HEDDLE_VECTOR(name##4_16a, element, 16, x, y, z, w) \
  __HEDDLE_VECTOR(name##4_32a, element, 32, x, y, z, w)

__HEDDLE_VECTOR_FAMILIES(__HEDDLE_VECTORS)
__HEDDLE_WIDE_VECTOR_FAMILIES(__HEDDLE_ALIGNED_VECTORS)

#undef __HEDDLE_VECTOR
#undef __HEDDLE_VECTORS
#undef __HEDDLE_ALIGNED_VECTORS

/// The extent of a grid or a block. What is left out is 1.
typedef struct dim3 {
  unsigned int x, y, z;
#ifdef __cplusplus
  __HEDDLE_ANYWHERE constexpr dim3(unsigned int width = 1, unsigned int height = 1, unsigned int depth = 1)
      : x(width), y(height), z(depth) {}
  __HEDDLE_ANYWHERE constexpr dim3(uint3 extent) : x(extent.x), y(extent.y), z(extent.z) {}
  __HEDDLE_ANYWHERE constexpr operator uint3() const { return uint3{x, y, z}; }
#endif
} dim3;

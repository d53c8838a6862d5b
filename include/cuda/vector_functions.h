// make_char1 to make_double4.
#pragma once
#define __VECTOR_FUNCTIONS_H__

#include "vector_types.h"

#define __HEDDLE_MAKE(type, parameters, ...)             \
  static __HEDDLE_ANYWHERE type make_##type parameters { \
    type made = {__VA_ARGS__};                           \
    return made;                                         \
  }

#define __HEDDLE_MAKERS(name, T)                   \
  __HEDDLE_MAKE(name##1, (T x), x)                 \
  __HEDDLE_MAKE(name##2, (T x, T y), x, y)         \
  __HEDDLE_MAKE(name##3, (T x, T y, T z), x, y, z) \
  __HEDDLE_MAKE(name##4, (T x, T y, T z, T w), x, y, z, w)

#define __HEDDLE_ALIGNED_MAKERS(name, T)                       \
  __HEDDLE_MAKE(name##4_16a, (T x, T y, T z, T w), x, y, z, w) \
  __HEDDLE_MAKE(name##4_32a, (T x, T y, T z, T w), x, y, z, w)

__HEDDLE_VECTOR_FAMILIES(__HEDDLE_MAKERS)
__HEDDLE_WIDE_VECTOR_FAMILIES(__HEDDLE_ALIGNED_MAKERS)

#undef __HEDDLE_MAKE
#undef __HEDDLE_MAKERS
#undef __HEDDLE_ALIGNED_MAKERS

// The global min and max, for host and device. Mixed arguments are compared in their common type.
#pragma once

#include "math.h"

// As templates they give way to any definition of the program's own, yet are preferred to std::min and std::max.
#define __HEDDLE_SELECT(name, builtin, R, A, B)           \
  template <int = 0>                                      \
  __HEDDLE_ANYWHERE R name(A a, B b) {                    \
    return builtin(static_cast<R>(a), static_cast<R>(b)); \
  }
#define __HEDDLE_INTEGERS(name, T)                                               \
  __HEDDLE_SELECT(name, __builtin_elementwise_##name, T, T, T)                   \
  __HEDDLE_SELECT(name, __builtin_elementwise_##name, unsigned T, unsigned T, T) \
  __HEDDLE_SELECT(name, __builtin_elementwise_##name, unsigned T, T, unsigned T) \
  __HEDDLE_SELECT(name, __builtin_elementwise_##name, unsigned T, unsigned T, unsigned T)
#define __HEDDLE_OVERLOADS(name)                           \
  __HEDDLE_INTEGERS(name, int)                             \
  __HEDDLE_INTEGERS(name, long)                            \
  __HEDDLE_INTEGERS(name, long long)                       \
  __HEDDLE_SELECT(name, ::f##name##f, float, float, float) \
  __HEDDLE_SELECT(name, ::f##name, double, double, double) \
  __HEDDLE_SELECT(name, ::f##name, double, float, double)  \
  __HEDDLE_SELECT(name, ::f##name, double, double, float)

__HEDDLE_OVERLOADS(min)
__HEDDLE_OVERLOADS(max)

// Device code has these from Clang.
#define __HEDDLE_ON_HOST(name, T) \
  template <int = 0>              \
  inline T name##min(T a, T b) {  \
    return b < a ? b : a;         \
  }                               \
  template <int = 0>              \
  inline T name##max(T a, T b) {  \
    return a < b ? b : a;         \
  }

__HEDDLE_ON_HOST(u, unsigned)
__HEDDLE_ON_HOST(ll, long long)
__HEDDLE_ON_HOST(ull, unsigned long long)

#undef __HEDDLE_ON_HOST
#undef __HEDDLE_SELECT
#undef __HEDDLE_INTEGERS
#undef __HEDDLE_OVERLOADS

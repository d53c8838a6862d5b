// Atomic functions. They order nothing but themselves, and return the old value.
#pragma once

#include "intrinsics.h"

#define __HEDDLE_ATOMIC(name, operation, scope, T)                               \
  __HEDDLE_DEVICE T name(T* address, T value) {                                  \
    return __scoped_atomic_##operation(address, value, __ATOMIC_RELAXED, scope); \
  }
#define __HEDDLE_ATOMIC_INTEGERS(name, operation, scope) \
  __HEDDLE_ATOMIC(name, operation, scope, int)           \
  __HEDDLE_ATOMIC(name, operation, scope, unsigned)      \
  __HEDDLE_ATOMIC(name, operation, scope, unsigned long long)
#define __HEDDLE_ATOMIC_ALL_INTEGERS(name, operation, scope) \
  __HEDDLE_ATOMIC_INTEGERS(name, operation, scope)           \
  __HEDDLE_ATOMIC(name, operation, scope, long long)

#define __HEDDLE_COMPARE_AND_SWAP(name, scope, T)                                                                    \
  __HEDDLE_DEVICE T name(T* address, T expected, T value) {                                                          \
    __scoped_atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope); \
    return expected;                                                                                                 \
  }

#define __HEDDLE_ATOMICS(suffix, scope)                                                                       \
  __HEDDLE_ATOMIC_INTEGERS(atomicAdd##suffix, fetch_add, scope)                                               \
  __HEDDLE_ATOMIC(atomicAdd##suffix, fetch_add, scope, float)                                                 \
  template <int = 0> /* Programs for old GPUs define their own, which then wins. */                           \
  __HEDDLE_ATOMIC(atomicAdd##suffix, fetch_add, scope, double)                                                \
      __HEDDLE_ATOMIC(atomicSub##suffix, fetch_sub, scope, int)                                               \
          __HEDDLE_ATOMIC(atomicSub##suffix, fetch_sub, scope, unsigned)                                      \
              __HEDDLE_ATOMIC_INTEGERS(atomicExch##suffix, exchange_n, scope)                                 \
                  __HEDDLE_DEVICE float atomicExch##suffix(float* address, float value) {                     \
    return __uint_as_float(atomicExch##suffix(reinterpret_cast<unsigned*>(address), __float_as_uint(value))); \
  }                                                                                                           \
  __HEDDLE_ATOMIC_ALL_INTEGERS(atomicMin##suffix, fetch_min, scope)                                           \
  __HEDDLE_ATOMIC_ALL_INTEGERS(atomicMax##suffix, fetch_max, scope)                                           \
  __HEDDLE_ATOMIC_ALL_INTEGERS(atomicAnd##suffix, fetch_and, scope)                                           \
  __HEDDLE_ATOMIC_ALL_INTEGERS(atomicOr##suffix, fetch_or, scope)                                             \
  __HEDDLE_ATOMIC_ALL_INTEGERS(atomicXor##suffix, fetch_xor, scope)                                           \
  __HEDDLE_ATOMIC(atomicInc##suffix, fetch_uinc, scope, unsigned)                                             \
  __HEDDLE_ATOMIC(atomicDec##suffix, fetch_udec, scope, unsigned)                                             \
  __HEDDLE_COMPARE_AND_SWAP(atomicCAS##suffix, scope, int)                                                    \
  __HEDDLE_COMPARE_AND_SWAP(atomicCAS##suffix, scope, unsigned)                                               \
  __HEDDLE_COMPARE_AND_SWAP(atomicCAS##suffix, scope, unsigned short)                                         \
  __HEDDLE_COMPARE_AND_SWAP(atomicCAS##suffix, scope, unsigned long long)

__HEDDLE_ATOMICS(, __MEMORY_SCOPE_DEVICE)
__HEDDLE_ATOMICS(_block, __MEMORY_SCOPE_WRKGRP)
__HEDDLE_ATOMICS(_system, __MEMORY_SCOPE_SYSTEM)

#undef __HEDDLE_ATOMIC
#undef __HEDDLE_ATOMIC_INTEGERS
#undef __HEDDLE_ATOMIC_ALL_INTEGERS
#undef __HEDDLE_COMPARE_AND_SWAP
#undef __HEDDLE_ATOMICS

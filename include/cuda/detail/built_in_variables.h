// threadIdx, blockIdx, blockDim, gridDim and warpSize.
#pragma once

#include "../vector_types.h"

// Each member is a property, which reads a register. Unlike Clang's own, these variables can be copied.
#define __HEDDLE_AXIS(source, axis)                        \
  __declspec(property(get = __read_##axis)) unsigned axis; \
  __HEDDLE_DEVICE unsigned __read_##axis() { return __nvvm_read_ptx_sreg_##source##_##axis(); }
#define __HEDDLE_BUILT_IN(name, source)                                      \
  struct __heddle_##name {                                                   \
    __HEDDLE_AXIS(source, x)                                                 \
    __HEDDLE_AXIS(source, y)                                                 \
    __HEDDLE_AXIS(source, z)                                                 \
    __HEDDLE_DEVICE_MEMBER operator dim3() const { return dim3(x, y, z); }   \
    __HEDDLE_DEVICE_MEMBER operator uint3() const { return uint3{x, y, z}; } \
  };                                                                         \
  extern const __device__ __attribute__((weak)) __heddle_##name name;

__HEDDLE_BUILT_IN(threadIdx, tid)
__HEDDLE_BUILT_IN(blockIdx, ctaid)
__HEDDLE_BUILT_IN(blockDim, ntid)
__HEDDLE_BUILT_IN(gridDim, nctaid)

__device__ const int warpSize = 32;

#undef __HEDDLE_AXIS
#undef __HEDDLE_BUILT_IN

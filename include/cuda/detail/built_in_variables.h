// threadIdx, blockIdx, blockDim, gridDim and warpSize.
#pragma once

#include <__clang_cuda_builtin_vars.h>

#include "../vector_types.h"

#define __HEDDLE_CONVERSIONS(type)                                                    \
  __HEDDLE_DEVICE_MEMBER inline type::operator dim3() const { return dim3(x, y, z); } \
  __HEDDLE_DEVICE_MEMBER inline type::operator uint3() const { return uint3{x, y, z}; }

__HEDDLE_CONVERSIONS(__cuda_builtin_threadIdx_t)
__HEDDLE_CONVERSIONS(__cuda_builtin_blockIdx_t)
__HEDDLE_CONVERSIONS(__cuda_builtin_blockDim_t)
__HEDDLE_CONVERSIONS(__cuda_builtin_gridDim_t)

#undef __HEDDLE_CONVERSIONS

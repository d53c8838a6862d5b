// IEEE 754's 16-bit floating-point type `__half`, and its pair `__half2`.
#pragma once
#define __CUDA_FP16_H__

#ifdef __cplusplus
#define __CUDA_FP16_TYPES_EXIST__

#include "detail/narrow_rounding.h"

namespace __heddle {
struct HalfFormat {
  static __HEDDLE_ANYWHERE unsigned short encode(float value) {
    return bit_cast<unsigned short>(static_cast<_Float16>(value));
  }
  static __HEDDLE_ANYWHERE float decode(unsigned short bits) { return bit_cast<_Float16>(bits); }
};
}  // namespace __heddle

#define __HEDDLE_T __half
#define __HEDDLE_PAIR __half2
#define __HEDDLE_NAME(before, after) before##half##after
#define __HEDDLE_FORMAT __heddle::HalfFormat
#include "detail/narrow_float.h"

typedef __half half, nv_half, __nv_half;
typedef __half2 half2, nv_half2, __nv_half2;

#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)

#endif

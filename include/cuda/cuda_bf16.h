// `__nv_bfloat16`, the upper half of a float, and its pair `__nv_bfloat162`.
#pragma once
#define __CUDA_BF16_H__

#ifdef __cplusplus
#define __CUDA_BF16_TYPES_EXIST__

#include "cuda_fp16.h"  // Programs rely on this.

namespace __heddle {
struct BfloatFormat {
  static __HEDDLE_ANYWHERE unsigned short encode(float value) {
    const unsigned bits = bit_cast<unsigned>(value);
    return static_cast<unsigned short>(value == value ? (bits + 0x7fff + (bits >> 16 & 1)) >> 16 : 0x7fff);
  }
  static __HEDDLE_ANYWHERE float decode(unsigned short bits) {
    return bit_cast<float>(static_cast<unsigned>(bits) << 16);
  }
};
}  // namespace __heddle

#define __HEDDLE_T __nv_bfloat16
#define __HEDDLE_PAIR __nv_bfloat162
#define __HEDDLE_NAME(before, after) before##bfloat16##after
#define __HEDDLE_FORMAT __heddle::BfloatFormat
#include "detail/narrow_float.h"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)

#endif

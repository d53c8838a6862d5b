// Half and bfloat16 for inline PTX, as their bits. The arithmetic is that of the public headers.
#include "cuda_bf16.h"

#define HEDDLE_ROUNDING(name, suffix)                                \
  __device__ unsigned short __heddle_float2##name##suffix(float x) { \
    return __##name##_as_ushort(__float2##name##suffix(x));          \
  }

#define HEDDLE_ATOMIC_ADD(name, T, Bits)                              \
  __device__ Bits __heddle_atomic_add_##name(T* address, Bits bits) { \
    T value;                                                          \
    __builtin_memcpy(&value, &bits, sizeof bits);                     \
    value = atomicAdd(address, value);                                \
    __builtin_memcpy(&bits, &value, sizeof bits);                     \
    return bits;                                                      \
  }

#define HEDDLE_NARROW(name, T)               \
  HEDDLE_ROUNDING(name, _rn)                 \
  HEDDLE_ROUNDING(name, _rz)                 \
  HEDDLE_ROUNDING(name, _rd)                 \
  HEDDLE_ROUNDING(name, _ru)                 \
  HEDDLE_ATOMIC_ADD(name, T, unsigned short) \
  HEDDLE_ATOMIC_ADD(name##2, T##2, unsigned) \
  __device__ float __heddle_##name##2float(unsigned short bits) { return __##name##2float(__ushort_as_##name(bits)); }

extern "C" {

HEDDLE_NARROW(half, __half)
HEDDLE_NARROW(bfloat16, __nv_bfloat16)

__device__ float __heddle_int_to_odd(int x) { return __heddle::round_to_odd(x); }
__device__ float __heddle_uint_to_odd(unsigned x) { return __heddle::round_to_odd(x); }
__device__ float __heddle_ll_to_odd(long long x) { return __heddle::round_to_odd(x); }
__device__ float __heddle_ull_to_odd(unsigned long long x) { return __heddle::round_to_odd(x); }
__device__ float __heddle_double_to_odd(double x) { return __heddle::round_to_odd(x); }
__device__ float __heddle_fma_to_odd(float a, float b, float c) { return __heddle::fma_to_odd(a, b, c); }
}

// The 8-bit floating-point types, alone and in twos and fours. They are for storage: all that they do is convert.
#pragma once
#define __CUDA_FP8_H__

#ifdef __cplusplus
#define __CUDA_FP8_TYPES_EXIST__

#include "cuda_bf16.h"

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;

/// What becomes of a number that is too large: infinity (in E4M3, which has none, a NaN), or the largest finite one.
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

namespace __heddle {

/// Rounds to nearest, and a tie to even.
__HEDDLE_ANYWHERE __nv_fp8_storage_t encode_fp8(float value, __nv_saturation_t saturation,
                                                __nv_fp8_interpretation_t format) {
  const unsigned fraction_bits = format == __NV_E4M3 ? 3 : 2, bias = format == __NV_E4M3 ? 7 : 15;
  const unsigned largest = format == __NV_E4M3 ? 0x7e : 0x7b, dropped = 23 - fraction_bits;
  const unsigned bits = bit_cast<unsigned>(value), size = bits & 0x7fffffff;
  // The last place of this float is worth the least denormal, so that adding it does the rounding.
  const unsigned rounder = (128 - bias + dropped) << 23;
  const unsigned denormal = bit_cast<unsigned>(bit_cast<float>(size) + bit_cast<float>(rounder)) - rounder;
  const unsigned normal = (size - ((127 - bias) << 23) + (1u << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
  const unsigned code = size < (128 - bias) << 23 ? denormal : normal, limit = largest + (saturation == __NV_NOSAT);
  return static_cast<__nv_fp8_storage_t>(value != value ? 0x7f : (bits >> 31 << 7) | (code < limit ? code : limit));
}

/// A half holds every value of both formats.
__HEDDLE_ANYWHERE __half decode_fp8(__nv_fp8_storage_t code, __nv_fp8_interpretation_t format) {
  const unsigned size = code & 0x7f;
  if (size > (format == __NV_E4M3 ? 0x7e : 0x7c)) return CUDART_NAN_FP16;
  if (format == __NV_E5M2) return __ushort_as_half(static_cast<unsigned short>(code << 8));
  return 256 * __half2float(__ushort_as_half(static_cast<unsigned short>((code & 0x80) << 8 | size << 7)));
}

}  // namespace __heddle

#define __HEDDLE_TO_FP8(name, Scalar, pair_name, Pair, as_float)                                                      \
  static __HEDDLE_ANYWHERE __nv_fp8_storage_t __nv_cvt_##name##_to_fp8(Scalar a, __nv_saturation_t saturation,        \
                                                                       __nv_fp8_interpretation_t format) {            \
    return __heddle::encode_fp8(as_float(a), saturation, format);                                                     \
  }                                                                                                                   \
  static __HEDDLE_ANYWHERE __nv_fp8x2_storage_t __nv_cvt_##pair_name##_to_fp8x2(Pair a, __nv_saturation_t saturation, \
                                                                                __nv_fp8_interpretation_t format) {   \
    return static_cast<__nv_fp8x2_storage_t>(__nv_cvt_##name##_to_fp8(Scalar{a.x}, saturation, format) |              \
                                             __nv_cvt_##name##_to_fp8(Scalar{a.y}, saturation, format) << 8);         \
  }

__HEDDLE_TO_FP8(double, double, double2, double2, __heddle::round_to_odd)
__HEDDLE_TO_FP8(float, float, float2, float2, __heddle::round_to_odd)
__HEDDLE_TO_FP8(halfraw, __half_raw, halfraw2, __half2_raw, __half2float)
__HEDDLE_TO_FP8(bfloat16raw, __nv_bfloat16_raw, bfloat16raw2, __nv_bfloat162_raw, __bfloat162float)

static __HEDDLE_ANYWHERE __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t code, __nv_fp8_interpretation_t format) {
  return __half_raw{__half_as_ushort(__heddle::decode_fp8(code, format))};
}
static __HEDDLE_ANYWHERE __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t codes,
                                                                __nv_fp8_interpretation_t format) {
  return __half2_raw{__nv_cvt_fp8_to_halfraw(codes & 0xff, format).x, __nv_cvt_fp8_to_halfraw(codes >> 8, format).x};
}

#define __HEDDLE_CONVERTS(Self, format, Number, as_float, from_half)                                            \
  __HEDDLE_ANYWHERE explicit Self(Number a) : __x(__heddle::encode_fp8(as_float(a), __NV_SATFINITE, format)) {} \
  __HEDDLE_ANYWHERE explicit operator Number() const { return from_half(__heddle::decode_fp8(__x, format)); }
#define __HEDDLE_CONVERTS_INTEGER(Self, format, Integer) \
  __HEDDLE_CONVERTS(Self, format, Integer, __heddle::round_to_odd, __heddle::to_integer<Integer>)
#define __HEDDLE_CONVERTS_INTEGERS(Self, format, Integer) \
  __HEDDLE_CONVERTS_INTEGER(Self, format, signed Integer) __HEDDLE_CONVERTS_INTEGER(Self, format, unsigned Integer)

#define __HEDDLE_FP8_TYPES(One, Two, Four, format)                                                           \
  struct One {                                                                                               \
    One() = default;                                                                                         \
    __HEDDLE_CONVERTS(One, format, __half, __half2float, )                                                   \
    __HEDDLE_CONVERTS(One, format, __nv_bfloat16, __bfloat162float, __half2float)                            \
    __HEDDLE_CONVERTS(One, format, float, , __half2float)                                                    \
    __HEDDLE_CONVERTS(One, format, double, __heddle::round_to_odd, __half2float)                             \
    __HEDDLE_CONVERTS_INTEGER(One, format, char)                                                             \
    __HEDDLE_CONVERTS_INTEGERS(One, format, char)                                                            \
    __HEDDLE_CONVERTS_INTEGERS(One, format, short)                                                           \
    __HEDDLE_CONVERTS_INTEGERS(One, format, int)                                                             \
    __HEDDLE_CONVERTS_INTEGERS(One, format, long)                                                            \
    __HEDDLE_CONVERTS_INTEGERS(One, format, long long)                                                       \
    __HEDDLE_ANYWHERE explicit operator bool() const { return (__x & 0x7f) != 0; }                           \
                                                                                                             \
    __nv_fp8_storage_t __x;                                                                                  \
  };                                                                                                         \
                                                                                                             \
  struct Two {                                                                                               \
    Two() = default;                                                                                         \
    __HEDDLE_ANYWHERE explicit Two(__half2 a) : Two(__half22float2(a)) {}                                    \
    __HEDDLE_ANYWHERE explicit Two(__nv_bfloat162 a) : Two(__bfloat1622float2(a)) {}                         \
    __HEDDLE_ANYWHERE explicit Two(float2 a) : __x(__nv_cvt_float2_to_fp8x2(a, __NV_SATFINITE, format)) {}   \
    __HEDDLE_ANYWHERE explicit Two(double2 a) : __x(__nv_cvt_double2_to_fp8x2(a, __NV_SATFINITE, format)) {} \
    __HEDDLE_ANYWHERE explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, format); }  \
    __HEDDLE_ANYWHERE explicit operator float2() const {                                                     \
      return __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format));                                        \
    }                                                                                                        \
                                                                                                             \
    __nv_fp8x2_storage_t __x;                                                                                \
  };                                                                                                         \
                                                                                                             \
  struct Four {                                                                                              \
    Four() = default;                                                                                        \
    __HEDDLE_ANYWHERE explicit Four(__half2 low, __half2 high) : Four(Two(low), Two(high)) {}                \
    __HEDDLE_ANYWHERE explicit Four(__nv_bfloat162 low, __nv_bfloat162 high) : Four(Two(low), Two(high)) {}  \
    __HEDDLE_ANYWHERE explicit Four(float4 a) : Four(Two(float2{a.x, a.y}), Two(float2{a.z, a.w})) {}        \
    __HEDDLE_ANYWHERE explicit Four(double4 a) : Four(Two(double2{a.x, a.y}), Two(double2{a.z, a.w})) {}     \
    __HEDDLE_ANYWHERE explicit operator float4() const {                                                     \
      const __half2 low = __nv_cvt_fp8x2_to_halfraw2(__x & 0xffff, format),                                  \
                    high = __nv_cvt_fp8x2_to_halfraw2(__x >> 16, format);                                    \
      return float4{low.x, low.y, high.x, high.y};                                                           \
    }                                                                                                        \
                                                                                                             \
    __nv_fp8x4_storage_t __x;                                                                                \
                                                                                                             \
   private:                                                                                                  \
    __HEDDLE_ANYWHERE Four(Two low, Two high) : __x(low.__x | static_cast<unsigned>(high.__x) << 16) {}      \
  };

__HEDDLE_FP8_TYPES(__nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3, __NV_E4M3)
__HEDDLE_FP8_TYPES(__nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2, __NV_E5M2)

#undef __HEDDLE_TO_FP8
#undef __HEDDLE_CONVERTS
#undef __HEDDLE_CONVERTS_INTEGER
#undef __HEDDLE_CONVERTS_INTEGERS
#undef __HEDDLE_FP8_TYPES

#endif

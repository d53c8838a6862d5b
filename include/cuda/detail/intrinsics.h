// Integer, conversion, directed-rounding and fast floating-point intrinsics.
#pragma once

#include "../vector_types.h"

#include <__clang_cuda_libdevice_declares.h>

// Each defines `__NAME` as libdevice's `__nv_TARGET`.
#define __HEDDLE_UNARY_AS(R, name, target, A) \
  __HEDDLE_DEVICE R __##name(A a) { return __nv_##target(a); }
#define __HEDDLE_BINARY_AS(R, name, target, A) \
  __HEDDLE_DEVICE R __##name(A a, A b) { return __nv_##target(a, b); }
#define __HEDDLE_UNARY(R, name, A) __HEDDLE_UNARY_AS(R, name, name, A)
#define __HEDDLE_BINARY(R, name, A) __HEDDLE_BINARY_AS(R, name, name, A)
#define __HEDDLE_TERNARY(R, name, A) \
  __HEDDLE_DEVICE R __##name(A a, A b, A c) { return __nv_##name(a, b, c); }
#define __HEDDLE_ROUNDED(define, R, name, A) \
  define(R, name##_rn, A) define(R, name##_rz, A) define(R, name##_ru, A) define(R, name##_rd, A)

// Integers.
__HEDDLE_UNARY(unsigned, brev, unsigned)
__HEDDLE_UNARY(unsigned long long, brevll, unsigned long long)
__HEDDLE_UNARY(int, clz, int)
__HEDDLE_UNARY(int, clzll, long long)
__HEDDLE_UNARY(int, ffs, int)
__HEDDLE_UNARY(int, ffsll, long long)
__HEDDLE_UNARY(int, popc, unsigned)
__HEDDLE_UNARY(int, popcll, unsigned long long)
__HEDDLE_BINARY(int, hadd, int)
__HEDDLE_BINARY(int, rhadd, int)
__HEDDLE_BINARY(unsigned, uhadd, unsigned)
__HEDDLE_BINARY(unsigned, urhadd, unsigned)
__HEDDLE_BINARY(int, mul24, int)
__HEDDLE_BINARY(unsigned, umul24, unsigned)
__HEDDLE_BINARY(int, mulhi, int)
__HEDDLE_BINARY(unsigned, umulhi, unsigned)
__HEDDLE_BINARY(long long, mul64hi, long long)
__HEDDLE_BINARY(unsigned long long, umul64hi, unsigned long long)
__HEDDLE_TERNARY(unsigned, byte_perm, unsigned)
__HEDDLE_TERNARY(unsigned, usad, unsigned)
__HEDDLE_DEVICE unsigned __sad(int a, int b, unsigned sum) { return __nv_sad(a, b, sum); }

__HEDDLE_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __builtin_elementwise_fshl(high, low, shift);
}
__HEDDLE_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __builtin_elementwise_fshr(high, low, shift);
}
__HEDDLE_DEVICE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}
__HEDDLE_DEVICE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_r(low, high, shift) : high;
}
__HEDDLE_DEVICE unsigned __fns(unsigned mask, unsigned base, int offset) { return __nvvm_fns(mask, base, offset); }

// Reinterpreting bits.
__HEDDLE_DEVICE int __float_as_int(float a) { return __builtin_bit_cast(int, a); }
__HEDDLE_DEVICE unsigned __float_as_uint(float a) { return __builtin_bit_cast(unsigned, a); }
__HEDDLE_DEVICE float __int_as_float(int a) { return __builtin_bit_cast(float, a); }
__HEDDLE_DEVICE float __uint_as_float(unsigned a) { return __builtin_bit_cast(float, a); }
__HEDDLE_DEVICE long long __double_as_longlong(double a) { return __builtin_bit_cast(long long, a); }
__HEDDLE_DEVICE double __longlong_as_double(long long a) { return __builtin_bit_cast(double, a); }
__HEDDLE_UNARY(int, double2hiint, double)
__HEDDLE_UNARY(int, double2loint, double)
__HEDDLE_BINARY(double, hiloint2double, int)

// Conversions.
__HEDDLE_ROUNDED(__HEDDLE_UNARY, int, float2int, float)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, unsigned, float2uint, float)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, long long, float2ll, float)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, unsigned long long, float2ull, float)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, int, double2int, double)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, unsigned, double2uint, double)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, long long, double2ll, double)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, unsigned long long, double2ull, double)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, float, double2float, double)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, float, int2float, int)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, float, uint2float, unsigned)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, float, ll2float, long long)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, float, ull2float, unsigned long long)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, double, ll2double, long long)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, double, ull2double, unsigned long long)
__HEDDLE_UNARY(double, int2double_rn, int)
__HEDDLE_UNARY(double, uint2double_rn, unsigned)

// Arithmetic that is rounded as its name says, and never fused.
__HEDDLE_ROUNDED(__HEDDLE_BINARY, float, fadd, float)
__HEDDLE_ROUNDED(__HEDDLE_BINARY, float, fsub, float)
__HEDDLE_ROUNDED(__HEDDLE_BINARY, float, fmul, float)
__HEDDLE_ROUNDED(__HEDDLE_BINARY, float, fdiv, float)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, float, frcp, float)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, float, fsqrt, float)
__HEDDLE_ROUNDED(__HEDDLE_TERNARY, float, fmaf, float)
__HEDDLE_ROUNDED(__HEDDLE_TERNARY, float, fmaf_ieee, float)
__HEDDLE_ROUNDED(__HEDDLE_BINARY, double, dadd, double)
__HEDDLE_ROUNDED(__HEDDLE_BINARY, double, dsub, double)
__HEDDLE_ROUNDED(__HEDDLE_BINARY, double, dmul, double)
__HEDDLE_ROUNDED(__HEDDLE_BINARY, double, ddiv, double)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, double, drcp, double)
__HEDDLE_ROUNDED(__HEDDLE_UNARY, double, dsqrt, double)
__HEDDLE_ROUNDED(__HEDDLE_TERNARY, double, fma, double)
__HEDDLE_UNARY(float, frsqrt_rn, float)
__HEDDLE_UNARY(float, saturatef, float)

// Fast and less accurate.
__HEDDLE_UNARY_AS(float, expf, fast_expf, float)
__HEDDLE_UNARY_AS(float, exp10f, fast_exp10f, float)
__HEDDLE_UNARY_AS(float, logf, fast_logf, float)
__HEDDLE_UNARY_AS(float, log2f, fast_log2f, float)
__HEDDLE_UNARY_AS(float, log10f, fast_log10f, float)
__HEDDLE_UNARY_AS(float, sinf, fast_sinf, float)
__HEDDLE_UNARY_AS(float, cosf, fast_cosf, float)
__HEDDLE_UNARY_AS(float, tanf, fast_tanf, float)
__HEDDLE_UNARY(float, tanhf, float)
__HEDDLE_BINARY_AS(float, powf, fast_powf, float)
__HEDDLE_BINARY_AS(float, fdividef, fast_fdividef, float)
__HEDDLE_DEVICE void __sincosf(float a, float* sine, float* cosine) { __nv_fast_sincosf(a, sine, cosine); }

// Classification.
__HEDDLE_UNARY(int, finitef, float)
__HEDDLE_UNARY(int, isinff, float)
__HEDDLE_UNARY(int, isnanf, float)
__HEDDLE_UNARY(int, signbitf, float)
__HEDDLE_UNARY(int, isfinited, double)
__HEDDLE_UNARY(int, signbitd, double)
__HEDDLE_UNARY_AS(int, finite, isfinited, double)
__HEDDLE_UNARY_AS(int, isinf, isinfd, double)
__HEDDLE_UNARY_AS(int, isnan, isnand, double)
__HEDDLE_UNARY_AS(int, signbit, signbitd, double)

#undef __HEDDLE_UNARY_AS
#undef __HEDDLE_BINARY_AS
#undef __HEDDLE_UNARY
#undef __HEDDLE_BINARY
#undef __HEDDLE_TERNARY
#undef __HEDDLE_ROUNDED

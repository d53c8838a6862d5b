// The math functions that only move digits about, or are a few instructions.
#include "libm.hpp"
#include "support.hpp"

using namespace heddle::device;

namespace {

constexpr int kLeastInt = -__INT_MAX__ - 1;

template <class Real>
HEDDLE_INLINE int exponent_of(Real x) {
  int exponent;
  split_exponent(x, exponent);
  return exponent - 1;
}

/// Whether the quotient's whole part is exact, but for a rounding up to the next integer.
template <class Real>
HEDDLE_INLINE bool has_short_quotient(Real x, Real y) {
  const Real quotient = __builtin_elementwise_abs(x) / __builtin_elementwise_abs(y);
  return (quotient < power_of_two<Real>(Format<Real>::kFractionBits + 1)) & __builtin_isfinite(y);
}

/// fmod, given a short quotient. Each step is exact.
template <class Real>
HEDDLE_INLINE Real short_fmod(Real x, Real y) {
  const Real dividend = __builtin_elementwise_abs(x), divisor = __builtin_elementwise_abs(y);
  const Real rest = fma(-__builtin_elementwise_trunc(dividend / divisor), divisor, dividend);
  return __builtin_elementwise_copysign(rest < 0 ? rest + divisor : rest, x);
}

}  // namespace

#define HEDDLE_INSTRUCTION(Real, name) \
  __device__ Real __nv_##name(Real x) { return __builtin_##name(x); }

#define HEDDLE_FUNCTIONS(Real, f)                                                               \
  HEDDLE_INSTRUCTION(Real, ceil##f)                                                             \
  HEDDLE_INSTRUCTION(Real, fabs##f)                                                             \
  HEDDLE_INSTRUCTION(Real, floor##f)                                                            \
  HEDDLE_INSTRUCTION(Real, round##f)                                                            \
  HEDDLE_INSTRUCTION(Real, sqrt##f)                                                             \
  HEDDLE_INSTRUCTION(Real, trunc##f)                                                            \
  __device__ Real __nv_rsqrt##f(Real x) { return 1 / __builtin_sqrt##f(x); }                    \
  __device__ Real __nv_copysign##f(Real x, Real y) { return __builtin_copysign##f(x, y); }      \
  __device__ Real __nv_fma##f(Real x, Real y, Real z) { return fma(x, y, z); }                  \
  __device__ Real __nv_fmax##f(Real x, Real y) { return __builtin_fmax##f(x, y); }              \
  __device__ Real __nv_fmin##f(Real x, Real y) { return __builtin_fmin##f(x, y); }              \
  __device__ Real __nv_fdim##f(Real x, Real y) { return x <= y ? 0 : x - y; }                   \
  __device__ Int64 __nv_llrint##f(Real x) { return to_integer<Int64>(__builtin_rint##f(x)); }   \
  __device__ Int64 __nv_llround##f(Real x) { return to_integer<Int64>(__builtin_round##f(x)); } \
  __device__ Real __nv_ldexp##f(Real x, int n) { return __nv_scalbn##f(x, n); }                 \
  __device__ Real __nv_frexp##f(Real x, int* exponent) { return split_exponent(x, *exponent); } \
  __device__ int __nv_ilogb##f(Real x) {                                                        \
    return __builtin_isinf(x) ? __INT_MAX__ : x == 0 || x != x ? kLeastInt : exponent_of(x);    \
  }                                                                                             \
  __device__ Real __nv_logb##f(Real x) {                                                        \
    return x == 0 ? -__builtin_inf##f() : __builtin_isfinite(x) ? exponent_of(x) : x * x;       \
  }                                                                                             \
  __device__ Real __nv_fmod##f(Real x, Real y) {                                                \
    if (!has_short_quotient(x, y)) [[unlikely]]                                                 \
      return libm_fmod##f(x, y);                                                                \
    return short_fmod(x, y);                                                                    \
  }                                                                                             \
  __device__ Real __nv_modf##f(Real x, Real* whole) {                                           \
    *whole = __builtin_trunc##f(x);                                                             \
    return __builtin_copysign##f(__builtin_isinf(x) ? 0 : x - *whole, x);                       \
  }

HEDDLE_FUNCTIONS(float, f)
HEDDLE_FUNCTIONS(double, )

__device__ double __nv_scalbn(double x, int n) { return libm_scalbn(x, n); }
__device__ float __nv_scalbnf(float x, int n) {
  return static_cast<float>(x * power_of_two<double>(clamp(n, -300, 300)));
}

__device__ float __nv_saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }

__device__ int __nv_finitef(float x) { return __builtin_isfinite(x); }
__device__ int __nv_isinff(float x) { return __builtin_isinf(x); }
__device__ int __nv_isnanf(float x) { return x != x; }
__device__ int __nv_signbitf(float x) { return bit_cast<int>(x) < 0; }
__device__ int __nv_isfinited(double x) { return __builtin_isfinite(x); }
__device__ int __nv_isinfd(double x) { return __builtin_isinf(x); }
__device__ int __nv_isnand(double x) { return x != x; }
__device__ int __nv_signbitd(double x) { return bit_cast<Int64>(x) < 0; }

__device__ int __nv_double2hiint(double x) { return static_cast<int>(bit_cast<Int64>(x) >> 32); }
__device__ int __nv_double2loint(double x) { return static_cast<int>(bit_cast<Int64>(x)); }
__device__ double __nv_hiloint2double(int high, int low) {
  return bit_cast<double>(static_cast<Uint64>(high) << 32 | static_cast<unsigned>(low));
}

// Arithmetic and conversions with a stated rounding.
//
// The processor's rounding mode is left alone. Each operation rounds to nearest, finds out exactly on which side the
// true result lies, and steps to the neighbouring number if the mode asks for that side.
#include "support.hpp"

using namespace heddle::device;

namespace {

enum class Mode { Nearest, TowardsZero, Up, Down };

template <class Real>
struct Rounded {
  Real nearest;
  bool truth_is_below, truth_is_above;
};

template <class Real>
HEDDLE_INLINE bool has_sign_bit(Real x) {
  return bit_cast<typename Format<Real>::Bits>(x) < 0;
}

template <Mode mode, class Real>
HEDDLE_INLINE Real direct(Rounded<Real> rounded) {
  const bool negative = has_sign_bit(rounded.nearest);
  const bool down = rounded.truth_is_below && (mode == Mode::Down || (mode == Mode::TowardsZero && !negative));
  const bool up = rounded.truth_is_above && (mode == Mode::Up || (mode == Mode::TowardsZero && negative));
  const int step = negative ? down - up : up - down;
  return bit_cast<Real>(bit_cast<typename Format<Real>::Bits>(rounded.nearest) + step);
}

/// `error` is the truth less `nearest`. A NaN, which infinite operands give, means that there is none.
template <class Real, class Error>
HEDDLE_INLINE Rounded<Real> with_error(Real nearest, Error error) {
  return {nearest, error < 0, error > 0};
}

/// The error has the sign of a * b + c. That sign survives even if the value underflows, since an exact zero is +0.
template <class Real>
HEDDLE_INLINE Rounded<Real> with_residual(Real nearest, Real a, Real b, Real c) {
  const Real residual = fma(a, b, c), negated = fma(-a, b, -c);
  const bool inexact =
      residual == residual && has_sign_bit(residual) != has_sign_bit(negated) && !(c == 0 && (a == 0 || b == 0));
  return {nearest, inexact && has_sign_bit(residual), inexact && has_sign_bit(negated)};
}

/// What rounding took from `a + b`.
template <class Real>
HEDDLE_INLINE Real sum_error(Real a, Real b) {
  const bool ordered = __builtin_elementwise_abs(a) >= __builtin_elementwise_abs(b);
  return ((ordered ? a : b) - (a + b)) + (ordered ? b : a);
}

template <Mode mode, class Real>
HEDDLE_INLINE Real add(Real a, Real b) {
  // Rounding down, a sum that cancels is -0.
  if constexpr (mode == Mode::Down) return -add<Mode::Up>(-a, -b);
  return direct<mode>(with_error(a + b, sum_error(a, b)));
}

template <Mode mode, class Real>
HEDDLE_INLINE Real multiply(Real a, Real b) {
  return direct<mode>(with_residual(a * b, a, b, -(a * b)));
}

template <Mode mode, class Real>
HEDDLE_INLINE Real divide(Real a, Real b) {
  return direct<mode>(with_residual(a / b, -(a / b), __builtin_elementwise_abs(b), has_sign_bit(b) ? -a : a));
}

template <Mode mode, class Real>
HEDDLE_INLINE Real square_root(Real a) {
  const Real root = __builtin_elementwise_sqrt(a);
  return direct<mode>(with_residual(root, -root, root, a));
}

/// Has the sign of a * b + c - nearest. Boldo and Muller's exact error of a fused multiply-add, on operands that are
/// scaled so that nothing overflows or underflows.
template <class Real>
HEDDLE_INLINE Real fused_error(Real a, Real b, Real c, Real nearest) {
  // An addend this many binary places away from the product matters only by its sign.
  constexpr int kFar = 2 * Format<Real>::kFractionBits + 12;
  int a_exponent, b_exponent, c_exponent, nearest_exponent;
  a = split_exponent(a, a_exponent);
  b = split_exponent(b, b_exponent);
  c = split_exponent(c, c_exponent);
  nearest = split_exponent(nearest, nearest_exponent);
  const int exponent = a_exponent + b_exponent;
  if (c != 0 && c_exponent - exponent > kFar) return a * b;
  c *= power_of_two<Real>(clamp(c_exponent - exponent, -kFar, kFar));
  nearest *= power_of_two<Real>(clamp(nearest_exponent - exponent, -kFar - 2, kFar + 2));

  const Real unbounded = fma(a, b, c);
  if (unbounded != nearest) return unbounded - nearest;
  const Real high = a * b, low = fma(a, b, -high), small = c + low;
  return ((high + small - unbounded) + sum_error(high, small)) + sum_error(c, low);
}

template <Mode mode, class Real>
HEDDLE_INLINE Real fused(Real a, Real b, Real c) {
  if constexpr (mode == Mode::Down) return -fused<Mode::Up>(-a, b, -c);
  const Real nearest = fma(a, b, c);
  const bool all_finite = __builtin_isfinite(a) && __builtin_isfinite(b) && __builtin_isfinite(c);
  if (mode == Mode::Nearest || a == 0 || b == 0 || !all_finite) return nearest;
  return direct<mode>(with_error(nearest, fused_error(a, b, c, nearest)));
}

template <Mode mode, class Real>
HEDDLE_INLINE Real to_whole(Real x) {
  switch (mode) {
    case Mode::Nearest:
      return __builtin_elementwise_rint(x);
    case Mode::Up:
      return __builtin_elementwise_ceil(x);
    case Mode::Down:
      return __builtin_elementwise_floor(x);
    case Mode::TowardsZero:
      return x;  // The conversion that follows truncates.
  }
}

template <Mode mode, class Real, class Integer>
HEDDLE_INLINE Real from_integer(Integer x) {
  const auto nearest = static_cast<Real>(x);
  const auto back = to_integer<Integer>(nearest);
  // The largest integer is odd and too long to be exact, so only saturation can have given it.
  constexpr Integer kMost = Integer(-1) < 0 ? ~(Integer{1} << (8 * sizeof(Integer) - 1)) : Integer(-1);
  return direct<mode>(Rounded<Real>{nearest, x < back || back == kMost, x > back});
}

}  // namespace

#define HEDDLE_ARITHMETIC(suffix, mode, Real, p)                                          \
  __device__ Real __nv_##p##add_##suffix(Real a, Real b) { return add<mode>(a, b); }      \
  __device__ Real __nv_##p##sub_##suffix(Real a, Real b) { return add<mode>(a, -b); }     \
  __device__ Real __nv_##p##mul_##suffix(Real a, Real b) { return multiply<mode>(a, b); } \
  __device__ Real __nv_##p##div_##suffix(Real a, Real b) { return divide<mode>(a, b); }   \
  __device__ Real __nv_##p##rcp_##suffix(Real a) { return divide<mode>(Real{1}, a); }     \
  __device__ Real __nv_##p##sqrt_##suffix(Real a) { return square_root<mode>(a); }

#define HEDDLE_TO_INTEGER(suffix, mode, name, Integer)                                                        \
  __device__ Integer __nv_float2##name##_##suffix(float x) { return to_integer<Integer>(to_whole<mode>(x)); } \
  __device__ Integer __nv_double2##name##_##suffix(double x) { return to_integer<Integer>(to_whole<mode>(x)); }

#define HEDDLE_FROM_INTEGER(suffix, mode, name, Integer, Real) \
  __device__ Real __nv_##name##2##Real##_##suffix(Integer x) { return from_integer<mode, Real>(x); }

#define HEDDLE_MODE(suffix, mode)                                                                             \
  HEDDLE_ARITHMETIC(suffix, mode, float, f)                                                                   \
  HEDDLE_ARITHMETIC(suffix, mode, double, d)                                                                  \
  HEDDLE_TO_INTEGER(suffix, mode, int, int)                                                                   \
  HEDDLE_TO_INTEGER(suffix, mode, uint, unsigned)                                                             \
  HEDDLE_TO_INTEGER(suffix, mode, ll, Int64)                                                                  \
  HEDDLE_TO_INTEGER(suffix, mode, ull, Uint64)                                                                \
  HEDDLE_FROM_INTEGER(suffix, mode, int, int, float)                                                          \
  HEDDLE_FROM_INTEGER(suffix, mode, uint, unsigned, float)                                                    \
  HEDDLE_FROM_INTEGER(suffix, mode, ll, Int64, float)                                                         \
  HEDDLE_FROM_INTEGER(suffix, mode, ull, Uint64, float)                                                       \
  HEDDLE_FROM_INTEGER(suffix, mode, ll, Int64, double)                                                        \
  HEDDLE_FROM_INTEGER(suffix, mode, ull, Uint64, double)                                                      \
  __device__ double __nv_fma_##suffix(double a, double b, double c) { return fused<mode>(a, b, c); }          \
  __device__ float __nv_fmaf_##suffix(float a, float b, float c) { return fused<mode>(a, b, c); }             \
  __device__ float __nv_fmaf_ieee_##suffix(float a, float b, float c) { return __nv_fmaf_##suffix(a, b, c); } \
  __device__ float __nv_double2float_##suffix(double x) {                                                     \
    return direct<mode>(with_error(static_cast<float>(x), x - static_cast<float>(x)));                        \
  }

HEDDLE_MODE(rn, Mode::Nearest)
HEDDLE_MODE(rz, Mode::TowardsZero)
HEDDLE_MODE(ru, Mode::Up)
HEDDLE_MODE(rd, Mode::Down)

__device__ double __nv_int2double_rn(int x) { return x; }
__device__ double __nv_uint2double_rn(unsigned x) { return x; }
__device__ float __nv_frsqrt_rn(float x) { return static_cast<float>(1 / __builtin_sqrt(x)); }

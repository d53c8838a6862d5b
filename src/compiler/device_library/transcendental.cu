// The math functions that the host's libm has, and CUDA's additions, composed from those.
#include "detail/special_functions.h"
#include "libm.hpp"
#include "polynomial.hpp"
#include "small_power.hpp"

using namespace heddle::device;

#define HEDDLE_FLOAT(name) \
  __device__ float __nv_##name##f(float x) { return libm_##name##f(x); }
#define HEDDLE_UNARY(name) \
  HEDDLE_FLOAT(name)       \
  __device__ double __nv_##name(double x) { return libm_##name(x); }
#define HEDDLE_BINARY(name)                                                       \
  __device__ double __nv_##name(double x, double y) { return libm_##name(x, y); } \
  __device__ float __nv_##name##f(float x, float y) { return libm_##name##f(x, y); }
#define HEDDLE_THROUGH_DOUBLE(name) \
  __device__ float __nv_##name##f(float x) { return static_cast<float>(__nv_##name(x)); }
#define HEDDLE_SPECIAL_DOUBLE(name) \
  __device__ double __nv_##name(double x) { return __heddle::special::name<Libm>(x); }

namespace {

struct Libm {
  HEDDLE_INLINE static double cbrt(double x) { return libm_cbrt(x); }
  HEDDLE_INLINE static double cos(double x) { return __nv_cos(x); }
  HEDDLE_INLINE static double erf(double x) { return __nv_erf(x); }
  HEDDLE_INLINE static double erfc(double x) { return libm_erfc(x); }
  HEDDLE_INLINE static double exp(double x) { return __nv_exp(x); }
  HEDDLE_INLINE static double log(double x) { return libm_log(x); }
  HEDDLE_INLINE static double sin(double x) { return __nv_sin(x); }
};

/// The modified Bessel function of the first kind, of order 0 or 1, for x >= 0.
HEDDLE_INLINE double bessel_i(int order, double x) {
  double sum = 1;
  if (x < 20) {
    for (int k = 40; k > 0; --k) sum = 1 + sum * x * x / (4 * k * (k + order));
    return order == 0 ? sum : sum * x / 2;
  }
  for (int k = 30; k > 0; --k) sum = 1 + sum * ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
  // e^x overflows sooner than the result does, so there e^32 is multiplied in last.
  const bool large = x > 700;
  const double power = __nv_exp(large ? x - 32 : x), rest = large ? 78962960182680.69 : 1;
  return __builtin_isinf(power) ? power : power * (sum / __builtin_sqrt(2 * __heddle::special::kPi * x)) * rest;
}

/// A double holds the square of any float. As for hypot, an infinity outweighs a NaN.
HEDDLE_INLINE double length(int count, const float* elements) {
  double sum = 0;
  bool is_infinite = false;
#pragma unroll 4
  for (int i = 0; i < count; ++i) {
    sum += static_cast<double>(elements[i]) * elements[i];
    is_infinite |= __builtin_isinf(elements[i]);
  }
  return is_infinite ? __builtin_inf() : __builtin_sqrt(sum);
}
template <int kCount>
HEDDLE_INLINE double length(const float (&elements)[kCount]) {
  return length(kCount, elements);
}

}  // namespace

HEDDLE_FLOAT_LIBM(HEDDLE_FLOAT)
HEDDLE_UNARY_LIBM(HEDDLE_UNARY)
HEDDLE_BINARY_LIBM(HEDDLE_BINARY)

HEDDLE_SPECIAL_DOUBLE(cospi)
HEDDLE_SPECIAL_DOUBLE(erfcinv)
HEDDLE_SPECIAL_DOUBLE(erfcx)
HEDDLE_THROUGH_DOUBLE(erfcx)
HEDDLE_SPECIAL_DOUBLE(erfinv)
HEDDLE_SPECIAL_DOUBLE(normcdf)
HEDDLE_SPECIAL_DOUBLE(normcdfinv)
HEDDLE_SPECIAL_DOUBLE(rcbrt)
HEDDLE_SPECIAL_DOUBLE(sinpi)

__device__ float __nv_hypotf(float x, float y) {
  const float sum = mad(x, x, y * y);
  if (!(sum > 0x1p-100f && sum <= __FLT_MAX__) && (x != 0 || y != 0)) [[unlikely]]
    return length({x, y});
  return __builtin_sqrtf(sum);
}
__device__ float __nv_rhypotf(float x, float y) { return 1 / length({x, y}); }
__device__ float __nv_norm3df(float x, float y, float z) { return length({x, y, z}); }
__device__ float __nv_rnorm3df(float x, float y, float z) { return 1 / length({x, y, z}); }
__device__ float __nv_norm4df(float x, float y, float z, float w) { return length({x, y, z, w}); }
__device__ float __nv_rnorm4df(float x, float y, float z, float w) { return 1 / length({x, y, z, w}); }
__device__ float __nv_normf(int count, const float* elements) { return length(count, elements); }
__device__ float __nv_rnormf(int count, const float* elements) { return 1 / length(count, elements); }

__device__ double __nv_pow(double x, double y) {
  return is_small_exponent(y, 3) || y == 4 ? small_power(x, y) : libm_pow(x, y);
}
__device__ double __nv_powi(double x, int n) { return __nv_pow(x, n); }
__device__ float __nv_powif(float x, int n) {
  if (n == 2) return x * x;
  double result = 1, square = x;
  for (unsigned rest = n < 0 ? 0u - n : n; rest != 0; rest /= 2, square *= square) result *= rest & 1 ? square : 1;
  return static_cast<float>(n < 0 ? 1 / result : result);
}

__device__ double __nv_lgamma(double x) {
  // Plain lgamma would write the host program's `signgam`.
  __shared__ int ignored_sign;
  return libm_lgamma_r(x, &ignored_sign);
}
HEDDLE_THROUGH_DOUBLE(lgamma)

__device__ double __nv_jn(int n, double x) { return n < 0 ? __builtin_nan("") : libm_jn(n, x); }
__device__ double __nv_yn(int n, double x) { return n < 0 ? __builtin_nan("") : libm_yn(n, x); }
__device__ float __nv_jnf(int n, float x) { return static_cast<float>(__nv_jn(n, x)); }
__device__ float __nv_ynf(int n, float x) { return static_cast<float>(__nv_yn(n, x)); }

__device__ double __nv_cyl_bessel_i0(double x) { return bessel_i(0, __builtin_fabs(x)); }
__device__ double __nv_cyl_bessel_i1(double x) { return __builtin_copysign(bessel_i(1, __builtin_fabs(x)), x); }
HEDDLE_THROUGH_DOUBLE(cyl_bessel_i0)
HEDDLE_THROUGH_DOUBLE(cyl_bessel_i1)

#define HEDDLE_COMPOSED(Real, f)                                                                       \
  __device__ void __nv_sincospi##f(Real x, Real* sine, Real* cosine) {                                 \
    *sine = __nv_sinpi##f(x);                                                                          \
    *cosine = __nv_cospi##f(x);                                                                        \
  }                                                                                                    \
  __device__ Real __nv_remquo##f(Real x, Real y, int* quotient) {                                      \
    const Real rest = libm_remainder##f(x, y);                                                         \
    const double low_bits = __builtin_rint(libm_fmod(x, 8.0 * y) / y - static_cast<double>(rest) / y); \
    *quotient = rest == rest ? static_cast<int>(low_bits) % 8 : 0;                                     \
    return rest;                                                                                       \
  }

HEDDLE_COMPOSED(float, f)
HEDDLE_COMPOSED(double, )

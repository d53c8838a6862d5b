// <math.h> and <cmath> for device code, with CUDA's additions. Clang's headers bind most names to libdevice.
#pragma once

#include "c_library.h"
#include "intrinsics.h"
#include "special_functions.h"

// Clang's min and max are for device code alone. They are renamed out of the way of those in min_max.h.
#pragma push_macro("min")
#undef min
#define min __clang_min
#pragma push_macro("max")
#undef max
#define max __clang_max
#pragma push_macro("CUDA_VERSION")
#undef CUDA_VERSION
#define CUDA_VERSION 13000
#include <__clang_cuda_math.h>
#pragma pop_macro("CUDA_VERSION")
#pragma pop_macro("max")
#pragma pop_macro("min")

// The float overloads that Clang leaves to the toolkit.
#define __HEDDLE_UNARY(R, name) \
  __HEDDLE_DEVICE R name(float a) { return name##f(a); }
#define __HEDDLE_BINARY(name, B) \
  __HEDDLE_DEVICE float name(float a, B b) { return name##f(a, b); }

__HEDDLE_UNARY(float, acosh)
__HEDDLE_UNARY(float, asinh)
__HEDDLE_UNARY(float, atanh)
__HEDDLE_UNARY(float, cbrt)
__HEDDLE_UNARY(float, cospi)
__HEDDLE_UNARY(float, cyl_bessel_i0)
__HEDDLE_UNARY(float, cyl_bessel_i1)
__HEDDLE_UNARY(float, erf)
__HEDDLE_UNARY(float, erfc)
__HEDDLE_UNARY(float, erfcinv)
__HEDDLE_UNARY(float, erfcx)
__HEDDLE_UNARY(float, erfinv)
__HEDDLE_UNARY(float, exp10)
__HEDDLE_UNARY(float, exp2)
__HEDDLE_UNARY(float, expm1)
__HEDDLE_UNARY(float, j0)
__HEDDLE_UNARY(float, j1)
__HEDDLE_UNARY(float, lgamma)
__HEDDLE_UNARY(float, log1p)
__HEDDLE_UNARY(float, log2)
__HEDDLE_UNARY(float, logb)
__HEDDLE_UNARY(float, nearbyint)
__HEDDLE_UNARY(float, normcdf)
__HEDDLE_UNARY(float, normcdfinv)
__HEDDLE_UNARY(float, rcbrt)
__HEDDLE_UNARY(float, rint)
__HEDDLE_UNARY(float, round)
__HEDDLE_UNARY(float, rsqrt)
__HEDDLE_UNARY(float, sinpi)
__HEDDLE_UNARY(float, tgamma)
__HEDDLE_UNARY(float, trunc)
__HEDDLE_UNARY(float, y0)
__HEDDLE_UNARY(float, y1)
__HEDDLE_UNARY(int, ilogb)
__HEDDLE_UNARY(long, lrint)
__HEDDLE_UNARY(long, lround)
__HEDDLE_UNARY(long long, llrint)
__HEDDLE_UNARY(long long, llround)
__HEDDLE_BINARY(copysign, float)
__HEDDLE_BINARY(fdim, float)
__HEDDLE_BINARY(fmax, float)
__HEDDLE_BINARY(fmin, float)
__HEDDLE_BINARY(hypot, float)
__HEDDLE_BINARY(nextafter, float)
__HEDDLE_BINARY(remainder, float)
__HEDDLE_BINARY(scalbln, long)
__HEDDLE_BINARY(scalbn, int)

#undef __HEDDLE_UNARY
#undef __HEDDLE_BINARY

__HEDDLE_DEVICE float fma(float a, float b, float c) { return fmaf(a, b, c); }
__HEDDLE_DEVICE float remquo(float a, float b, int* quotient) { return remquof(a, b, quotient); }
__HEDDLE_DEVICE float jn(int order, float a) { return jnf(order, a); }
__HEDDLE_DEVICE float yn(int order, float a) { return ynf(order, a); }
__HEDDLE_DEVICE void sincos(float a, float* sine, float* cosine) { sincosf(a, sine, cosine); }
__HEDDLE_DEVICE void sincospi(float a, float* sine, float* cosine) { sincospif(a, sine, cosine); }
__HEDDLE_DEVICE double nan(const char*) { return __builtin_nan(""); }
__HEDDLE_DEVICE float nanf(const char*) { return __builtin_nanf(""); }

#include <__clang_cuda_cmath.h>
#include <__clang_cuda_complex_builtins.h>

// nvcc gives host code CUDA's additions too. As templates they give way to any definition of the program's own, or of
// a newer C library's.
#define __HEDDLE_ON_HOST(name)                                                           \
  template <int = 0>                                                                     \
  inline double name(double a) {                                                         \
    return __heddle::special::name<__heddle::special::HostMath>(a);                      \
  }                                                                                      \
  template <int = 0>                                                                     \
  inline float name##f(float a) {                                                        \
    return static_cast<float>(name<>(static_cast<double>(a)));                           \
  }                                                                                      \
  template <class T, class = typename __clang_cuda_enable_if<__is_same(T, float)>::type> \
  inline float name(T a) {                                                               \
    return name##f<>(a);                                                                 \
  }

namespace __heddle {
namespace special {
struct HostMath {
  static double cbrt(double a) { return __builtin_cbrt(a); }
  static double cos(double a) { return __builtin_cos(a); }
  static double erf(double a) { return __builtin_erf(a); }
  static double erfc(double a) { return __builtin_erfc(a); }
  static double exp(double a) { return __builtin_exp(a); }
  static double log(double a) { return __builtin_log(a); }
  static double sin(double a) { return __builtin_sin(a); }
};
}  // namespace special
}  // namespace __heddle

__HEDDLE_ON_HOST(rsqrt)
__HEDDLE_ON_HOST(rcbrt)
__HEDDLE_ON_HOST(sinpi)
__HEDDLE_ON_HOST(cospi)
__HEDDLE_ON_HOST(erfcx)
__HEDDLE_ON_HOST(erfinv)
__HEDDLE_ON_HOST(erfcinv)
__HEDDLE_ON_HOST(normcdf)
__HEDDLE_ON_HOST(normcdfinv)

#undef __HEDDLE_ON_HOST

template <int = 0>
inline void sincospi(double a, double* sine, double* cosine) {
  *sine = sinpi<>(a);
  *cosine = cospi<>(a);
}
template <int = 0>
inline void sincospif(float a, float* sine, float* cosine) {
  *sine = sinpif<>(a);
  *cosine = cospif<>(a);
}
template <int = 0>
inline void sincos(float a, float* sine, float* cosine) {
  sincosf(a, sine, cosine);
}

// The functions of the host's libm that the library calls.
#pragma once

#include "primitives.hpp"

// clang-format off
/// Those that serve as they are, for both float and double.
#define HEDDLE_UNARY_LIBM(X) \
  X(acos) X(acosh) X(asinh) X(atan) X(atanh) X(cosh) X(erf) X(erfc) X(exp10) X(j0) X(j1) X(log10) X(sinh) X(tan) \
  X(tgamma) X(y0) X(y1)
#define HEDDLE_BINARY_LIBM(X) X(atan2) X(fmod) X(hypot) X(nextafter) X(remainder)
/// Those whose float form is in elementary.cu, or is less accurate in libmvec than CUDA promises.
#define HEDDLE_DOUBLE_LIBM(X) X(asin) X(cbrt) X(cos) X(exp) X(exp2) X(expm1) X(log) X(log1p) X(log2) X(sin) X(tanh)
// clang-format on

#define HEDDLE_DECLARE_UNARY(name)   \
  HEDDLE_LIBM(double, name, double); \
  HEDDLE_LIBM(float, name##f, float);
#define HEDDLE_DECLARE_BINARY(name)          \
  HEDDLE_LIBM(double, name, double, double); \
  HEDDLE_LIBM(float, name##f, float, float);

HEDDLE_UNARY_LIBM(HEDDLE_DECLARE_UNARY)
HEDDLE_DOUBLE_LIBM(HEDDLE_DECLARE_UNARY)
HEDDLE_BINARY_LIBM(HEDDLE_DECLARE_BINARY)
HEDDLE_DECLARE_BINARY(pow)
HEDDLE_LIBM(double, jn, int, double);
HEDDLE_LIBM(double, yn, int, double);
HEDDLE_LIBM(double, scalbn, double, int);
HEDDLE_LIBM(double, lgamma_r, double, int*);

#undef HEDDLE_DECLARE_UNARY
#undef HEDDLE_DECLARE_BINARY

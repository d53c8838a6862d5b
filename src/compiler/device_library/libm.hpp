// The functions of the host's libm that the library calls.
#pragma once

#include "primitives.hpp"

// clang-format off
/// Those that serve as they are, for both float and double.
#define HEDDLE_UNARY_LIBM(X) X(acosh) X(asinh) X(erfc) X(j0) X(j1) X(tgamma) X(y0) X(y1)
#define HEDDLE_BINARY_LIBM(X) X(nextafter) X(remainder)
/// Those whose double form is in double_precision.cu.
#define HEDDLE_FLOAT_LIBM(X) X(atanh) X(sinh) X(tan)
/// Those that serve only as a step, or for rare arguments.
#define HEDDLE_AUXILIARY_LIBM(X) X(cbrt) X(cos) X(log) X(log10) X(log1p) X(log2) X(sin)
// clang-format on

#define HEDDLE_DECLARE_UNARY(name)   \
  HEDDLE_LIBM(double, name, double); \
  HEDDLE_LIBM(float, name##f, float);
#define HEDDLE_DECLARE_BINARY(name)          \
  HEDDLE_LIBM(double, name, double, double); \
  HEDDLE_LIBM(float, name##f, float, float);

HEDDLE_UNARY_LIBM(HEDDLE_DECLARE_UNARY)
HEDDLE_FLOAT_LIBM(HEDDLE_DECLARE_UNARY)
HEDDLE_AUXILIARY_LIBM(HEDDLE_DECLARE_UNARY)
HEDDLE_BINARY_LIBM(HEDDLE_DECLARE_BINARY)
HEDDLE_DECLARE_BINARY(fmod)
HEDDLE_DECLARE_BINARY(pow)
// Under these names libmvec has no version, so vector code too gets the scalar function's accuracy.
HEDDLE_LIBM(double, sinf64, double);
HEDDLE_LIBM(double, cosf64, double);
HEDDLE_LIBM(double, tanf64, double);
HEDDLE_LIBM(double, atan2f64, double, double);
HEDDLE_LIBM(double, jn, int, double);
HEDDLE_LIBM(double, yn, int, double);
HEDDLE_LIBM(double, scalbn, double, int);
HEDDLE_LIBM(double, lgamma_r, double, int*);

#undef HEDDLE_DECLARE_UNARY
#undef HEDDLE_DECLARE_BINARY

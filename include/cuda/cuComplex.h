// Complex numbers for host and device, in C and C++: `x` is the real part and `y` the imaginary.
#pragma once
#define CU_COMPLEX_H_

#include <math.h>

#include "vector_functions.h"

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define __HEDDLE_COMPLEX(Complex, Real, f)                                                                          \
  static __HEDDLE_ANYWHERE Complex make_##Complex(Real real, Real imaginary) {                                      \
    return make_##Real##2(real, imaginary);                                                                         \
  }                                                                                                                 \
  static __HEDDLE_ANYWHERE Real cuCreal##f(Complex a) { return a.x; }                                               \
  static __HEDDLE_ANYWHERE Real cuCimag##f(Complex a) { return a.y; }                                               \
  static __HEDDLE_ANYWHERE Real cuCabs##f(Complex a) { return hypot##f(a.x, a.y); }                                 \
  static __HEDDLE_ANYWHERE Complex cuConj##f(Complex a) { return make_##Complex(a.x, -a.y); }                       \
  static __HEDDLE_ANYWHERE Complex cuCadd##f(Complex a, Complex b) { return make_##Complex(a.x + b.x, a.y + b.y); } \
  static __HEDDLE_ANYWHERE Complex cuCsub##f(Complex a, Complex b) { return make_##Complex(a.x - b.x, a.y - b.y); } \
  static __HEDDLE_ANYWHERE Complex cuCmul##f(Complex a, Complex b) {                                                \
    return make_##Complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);                                            \
  }                                                                                                                 \
  static __HEDDLE_ANYWHERE Complex cuCfma##f(Complex a, Complex b, Complex c) {                                     \
    return cuCadd##f(cuCmul##f(a, b), c);                                                                           \
  }                                                                                                                 \
  static __HEDDLE_ANYWHERE Complex cuCdiv##f(Complex a, Complex b) {                                                \
    /* Scaling keeps the squares below from overflowing. */                                                         \
    const Real scale = fmax##f(fabs##f(b.x), fabs##f(b.y));                                                         \
    const Complex unit = make_##Complex(b.x / scale, b.y / scale);                                                  \
    const Complex top = cuCmul##f(make_##Complex(a.x / scale, a.y / scale), cuConj##f(unit));                       \
    const Real bottom = unit.x * unit.x + unit.y * unit.y;                                                          \
    return make_##Complex(top.x / bottom, top.y / bottom);                                                          \
  }

__HEDDLE_COMPLEX(cuFloatComplex, float, f)
__HEDDLE_COMPLEX(cuDoubleComplex, double, )

#undef __HEDDLE_COMPLEX

static __HEDDLE_ANYWHERE cuComplex make_cuComplex(float real, float imaginary) { return make_float2(real, imaginary); }
static __HEDDLE_ANYWHERE cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) { return make_double2(a.x, a.y); }
static __HEDDLE_ANYWHERE cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) {
  return make_float2((float)a.x, (float)a.y);
}

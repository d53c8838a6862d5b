// pow for the exponents that programs most often spell out. For a constant, the test and all the choices fold away.
#pragma once

#include "support.hpp"

namespace heddle::device {

template <class Real>
HEDDLE_INLINE bool is_whole(Real x) {
  return __builtin_elementwise_trunc(x) == x;
}

/// Whether `y` is a multiple of 1/2 from -2 to `most`, which is below 6. Each further factor adds to the error.
template <class Real>
HEDDLE_INLINE bool is_small_exponent(Real y, __remove_cv(Real) most) {
  return is_whole(2 * y) && y >= -2 && y <= most;
}

/// x^y by multiplication, for a small exponent.
template <class Real>
HEDDLE_INLINE Real small_power(Real x, Real y) {
  const int halves = static_cast<int>(2 * __builtin_elementwise_abs(y));
  // Unlike sqrt, pow ignores the sign of a zero or an infinity.
  if (halves & 1) x = x == -__builtin_inff() ? -x : x + 0;
  const Real root = halves & 1 ? __builtin_elementwise_sqrt(x) : 1, base = y < 0 ? 1 / x : x, square = base * base;
  const Real whole = (halves & 2 ? base : 1) * (halves & 8 ? square * square : halves & 4 ? square : 1);
  const Real product = whole * root, quotient = whole / root;
  return y < 0 ? quotient : product;
}

}  // namespace heddle::device

// Horner's rule, for the math functions.
#pragma once

#include "support.hpp"

namespace heddle::device {

/// Fused where that is free.
template <class Real>
HEDDLE_INLINE Real mad(Real a, __remove_cv(Real) b, __remove_cv(Real) c) {
#pragma clang fp contract(fast)
  return a * b + c;
}

/// Of the first, the third, and so on.
template <class Real, class... Higher>
HEDDLE_INLINE Real every_other(Real x, Real constant, Real /*skipped*/ = 0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return constant;
  } else {
    return mad(every_other(x, higher...), x, constant);
  }
}

template <class Real, class... Higher>
HEDDLE_INLINE Real split_polynomial(Real x, Real constant, Higher... higher) {
  return mad(every_other(x * x, higher...), x, every_other(x * x, constant, higher...));
}

/// The coefficients come lowest degree first.
template <class Real, class... Higher>
HEDDLE_INLINE Real polynomial(Real x, __remove_cv(Real) constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return constant;
  } else if constexpr (sizeof(Real) == 8 && sizeof...(higher) >= 8) {
    // Two chains of half the length. The largest term still comes last, so little is lost to rounding.
    return mad(split_polynomial(x, higher...), x, constant);
  } else {
    return mad(polynomial(x, higher...), x, constant);
  }
}

}  // namespace heddle::device

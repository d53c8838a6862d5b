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

/// The coefficients come lowest degree first.
template <class Real, class... Higher>
HEDDLE_INLINE Real polynomial(Real x, __remove_cv(Real) constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return constant;
  } else {
    return mad(polynomial(x, higher...), x, constant);
  }
}

}  // namespace heddle::device

// Rounding to and from half and bfloat16, which compute in float or double and round once.
#pragma once

#include "../device_language.h"
#include "../vector_functions.h"

namespace __heddle {

template <bool>
struct Only {};
template <>
struct Only<true> {
  typedef void type;
};

template <class To, class From>
__HEDDLE_ANYWHERE To bit_cast(const From& value) {
  return __builtin_bit_cast(To, value);
}

/// Rounds an inexact result to the neighbour whose last bit is set. Rounding that to a type at least two bits shorter
/// is as good as rounding the exact result. `excess` has the sign of the exact result less `nearest`.
__HEDDLE_ANYWHERE float round_to_odd(float nearest, double excess) {
  const unsigned bits = bit_cast<unsigned>(nearest);
  const bool too_large = bits >> 31 ? excess > 0 : excess < 0;
  return bit_cast<float>((bits - too_large) | (excess < 0 || excess > 0));
}
__HEDDLE_ANYWHERE float round_to_odd(double value) {
  return round_to_odd(static_cast<float>(value), value - static_cast<float>(value));
}
template <class Integer>
__HEDDLE_ANYWHERE float round_to_odd(Integer value) {
  // The two parts are exact as doubles, and so is their difference from any float nearby.
  const Integer low = value & 0x7ff;
  const float nearest = static_cast<float>(value);
  return round_to_odd(nearest, static_cast<double>(value - low) - nearest + static_cast<double>(low));
}
__HEDDLE_ANYWHERE float round_to_odd(float value) { return value; }

/// For operands that are short enough for their product to be exact in a double.
__HEDDLE_ANYWHERE float fma_to_odd(float a, float b, float c) {
  const double product = static_cast<double>(a) * b, sum = product + c;
  const double lost = __builtin_fabs(product) >= __builtin_fabs(c) ? product - sum + c : c - sum + product;
  const float nearest = static_cast<float>(sum);
  return round_to_odd(nearest, sum - nearest + lost);
}

/// The 16 bits that bound `value` from above or below, given the nearest bits and what they stand for.
__HEDDLE_ANYWHERE unsigned short round_towards(bool up, float value, unsigned short bits, float nearest) {
  const bool wrong_side = up ? nearest < value : nearest > value;
  return static_cast<unsigned short>(!wrong_side ? bits : up == (bits >> 15) ? bits - 1 : bits + 1);
}

/// Truncates and saturates. A NaN gives 0.
template <class Integer>
__HEDDLE_ANYWHERE Integer to_integer(float value) {
  const Integer least = static_cast<Integer>(static_cast<Integer>(-1) < 0 ? ~0ull << (8 * sizeof(Integer) - 1) : 0);
  const Integer most = static_cast<Integer>(~least);
  return value >= static_cast<float>(most) ? most
         : value > least                   ? static_cast<Integer>(value)
         : value == value                  ? least
                                           : 0;
}

}  // namespace __heddle

// What the inlined float functions share. They are short polynomials that need no table, and leave rare arguments to
// libm.
//
// Each polynomial is a minimax fit for relative error over the reduced range, lowest degree first. The error bounds
// hold whether or not the processor fuses multiplies and adds.
#pragma once

#include "polynomial.hpp"

namespace heddle::device {

inline constexpr float kLog2E = 1.44269504f;
/// ln 2, split so that its product with any exponent is exact.
inline constexpr float kLn2High = 0.693359375f, kLn2Low = -2.12194440e-4f;
/// Adding this rounds a small number to an integer, which then fills the sum's low bits.
inline constexpr float kRounder = 0x1.8p23f;
/// As kRounder, and also adds the bias of two exponents.
inline constexpr float kExponentRounder = kRounder + 2 * Format<float>::kBias;
inline constexpr unsigned kSignBit = 0x80000000;

/// Flips the sign of `x` if the top bit of `sign` is set, which must be its only one.
HEDDLE_INLINE float flip(float x, unsigned sign) { return bit_cast<float>(bit_cast<unsigned>(x) ^ sign); }

/// x * 2^n, given n + kExponentRounder. Two steps let the result overflow and underflow as it should.
HEDDLE_INLINE float scale(float x, float rounded) {
  const auto bits = bit_cast<unsigned>(rounded);
  const unsigned first = bits >> 1 << 23, second = (bits << 23) - first;
  return x * bit_cast<float>(first) * bit_cast<float>(second);
}

/// x - n ln 2, for the n nearest x / ln 2.
HEDDLE_INLINE float minus_octaves(float x, float n) { return mad(n, -kLn2Low, mad(n, -kLn2High, x)); }

/// For an r of at most about ln(2) / 2.
HEDDLE_INLINE float reduced_exp(float r) {
  return polynomial(r, 1.0f, 1.0f, 0.49999994f, 0.166665211f, 0.0416682623f, 0.00836867373f, 0.00138210249f);
}
/// For an r of at most about 1/2.
HEDDLE_INLINE float reduced_exp2(float r) {
  return polynomial(r, 1.0f, 0.693147182f, 0.240226477f, 0.0555035993f, 0.00961850584f, 0.00133908063f,
                    0.000153264642f);
}

/// A positive normal number as 2^exponent * (1 + excess), with 1 + excess between the roots of 1/2 and 2.
struct NearOne {
  float exponent, excess;
};
HEDDLE_INLINE NearOne split_near_one(float x) {
  const auto bits = bit_cast<unsigned>(x), offset = bits - bit_cast<unsigned>(0.707106781f);
  return {static_cast<float>(static_cast<int>(offset) >> 23), bit_cast<float>(bits - (offset & 0xff800000)) - 1};
}
HEDDLE_INLINE bool is_positive_normal(float x) { return bit_cast<unsigned>(x) - 0x00800000 < 0x7f000000; }

}  // namespace heddle::device

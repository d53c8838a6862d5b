// What the library's sources share.
#pragma once

#include "host_defines.h"
#include "primitives.hpp"

// Each definition of a `__nv_` function is checked against these, and takes its C linkage from them.
#include <__clang_cuda_libdevice_declares.h>

#define HEDDLE_INLINE __attribute__((device, always_inline)) inline

namespace heddle::device {

using Int64 = long long;
using Uint64 = unsigned long long;

inline constexpr unsigned kWarpSize = 32;
inline constexpr unsigned kAllLanes = 0xffffffff;

template <class To, class From>
HEDDLE_INLINE To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

/// The layout of an IEEE 754 type.
template <class Real>
struct Format;
template <>
struct Format<float> {
  using Bits = int;
  static constexpr int kFractionBits = 23, kBias = 127;
};
template <>
struct Format<double> {
  using Bits = Int64;
  static constexpr int kFractionBits = 52, kBias = 1023;
};

/// `exponent` must be that of a normal number.
template <class Real>
HEDDLE_INLINE Real power_of_two(int exponent) {
  using F = Format<Real>;
  return bit_cast<Real>(static_cast<typename F::Bits>(exponent + F::kBias) << F::kFractionBits);
}

/// Always fused, which is slow on a processor without the instruction.
template <class Real>
HEDDLE_INLINE Real fma(Real a, Real b, Real c) {
  return __builtin_elementwise_fma(a, b, c);
}

/// In these three, a `value` that is NaN passes through.
template <class T>
HEDDLE_INLINE T at_least(T value, T least) {
  return least > value ? least : value;
}
template <class T>
HEDDLE_INLINE T at_most(T value, T most) {
  return most < value ? most : value;
}
template <class T>
HEDDLE_INLINE T clamp(T value, T least, T most) {
  return at_most(at_least(value, least), most);
}

/// Splits a number as C's frexp does.
template <class Real>
HEDDLE_INLINE Real split_exponent(Real x, int& exponent) {
  using F = Format<Real>;
  using Bits = F::Bits;
  constexpr Bits kExponentMask = Bits{2 * F::kBias + 1} << F::kFractionBits;
  const bool denormal = (bit_cast<Bits>(x) & kExponentMask) == 0;
  const bool ordinary = x != 0 && __builtin_isfinite(x);
  const Bits bits = bit_cast<Bits>(x * (denormal ? power_of_two<Real>(F::kFractionBits) : 1));
  const int biased = static_cast<int>((bits & kExponentMask) >> F::kFractionBits);
  exponent = ordinary ? biased - (F::kBias - 1) - (denormal ? F::kFractionBits : 0) : 0;
  return ordinary ? bit_cast<Real>((bits & ~kExponentMask) | bit_cast<Bits>(Real{0.5})) : x;
}

/// Truncates as a GPU does. It saturates, and a NaN gives 0 between 32-bit types and the top bit alone otherwise.
template <class Integer, class Real>
HEDDLE_INLINE Integer to_integer(Real x) {
  constexpr bool kSigned = Integer(-1) < 0;
  constexpr Integer kTopBit = Integer{1} << (8 * sizeof(Integer) - 1);
  constexpr Integer kLeast = kSigned ? kTopBit : 0, kMost = ~kLeast;
  constexpr Integer kForNan = sizeof(Integer) == 4 && sizeof(Real) == 4 ? 0 : kTopBit;
  constexpr Real kLimit = static_cast<Real>(kMost / 2 + 1) * 2;
  const auto within = static_cast<Integer>(x > Real{kLeast} && x < kLimit ? x : Real{kLeast});
  return x != x ? kForNan : x >= kLimit ? kMost : within;
}

}  // namespace heddle::device

// Powers and roots of a float.
#include "libm.hpp"
#include "single_precision.hpp"
#include "small_power.hpp"

using namespace heddle::device;

namespace {

/// A number with more digits than a float holds.
struct Wide {
  float high, low;
};

/// log2 of a positive normal number, to about 29 bits. It is the series of 2 atanh(s) / ln 2, for s = f / (2 + f).
HEDDLE_INLINE Wide wide_log2(float x) {
  constexpr Wide kSlope = {0x1.715476p+1f, 3.85192598e-8f};
  const auto [exponent, f] = split_near_one(x);
  const float inverse = 1 / (2 + f), s = f * inverse, square = s * s;
  const float s_low = fma(-s, f, mad(s, -2.0f, f)) * inverse;
  const float high = fma(s, kSlope.high, exponent), lost = fma(s, kSlope.high, exponent - high);
  const float tail = polynomial(square, kSlope.low, 0.961796701f, 0.577078879f, 0.411922008f, 0.336602002f);
  const float low = mad(s, tail, mad(s_low, mad(square, kSlope.high, kSlope.high), lost)), sum = high + low;
  return {sum, high - sum + low};
}

/// Whether the cube of a number's root keeps all its digits, and so does what that cube misses by.
HEDDLE_INLINE bool is_moderate(float size) { return size > 0x1p-100f && size < 0x1p100f; }

/// 1 - size * root^3.
HEDDLE_INLINE float inverse_cube_error(float size, float root) { return mad(-(size * root), root * root, 1); }

/// size^(-1/3), to 18 bits.
HEDDLE_INLINE float rough_rcbrt(float size) {
  // A float's bits are roughly its logarithm.
  constexpr float kBitsOffset = 0x54a1f400;
  const float guess =
      bit_cast<float>(static_cast<int>(mad(static_cast<float>(bit_cast<int>(size)), -1.0f / 3, kBitsOffset)));
  const float error = inverse_cube_error(size, guess);
  return mad(guess * error, polynomial(error, 0.333326966f, 0.223547712f, 0.174805403f), guess);
}

}  // namespace

__device__ float __nv_powf(float x, float y) {
  if (is_small_exponent(y, 5)) return small_power(x, y);
  const float size = __builtin_fabsf(x);
  const bool is_zero = x == 0 && y > 0, is_real = x > 0 || is_whole(y);
  const bool is_ordinary = ((is_positive_normal(size) && is_real) || is_zero) && __builtin_isfinite(y);
  const unsigned sign = bit_cast<unsigned>(x) & (is_whole(y) && !is_whole(y / 2) ? kSignBit : 0);
  const Wide logarithm = wide_log2(size);
  const float rounded = clamp(y * logarithm.high, -152.0f, 130.0f) + kExponentRounder;
  const float r = mad(y, logarithm.low, fma(y, logarithm.high, kExponentRounder - rounded));
  const float fraction = reduced_exp2(clamp(r, -1.0f, 1.0f));
  const float result = flip(scale(is_zero ? 0 : fraction, rounded), sign);
  if (!is_ordinary) [[unlikely]]
    return libm_powf(x, y);
  return result;
}

__device__ float __nv_cbrtf(float x) {
  const float size = __builtin_fabsf(x);
  const float inverse = rough_rcbrt(size), inverse_square = inverse * inverse, root = size * inverse_square;
  const float result = __builtin_copysignf(mad(mad(-root, root * root, size), inverse_square * (1.0f / 3), root), x);
  if (!is_moderate(size) && x != 0) [[unlikely]]
    return static_cast<float>(libm_cbrt(x));
  return result;
}

__device__ float __nv_rcbrtf(float x) {
  const float size = __builtin_fabsf(x);
  const float root = rough_rcbrt(size);
  const float result = __builtin_copysignf(mad(inverse_cube_error(size, root), root * (1.0f / 3), root), x);
  if (!is_moderate(size)) [[unlikely]]
    return static_cast<float>(1 / libm_cbrt(x));
  return result;
}

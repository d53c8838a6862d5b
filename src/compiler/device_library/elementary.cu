// The float functions that kernels use most, as short polynomials that inline and need no table.
//
// Each polynomial is a minimax fit for relative error over the reduced range, lowest degree first. The error bounds
// hold whether or not the processor fuses multiplies and adds.
#include "libm.hpp"
#include "polynomial.hpp"

using namespace heddle::device;

namespace {

constexpr float kLog2E = 1.44269504f;
constexpr float kInversePi = 0.318309886f;
/// ln 2, split so that its product with any exponent is exact.
constexpr float kLn2High = 0.693359375f, kLn2Low = -2.12194440e-4f;
/// Adding this rounds a small number to an integer, which then fills the sum's low bits.
constexpr float kRounder = 0x1.8p23f;
/// As kRounder, and also adds the bias of two exponents.
constexpr float kExponentRounder = kRounder + 2 * Format<float>::kBias;
constexpr unsigned kSignBit = 0x80000000;

/// x * 2^n, given n + kExponentRounder. Two steps let the result overflow and underflow as it should.
HEDDLE_INLINE float scale(float x, float rounded) {
  const auto bits = bit_cast<unsigned>(rounded);
  const unsigned first = bits >> 1 << 23, second = (bits << 23) - first;
  return x * bit_cast<float>(first) * bit_cast<float>(second);
}

/// e^(x - n ln 2), for the n nearest x / ln 2.
HEDDLE_INLINE float reduced_exp(float x, float n) {
  const float r = mad(n, -kLn2Low, mad(n, -kLn2High, x));
  return polynomial(r, 1.0f, 1.0f, 0.49999994f, 0.166665211f, 0.0416682623f, 0.00836867373f, 0.00138210249f);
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

/// Beyond this, three floats hold too few digits of pi.
constexpr float kLargestAngle = 0x1p16f;

/// sin(x - n pi), for a difference of at most about pi / 2.
HEDDLE_INLINE float reduced_sin(float x, float n) {
  const float r = fma(n, 0x1.ee59dap-49f, fma(n, 0x1.777a5cp-24f, fma(n, -0x1.921fb6p+1f, x))), square = r * r;
  const float tail =
      polynomial(square, -0.166666672f, 0.00833335053f, -0.000198430702f, 2.76244964e-6f, -2.54352788e-8f);
  return clamp(mad(tail * square, r, r), -1.0f, 1.0f);
}

/// Flips the sign of `x` if the top bit of `sign` is set, which must be its only one.
HEDDLE_INLINE float flip(float x, unsigned sign) { return bit_cast<float>(bit_cast<unsigned>(x) ^ sign); }

/// sin(pi x + quarters * pi / 2). The reduction is exact, and a sine and a cosine of one angle share all but the end.
HEDDLE_INLINE float shifted_sinpi(float x, unsigned quarters) {
  const float within_turn = mad(__builtin_rintf(0.5f * x), -2.0f, x), rounded = mad(within_turn, 2.0f, kRounder);
  const float r = mad(rounded - kRounder, -0.5f, within_turn), square = r * r;
  const float tail = polynomial(square, -8.74227801e-8f, -5.16770887f, 2.54980516f, -0.589418292f);
  const float sine = mad(r, 3.14159274f, r * tail);
  const float cosine = polynomial(square, 1.0f, -4.93480206f, 4.05870771f, -1.33505058f, 0.231364071f);
  const unsigned quadrant = bit_cast<unsigned>(rounded) + quarters;
  // Adding zero makes a zero positive.
  return flip(quadrant & 1 ? cosine : sine, quadrant << 30 & kSignBit) + 0.0f;
}

/// An angle as a fraction of a turn, from -1/2 to 1/2.
HEDDLE_INLINE float to_turns(float angle) {
  const float turns = angle * (kInversePi / 2);
  return turns - __builtin_rintf(turns);
}
/// For at most a quarter of a turn.
HEDDLE_INLINE float sin_of_turns(float turns) {
  return turns * polynomial(turns * turns, 6.28318548f, -41.3417625f, 81.6082916f, -76.7189789f, 40.8036575f);
}

}  // namespace

__device__ float __nv_expf(float x) {
  x = clamp(x, -104.0f, 89.0f);
  const float rounded = mad(x, kLog2E, kExponentRounder);
  return scale(reduced_exp(x, rounded - kExponentRounder), rounded);
}

__device__ float __nv_exp2f(float x) {
  x = clamp(x, -151.0f, 129.0f);
  const float rounded = x + kExponentRounder, r = x - (rounded - kExponentRounder);
  return scale(
      polynomial(r, 1.0f, 0.693147182f, 0.240226477f, 0.0555035993f, 0.00961850584f, 0.00133908063f, 0.000153264642f),
      rounded);
}

__device__ float __nv_logf(float x) {
  const auto [exponent, f] = split_near_one(x);
  const float tail = polynomial(f, -0.499999881f, 0.333333254f, -0.250016093f, 0.200020134f, -0.166084304f,
                                0.141805962f, -0.132475004f, 0.129147291f, -0.0762317032f);
  const float result = mad(exponent, kLn2High, f + mad(tail * f, f, exponent * kLn2Low));
  if (!is_positive_normal(x)) [[unlikely]]
    return libm_logf(x);
  return result;
}

__device__ float __nv_log2f(float x) {
  const auto [exponent, f] = split_near_one(x);
  const float tail = polynomial(f, 0.442695051f, -0.721347511f, 0.480896533f, -0.360682696f, 0.288617551f,
                                -0.239947796f, 0.204172075f, -0.188303426f, 0.186811119f, -0.116228953f);
  const float result = exponent + mad(tail, f, f);
  if (!is_positive_normal(x)) [[unlikely]]
    return libm_log2f(x);
  return result;
}

__device__ float __nv_sinf(float x) {
  const float size = __builtin_fabsf(x), rounded = mad(size, kInversePi, kRounder);
  const unsigned sign = (bit_cast<unsigned>(rounded) << 31) ^ (bit_cast<unsigned>(x) & kSignBit);
  const float result = flip(reduced_sin(size, rounded - kRounder), sign);
  if (size > kLargestAngle) [[unlikely]]
    return static_cast<float>(libm_sin(x));
  return result;
}

__device__ float __nv_cosf(float x) {
  const float size = __builtin_fabsf(x), rounded = mad(size, kInversePi, 0.5f) + kRounder;
  const float result = flip(reduced_sin(size, rounded - kRounder - 0.5f), bit_cast<unsigned>(rounded) << 31);
  if (size > kLargestAngle) [[unlikely]]
    return static_cast<float>(libm_cos(x));
  return result;
}

__device__ void __nv_sincosf(float x, float* sine, float* cosine) {
  *sine = __nv_sinf(x);
  *cosine = __nv_cosf(x);
}

__device__ float __nv_sinpif(float x) {
  return flip(shifted_sinpi(__builtin_fabsf(x), 0), bit_cast<unsigned>(x) & kSignBit);
}
__device__ float __nv_cospif(float x) { return shifted_sinpi(__builtin_fabsf(x), 1); }

__device__ float __nv_tanhf(float x) {
  const float size = 10.0f < __builtin_fabsf(x) ? 10.0f : __builtin_fabsf(x), square = size * size;
  const float tail = polynomial(square, -0.333332807f, 0.133314058f, -0.0537365153f, 0.0206281673f, -0.0056922962f);
  const float near_zero = mad(tail * square, size, size);

  const float rounded = mad(size, 2 * kLog2E, kRounder + Format<float>::kBias);
  const float power = bit_cast<float>(bit_cast<unsigned>(rounded) << 23);
  const float elsewhere = 1 - 2 / mad(reduced_exp(2 * size, rounded - (kRounder + Format<float>::kBias)), power, 1);
  return __builtin_copysignf(size < 0.625f ? near_zero : elsewhere, x);
}

// The fast intrinsics. Their error may grow with the argument, as it does on a GPU.

__device__ float __nv_fast_expf(float x) { return __nv_exp2f(x * kLog2E); }
__device__ float __nv_fast_exp10f(float x) { return __nv_exp2f(x * 3.32192809f); }
__device__ float __nv_fast_logf(float x) { return __nv_logf(x); }
__device__ float __nv_fast_log2f(float x) { return __nv_log2f(x); }
__device__ float __nv_fast_log10f(float x) { return __nv_log2f(x) * 0.301029996f; }
__device__ float __nv_fast_powf(float x, float y) { return __nv_exp2f(y * __nv_log2f(x)); }
__device__ float __nv_fast_fdividef(float x, float y) { return x / y; }

__device__ float __nv_fast_sinf(float x) {
  const float turns = to_turns(x), size = __builtin_fabsf(turns);
  return __builtin_copysignf(sin_of_turns(size < 0.5f - size ? size : 0.5f - size), turns);
}
__device__ float __nv_fast_cosf(float x) { return sin_of_turns(0.25f - __builtin_fabsf(to_turns(x))); }
__device__ float __nv_fast_tanf(float x) { return __nv_fast_sinf(x) / __nv_fast_cosf(x); }
__device__ void __nv_fast_sincosf(float x, float* sine, float* cosine) {
  *sine = __nv_fast_sinf(x);
  *cosine = __nv_fast_cosf(x);
}

// The trigonometric functions of a float, and their inverses.
#include "libm.hpp"
#include "single_precision.hpp"

using namespace heddle::device;

namespace {

constexpr float kInversePi = 0.318309886f;
constexpr float kPi = 3.14159274f;
/// pi / 2 as a sum of three floats. As all are positive, subtracting them no times keeps the sign of a zero.
constexpr float kQuarterHigh = 0x1.921fb4p+0f, kQuarterMiddle = 0x1.4442d0p-24f, kQuarterLow = 0x1.84698ap-48f;
/// Beyond this, three floats hold too few digits of pi.
constexpr float kLargestAngle = 0x1p16f;

/// The sine of an angle that is `quadrant` quarter turns past the one with this sine and cosine.
HEDDLE_INLINE float turned(float sine, float cosine, unsigned quadrant) {
  return flip(static_cast<int>(quadrant << 31) < 0 ? cosine : sine, quadrant << 30 & kSignBit);
}

/// sin(x + quarters * pi / 2). A sine and a cosine of one angle share all but the end.
HEDDLE_INLINE float shifted_sin(float x, unsigned quarters) {
  const float rounded = mad(x, 2 * kInversePi, kRounder), n = rounded - kRounder;
  const float r = fma(n, -kQuarterLow, fma(n, -kQuarterMiddle, fma(n, -kQuarterHigh, x))), square = r * r;
  // With a cube that is never a negative zero, the sum has the sign of r.
  const float sine = mad(polynomial(square, -0.166666538f, 0.00833212398f, -0.000195102912f), mad(square, r, 0.0f), r);
  const float cosine = polynomial(square, 1.0f, -0.5f, 0.0416666456f, -0.00138872664f, 2.44274524e-5f);
  return turned(sine, cosine, bit_cast<unsigned>(rounded) + quarters);
}

/// sin(pi x + quarters * pi / 2). The reduction is exact.
HEDDLE_INLINE float shifted_sinpi(float x, unsigned quarters) {
  const float within_turn = mad(__builtin_rintf(0.5f * x), -2.0f, x), rounded = mad(within_turn, 2.0f, kRounder);
  const float r = mad(rounded - kRounder, -0.5f, within_turn), square = r * r;
  const float tail = polynomial(square, -8.74227801e-8f, -5.16770887f, 2.54980516f, -0.589418292f);
  const float sine = mad(r, kPi, r * tail);
  const float cosine = polynomial(square, 1.0f, -4.93480206f, 4.05870771f, -1.33505058f, 0.231364071f);
  // Adding zero makes a zero positive.
  return turned(sine, cosine, bit_cast<unsigned>(rounded) + quarters) + 0.0f;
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

/// asin(|x|) up to 1/2, and beyond that acos(|x|) / 2.
HEDDLE_INLINE float reduced_asin(float x) {
  const float size = __builtin_fabsf(x), folded = mad(size, -0.5f, 0.5f), root = __builtin_sqrtf(folded);
  const float square = size > 0.5f ? folded : x * x, sine = size > 0.5f ? root : size;
  return mad(polynomial(square, 0.166667536f, 0.0749525279f, 0.0454759113f, 0.0241528153f, 0.0422105119f),
             sine * square, sine);
}

/// For a tangent of at most 1.
HEDDLE_INLINE float reduced_atan(float tangent) {
  const float square = tangent * tangent;
  const float tail = polynomial(square, -0.333331525f, 0.199937686f, -0.142110243f, 0.106658921f, -0.0755198896f,
                                0.0432093292f, -0.0163664296f, 0.00292032817f);
  return mad(tail, tangent * square, tangent);
}

}  // namespace

__device__ float __nv_sinf(float x) {
  const float result = shifted_sin(x, 0);
  if (__builtin_fabsf(x) > kLargestAngle) [[unlikely]]
    return static_cast<float>(libm_sin(x));
  return result;
}

__device__ float __nv_cosf(float x) {
  const float result = shifted_sin(x, 1);
  if (__builtin_fabsf(x) > kLargestAngle) [[unlikely]]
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

__device__ float __nv_asinf(float x) {
  const float angle = reduced_asin(x);
  return __builtin_copysignf(__builtin_fabsf(x) > 0.5f ? mad(angle, -2.0f, kPi / 2) : angle, x);
}

__device__ float __nv_acosf(float x) {
  const float angle = __builtin_copysignf(reduced_asin(x), x);
  const float near_ends = mad(angle, 2.0f, x < 0 ? kPi : 0);
  return __builtin_fabsf(x) > 0.5f ? near_ends : kPi / 2 - angle;
}

__device__ float __nv_atanf(float x) {
  const float size = __builtin_fabsf(x), inverse = 1 / size, angle = reduced_atan(size > 1 ? inverse : size);
  return __builtin_copysignf(size > 1 ? kPi / 2 - angle : angle, x);
}

__device__ float __nv_atan2f(float y, float x) {
  const float across = __builtin_fabsf(x), up = __builtin_fabsf(y);
  // Two zeros and two infinities have no ratio.
  const float ratio = at_most(up, across) / at_least(across, up), of_equals = up == 0 ? 0 : 1;
  const float angle = reduced_atan(up == across ? of_equals : ratio);
  const float on_right = up > across ? kPi / 2 - angle : angle;
  return __builtin_copysignf(bit_cast<int>(x) < 0 ? kPi - on_right : on_right, y);
}

// The fast intrinsics. Their error may grow with the argument, as it does on a GPU.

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

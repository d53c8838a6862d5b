// Exponentials, logarithms and hyperbolic functions of a float.
#include "libm.hpp"
#include "single_precision.hpp"

using namespace heddle::device;

namespace {

/// log10(2), split as ln 2 is.
constexpr float kLog10Of2High = 0.301025390625f, kLog10Of2Low = 4.60503898e-6f;
constexpr float kLog2Of10 = 3.32192809f;
/// As kRounder, and also adds the bias of one exponent.
constexpr float kPowerRounder = kRounder + Format<float>::kBias;

/// 2^n, given n + kPowerRounder, for the exponent n of a normal number.
HEDDLE_INLINE float two_to_the(float rounded) { return bit_cast<float>(bit_cast<unsigned>(rounded) << 23); }

/// `correction` is added before the result is rounded. A negative zero costs nothing to add.
HEDDLE_INLINE float natural_log(NearOne x, float correction = -0.0f) {
  const auto [exponent, f] = x;
  const float tail = polynomial(f, -0.499999881f, 0.333333254f, -0.250016093f, 0.200020134f, -0.166084304f,
                                0.141805962f, -0.132475004f, 0.129147291f, -0.0762317032f);
  return mad(exponent, kLn2High, f + mad(tail * f, f, mad(exponent, kLn2Low, correction)));
}

}  // namespace

__device__ float __nv_expf(float x) {
  x = clamp(x, -104.0f, 89.0f);
  const float rounded = mad(x, kLog2E, kExponentRounder);
  return scale(reduced_exp(minus_octaves(x, rounded - kExponentRounder)), rounded);
}

__device__ float __nv_exp2f(float x) {
  x = clamp(x, -151.0f, 129.0f);
  const float rounded = x + kExponentRounder;
  return scale(reduced_exp2(x - (rounded - kExponentRounder)), rounded);
}

__device__ float __nv_exp10f(float x) {
  x = clamp(x, -46.0f, 39.0f);
  const float rounded = mad(x, kLog2Of10, kExponentRounder), n = rounded - kExponentRounder;
  const float r = mad(n, -kLog10Of2Low, mad(n, -kLog10Of2High, x));
  return scale(polynomial(r, 1.0f, 2.30258512f, 2.65094876f, 2.03465605f, 1.17129505f, 0.54182601f, 0.206171498f),
               rounded);
}

__device__ float __nv_expm1f(float x) {
  const float bounded = at_least(x, -18.0f);
  const float rounded = mad(bounded, kLog2E, kPowerRounder), n = rounded - kPowerRounder, power = two_to_the(rounded);
  const float high = mad(n, -kLn2High, bounded), low = n * -kLn2Low, r = high + low;
  const float tail = polynomial(r, 0.5f, 0.166666657f, 0.0416664928f, 0.00833354425f, 0.00139323273f, 0.000197633315f);
  const float result = __builtin_copysignf(mad(power, mad(r * r, tail, low), mad(power, high, power - 1)), x);
  if (x > 88) [[unlikely]]
    return __nv_expf(x);
  return result;
}

__device__ float __nv_logf(float x) {
  const float result = natural_log(split_near_one(x));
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

__device__ float __nv_log10f(float x) {
  const auto [exponent, f] = split_near_one(x);
  const float tail = polynomial(f, -0.0657055303f, -0.217147231f, 0.144768447f, -0.108580627f, 0.0866734684f,
                                -0.0719615072f, 0.0649425685f, -0.062223196f, 0.037688151f);
  const float result = mad(exponent, kLog10Of2High, mad(f, 0.5f, mad(tail, f, exponent * kLog10Of2Low)));
  if (!is_positive_normal(x)) [[unlikely]]
    return libm_log10f(x);
  return result;
}

__device__ float __nv_log1pf(float x) {
  // The sum has lost digits of x, so it gives only the exponent.
  const float exponent = split_near_one(1 + x).exponent, inverse = two_to_the(kPowerRounder - exponent);
  const float excess = mad(x, inverse, inverse - 1), lost = mad(x, inverse, inverse - 1 - excess);
  const float result = __builtin_copysignf(natural_log({exponent, excess}, lost), x);
  if (!(x > -1 && x < 0x1p126f)) [[unlikely]]
    return static_cast<float>(libm_log1p(x));
  return result;
}

__device__ float __nv_coshf(float x) {
  const float size = at_most(__builtin_fabsf(x), 90.0f), rounded = mad(size, kLog2E, kExponentRounder - 1);
  // Half of e^size, which overflows later than the whole.
  const float half = scale(reduced_exp(minus_octaves(size, rounded - (kExponentRounder - 1))), rounded);
  return half + 0.25f / half;
}

__device__ float __nv_tanhf(float x) {
  const float size = at_most(__builtin_fabsf(x), 10.0f), square = size * size;
  const float tail = polynomial(square, -0.333332807f, 0.133314058f, -0.0537365153f, 0.0206281673f, -0.0056922962f);
  const float near_zero = mad(tail * square, size, size);

  const float rounded = mad(size, 2 * kLog2E, kPowerRounder), r = minus_octaves(2 * size, rounded - kPowerRounder);
  const float elsewhere = 1 - 2 / mad(reduced_exp(r), two_to_the(rounded), 1);
  return __builtin_copysignf(size < 0.625f ? near_zero : elsewhere, x);
}

// The fast intrinsics. Their error may grow with the argument, as it does on a GPU.

__device__ float __nv_fast_expf(float x) { return __nv_exp2f(x * kLog2E); }
__device__ float __nv_fast_exp10f(float x) { return __nv_exp2f(x * kLog2Of10); }
__device__ float __nv_fast_logf(float x) { return __nv_logf(x); }
__device__ float __nv_fast_log2f(float x) { return __nv_log2f(x); }
__device__ float __nv_fast_log10f(float x) { return __nv_log2f(x) * 0.301029996f; }
__device__ float __nv_fast_powf(float x, float y) { return __nv_exp2f(y * __nv_log2f(x)); }
__device__ float __nv_fast_fdividef(float x, float y) { return x / y; }

// The double functions whose error CUDA bounds by 1 or 2 ulp, which libmvec's 4 does not meet.
//
// Each polynomial is a Chebyshev fit over the reduced range, lowest degree first. Rare arguments go to the scalar libm.
#include "libm.hpp"
#include "polynomial.hpp"

using namespace heddle::device;

namespace {

/// A number with about twice a double's digits. `low` is much the smaller part, and the two are added last.
struct Wide {
  double high, low;

  HEDDLE_INLINE constexpr double value() const { return high + low; }
};

/// Exact if `larger` is 0 or has at least the exponent of `smaller`.
HEDDLE_INLINE Wide add_ordered(double larger, double smaller) {
  const double sum = larger + smaller;
  return {sum, larger - sum + smaller};
}
HEDDLE_INLINE Wide add(double larger, Wide smaller) {
  const Wide sum = add_ordered(larger, smaller.high);
  return {sum.high, sum.low + smaller.low};
}
/// Makes `high` the nearest double.
HEDDLE_INLINE Wide normalise(Wide x) { return add_ordered(x.high, x.low); }

HEDDLE_INLINE Wide multiply(Wide a, Wide b) {
  const double product = a.high * b.high;
  return {product, mad(a.low, b.high, mad(a.high, b.low, fma(a.high, b.high, -product)))};
}
HEDDLE_INLINE Wide divide(Wide a, Wide b) {
  b = normalise(b);
  const double inverse = 1 / b.high, quotient = a.value() * inverse;
  return {quotient, mad(-quotient, b.low, fma(-quotient, b.high, a.high) + a.low) * inverse};
}

/// The high parts of these two are short enough for their product with any exponent to be exact.
constexpr Wide kLn2 = {0x1.62e42fefa4p-1, -0x1.8432a1b0e2634p-43};
constexpr Wide kLog10Of2 = {0x1.34413509f8p-2, -0x1.80433b83b532ap-44};
constexpr Wide kLog2E = {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56};
constexpr Wide kLog10E = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
constexpr Wide kHalfPi = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
/// Adding this rounds a small number to an integer, which then fills the sum's low bits.
constexpr double kRounder = 0x1.8p52;
constexpr int kBias = Format<double>::kBias;

HEDDLE_INLINE double nearest_integer(double x) { return x + kRounder - kRounder; }
/// `n` is the exponent of a normal number.
HEDDLE_INLINE double two_to_the(double n) { return bit_cast<double>(bit_cast<Uint64>(n + (kRounder + kBias)) << 52); }

/// x * 2^n. Two steps let the result overflow and underflow as it should.
HEDDLE_INLINE double scale(double x, double n) {
  const auto bits = bit_cast<Uint64>(n + (kRounder + 2 * kBias));
  const Uint64 first = bits >> 1 << 52, second = (bits << 52) - first;
  return x * bit_cast<double>(first) * bit_cast<double>(second);
}

/// e^r - 1, for an r of at most about ln(2) / 2.
HEDDLE_INLINE Wide reduced_expm1(Wide r) {
  const double x = r.value();
  const double tail =
      polynomial(x, 0.5, 0.1666666666666667, 0.04166666666666667, 0.00833333333332612, 0.0013888888888883737,
                 0.00019841269874873975, 2.480158732558584e-05, 2.755725533255441e-06, 2.7557273594799413e-07,
                 2.510524515390137e-08, 2.0914707069612355e-09);
  return {r.high, mad(x * x, tail, r.low)};
}

/// e^x as 2^exponent * (1 + excess).
struct Exponential {
  double exponent;
  Wide excess;

  HEDDLE_INLINE explicit Exponential(double x)
      : exponent(nearest_integer(x * kLog2E.high)),
        excess(reduced_expm1({mad(exponent, -kLn2.high, x), exponent * -kLn2.low})) {}

  /// 2^-exponent, or something as negligible.
  HEDDLE_INLINE double scaled_one() const { return two_to_the(exponent > 100 ? -100 : -exponent); }
  /// (e^x + unit) / 2^exponent, where `unit` is 1 or -1.
  HEDDLE_INLINE Wide scaled_plus(double unit) const {
    const Wide whole = add_ordered(1, unit * scaled_one());
    return add(whole.high, {excess.high, excess.low + whole.low});
  }
};

HEDDLE_INLINE bool is_positive_normal(double x) { return x >= __DBL_MIN__ && x <= __DBL_MAX__; }

/// The natural logarithm of a positive normal number, as exponent * ln(2) + rest.
struct Logarithm {
  double exponent;
  Wide rest;

  HEDDLE_INLINE explicit Logarithm(double x) {
    // The fraction, 1 + f, lies between the roots of 1/2 and 2.
    constexpr Uint64 kRootHalf = 0x3fe6a09e667f3bcd, kOne = 0x3ff0000000000000, kFraction = (1ull << 52) - 1;
    const Uint64 shifted = bit_cast<Uint64>(x) + (kOne - kRootHalf);
    exponent = bit_cast<double>(shifted >> 52 | bit_cast<Uint64>(kRounder)) - (kRounder + kBias);
    const double f = bit_cast<double>((shifted & kFraction) + kRootHalf) - 1, s = f / (2 + f), z = s * s;
    const double half_square = 0.5 * f * f;
    const double tail = polynomial(z, 0.666666666666667, 0.3999999999989819, 0.28571428626570206, 0.22222211037816586,
                                   0.18182896183483246, 0.1533148723586137, 0.14619343453558123);
    rest = {f, mad(s, mad(z, tail, half_square), -half_square)};
  }

  /// In the base in which the logarithm of 2 is `of_two`, and that of the fraction `of_fraction`.
  HEDDLE_INLINE double sum(Wide of_two, Wide of_fraction) const {
    return add(exponent * of_two.high, {of_fraction.high, mad(exponent, of_two.low, of_fraction.low)}).value();
  }
};

/// log(1 + x), for a finite x above -1.
HEDDLE_INLINE double log_of_one_plus(Wide x) {
  const double sum = 1 + x.high, lost = x.high - (sum - 1) + x.low;
  const Logarithm logarithm(sum);
  return logarithm.sum(kLn2, {logarithm.rest.high, logarithm.rest.low + lost / sum});
}

/// Beyond this, three doubles hold too few digits of pi.
constexpr double kLargestAngle = 0x1p30;

/// `first` + `power` * `rest`, where the product is much the smaller part.
struct Series {
  double first, power, rest;

  HEDDLE_INLINE double value() const { return mad(power, rest, first); }
  HEDDLE_INLINE Wide wide() const { return {first, power * rest}; }
};

/// An angle as whole quarter turns, and the sine and cosine of the rest.
struct Angle {
  Uint64 quarters;
  Series sine, cosine;

  HEDDLE_INLINE explicit Angle(double x) {
    // The rest of pi / 2. With positive parts, and a cube that is never a negative zero, a zero keeps its sign.
    constexpr double kSecond = 0x1.1a62633145c06p-54, kThird = 0x1.c1cd129024e08p-107;
    const double rounded = mad(x, 1 / kHalfPi.high, kRounder), n = rounded - kRounder;
    const double r = fma(n, -kThird, fma(n, -kSecond, fma(n, -kHalfPi.high, x))), z = r * r;
    quarters = bit_cast<Uint64>(rounded);
    sine = {r, mad(r, z, 0.0),
            polynomial(z, -0.16666666666666666, 0.008333333333330946, -0.000198412698367542, 2.7557316100283695e-06,
                       -2.505113137221863e-08, 1.5918095236696045e-10)};
    cosine = {1, z,
              polynomial(z, -0.5, 0.041666666666666664, -0.0013888888888887395, 2.480158729876295e-05,
                         -2.755731727031051e-07, 2.0876145972635077e-09, -1.1382611119025487e-11)};
  }

  HEDDLE_INLINE double sine_after(Uint64 more_quarters) const {
    const Uint64 quadrant = quarters + more_quarters;
    const double of_sine = sine.value(), of_cosine = cosine.value();
    return bit_cast<double>(bit_cast<Uint64>(static_cast<long long>(quadrant << 63) < 0 ? of_cosine : of_sine) ^
                            quadrant >> 1 << 63);
  }
};

/// `base` + `factor` * `angle`, where `base` counts right angles.
HEDDLE_INLINE double offset_angle(double base, double factor, Wide angle) {
  return mad(factor, angle.high, base * kHalfPi.high) + mad(factor, angle.low, base * kHalfPi.low);
}

/// asin(|x|) up to 1/2, and beyond that acos(|x|) / 2.
HEDDLE_INLINE Wide reduced_asin(double x) {
  const double size = __builtin_fabs(x), z = size > 0.5 ? mad(size, -0.5, 0.5) : x * x;
  const double s = size > 0.5 ? __builtin_sqrt(z) : size;
  return {s, s * z *
                 polynomial(z, 0.16666666666666669, 0.07499999999998433, 0.04464285714635543, 0.030381944138531247,
                            0.02237217294214989, 0.017352392720869945, 0.013971212973553311, 0.011479177415181617,
                            0.0103228143502052, 0.005457506718563782, 0.01740087944288715, -0.014851887071528912,
                            0.028757851367602328)};
}

/// The length of a vector, or its inverse, without overflow on the way.
template <bool kInverse>
HEDDLE_INLINE double length(int count, const double* elements) {
  double largest = 0;
#pragma unroll 4
  for (int i = 0; i < count; ++i) largest = __builtin_fmax(largest, __builtin_fabs(elements[i]));
  const double factor = largest > 0x1p300 ? 0x1p-600 : largest < 0x1p-300 ? 0x1p700 : 1;
  Wide sum = {0, 0};
#pragma unroll 4
  for (int i = 0; i < count; ++i) {
    const Wide scaled = {elements[i] * factor, 0}, square = multiply(scaled, scaled);
    const bool is_larger = square.high > sum.high;
    sum = add(is_larger ? square.high : sum.high, {is_larger ? sum.high : square.high, sum.low + square.low});
  }
  const double rough = __builtin_sqrt(sum.high);
  const Wide root = {rough, (fma(-rough, rough, sum.high) + sum.low) / (2 * rough)};
  if (__builtin_isinf(largest) || rough == 0) return kInverse ? 1 / largest : largest;
  return kInverse ? divide({1, 0}, root).value() * factor : root.value() / factor;
}

template <bool kInverse, int kCount>
HEDDLE_INLINE double length(const double (&elements)[kCount]) {
  return length<kInverse>(kCount, elements);
}

}  // namespace

__device__ double __nv_exp(double x) {
  const Exponential power(clamp(x, -746.0, 710.0));
  return scale(1 + power.excess.value(), power.exponent);
}

__device__ double __nv_exp2(double x) {
  x = clamp(x, -1076.0, 1025.0);
  const double n = nearest_integer(x);
  return scale(1 + reduced_expm1({(x - n) * kLn2.value(), 0}).value(), n);
}

__device__ double __nv_exp10(double x) {
  x = clamp(x, -324.0, 309.0);
  const double n = nearest_integer(x * 3.321928094887362), r = mad(n, -kLog10Of2.high, x);
  // The factor is ln(10), of which the 2 is exact.
  const Wide exponent = {2 * r, mad(r, 0.3025850929940457, n * (-kLog10Of2.low * 2.302585092994046))};
  return scale(1 + reduced_expm1(exponent).value(), n);
}

__device__ double __nv_expm1(double x) {
  const Exponential power(clamp(x, -40.0, 710.0));
  return __builtin_copysign(scale(power.scaled_plus(-1).value(), power.exponent), x);
}

__device__ double __nv_sinh(double x) {
  const Exponential power(clamp(__builtin_fabs(x), 0.0, 711.0));
  const Wide less_one = power.scaled_plus(-1);
  const double rest = power.scaled_one() * less_one.value() / (1 + power.excess.value());
  return __builtin_copysign(scale(less_one.high + (less_one.low + rest), power.exponent - 1), x);
}

__device__ double __nv_cosh(double x) {
  const Exponential power(clamp(__builtin_fabs(x), 0.0, 711.0));
  const Wide fraction = add(1, power.excess);
  const double rest = power.scaled_one() * power.scaled_one() / fraction.value();
  return scale(fraction.high + (fraction.low + rest), power.exponent - 1);
}

__device__ double __nv_tanh(double x) {
  const Exponential power(clamp(2 * __builtin_fabs(x), 0.0, 40.0));
  return __builtin_copysign(divide(power.scaled_plus(-1), power.scaled_plus(1)).value(), x);
}

__device__ double __nv_log(double x) {
  const Logarithm logarithm(x);
  if (!is_positive_normal(x)) [[unlikely]]
    return libm_log(x);
  return logarithm.sum(kLn2, logarithm.rest);
}

__device__ double __nv_log2(double x) {
  const Logarithm logarithm(x);
  if (!is_positive_normal(x)) [[unlikely]]
    return libm_log2(x);
  return logarithm.sum({1, 0}, multiply(normalise(logarithm.rest), kLog2E));
}

__device__ double __nv_log10(double x) {
  const Logarithm logarithm(x);
  if (!is_positive_normal(x)) [[unlikely]]
    return libm_log10(x);
  return logarithm.sum(kLog10Of2, multiply(normalise(logarithm.rest), kLog10E));
}

__device__ double __nv_log1p(double x) {
  if (!is_positive_normal(1 + x)) [[unlikely]]
    return libm_log1p(x);
  return __builtin_copysign(log_of_one_plus({x, 0}), x);
}

__device__ double __nv_atanh(double x) {
  const double size = __builtin_fabs(x);
  if (!(size < 1)) [[unlikely]]
    return libm_atanh(x);
  return __builtin_copysign(0.5 * log_of_one_plus(divide({2 * size, 0}, add_ordered(1, -size))), x);
}

__device__ double __nv_sin(double x) {
  const double result = Angle(x).sine_after(0);
  if (__builtin_fabs(x) > kLargestAngle) [[unlikely]]
    return libm_sinf64(x);
  return result;
}

__device__ double __nv_cos(double x) {
  const double result = Angle(x).sine_after(1);
  if (__builtin_fabs(x) > kLargestAngle) [[unlikely]]
    return libm_cosf64(x);
  return result;
}

__device__ void __nv_sincos(double x, double* sine, double* cosine) {
  *sine = __nv_sin(x);
  *cosine = __nv_cos(x);
}

__device__ double __nv_tan(double x) {
  const Angle angle(x);
  const bool is_odd = angle.quarters & 1;
  const Wide sine = angle.sine.wide(), cosine = angle.cosine.wide();
  const double ratio = divide(is_odd ? cosine : sine, is_odd ? sine : cosine).value();
  if (__builtin_fabs(x) > kLargestAngle) [[unlikely]]
    return libm_tanf64(x);
  return x == 0 ? x : is_odd ? -ratio : ratio;
}

__device__ double __nv_asin(double x) {
  const Wide angle = reduced_asin(x);
  const double near_ends = offset_angle(1, -2, angle), near_zero = angle.value();
  return __builtin_copysign(__builtin_fabs(x) > 0.5 ? near_ends : near_zero, x);
}

__device__ double __nv_acos(double x) {
  const bool is_large = __builtin_fabs(x) > 0.5;
  return offset_angle(is_large ? (x < 0 ? 2 : 0) : 1, __builtin_copysign(1, x) * (is_large ? 2 : -1), reduced_asin(x));
}

__device__ double __nv_atan2(double y, double x) {
  const double across = __builtin_fabs(x), up = __builtin_fabs(y);
  if (!is_positive_normal(across + up)) [[unlikely]]
    return libm_atan2f64(y, x);
  const bool is_steep = up > across, is_left = __builtin_signbit(x);
  const double small = is_steep ? across : up, large = is_steep ? up : across;
  // Near the diagonal, the angle is measured from there.
  const bool is_diagonal = 2 * small > large;
  const double t = (is_diagonal ? small - large : small) / (is_diagonal ? small + large : large), z = t * t;
  const double tail = polynomial(z, -0.3333333333333333, 0.19999999999999488, -0.14285714285599188, 0.11111111100917376,
                                 -0.09090908620322523, 0.07692294712540283, -0.06666435677235936, 0.058795784295823265,
                                 -0.052400995079941365, 0.04628024868567895, -0.03806653672051701, 0.025006503566407295,
                                 -0.009215792047037354);
  const double base = is_diagonal ? 0.5 : is_steep ? 1 : 0;
  return __builtin_copysign(offset_angle(is_left ? 2 - base : base, is_steep == is_left ? 1 : -1, {t, t * z * tail}),
                            y);
}

__device__ double __nv_atan(double x) { return __nv_atan2(x, 1); }

__device__ double __nv_erf(double x) {
  if (__builtin_fabs(x) >= 1) return __builtin_copysign(1 - libm_erfc(__builtin_fabs(x)), x);
  const double excess = polynomial(
      x * x, 0.1283791670955126, -0.3761263890318375, 0.11283791670954879, -0.026866170645076792, 0.0052239776248180145,
      -0.000854832698083379, 0.0001205533111164271, -1.4925595266831182e-05, 1.6461000484121368e-06,
      -1.6350312701054695e-07, 1.4659775274047436e-08, -1.1372848856791674e-09, 5.957176147748911e-11);
  return mad(x, excess, x);
}

__device__ double __nv_cbrt(double x) {
  // One step of Newton's method, on a number so scaled that the residual neither underflows nor overflows.
  const bool is_small = __builtin_fabs(x) < 1;
  const double scaled = x * (is_small ? 0x1p300 : 0x1p-300), root = libm_cbrt(scaled);
  const Wide square = multiply({root, 0}, {root, 0});
  const double refined = root - mad(square.low, root, fma(square.high, root, -scaled)) / (3 * square.high);
  return refined == refined ? refined * (is_small ? 0x1p-100 : 0x1p100) : root;
}

#define HEDDLE_LENGTHS(r, is_inverse)                                                                        \
  __device__ double __nv_##r##hypot(double x, double y) { return length<is_inverse>({x, y}); }               \
  __device__ double __nv_##r##norm3d(double x, double y, double z) { return length<is_inverse>({x, y, z}); } \
  __device__ double __nv_##r##norm4d(double x, double y, double z, double w) {                               \
    return length<is_inverse>({x, y, z, w});                                                                 \
  }                                                                                                          \
  __device__ double __nv_##r##norm(int count, const double* elements) { return length<is_inverse>(count, elements); }

HEDDLE_LENGTHS(, false)
HEDDLE_LENGTHS(r, true)

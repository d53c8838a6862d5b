// The functions that CUDA adds to C's, composed from those of `Math`. Host code and the CPU's device library share
// them.
#pragma once

#define __HEDDLE_SPECIAL \
  template <class Math>  \
  inline __attribute__((host, device)) double

namespace __heddle {
namespace special {

constexpr double kPi = 3.141592653589793;
constexpr double kHalfRootPi = 0.886226925452758;
constexpr double kRootTwo = 1.4142135623730951;

__HEDDLE_SPECIAL rsqrt(double a) { return 1 / __builtin_sqrt(a); }
__HEDDLE_SPECIAL rcbrt(double a) {
  const double root = Math::cbrt(a), guess = 1 / root;
  // The C library's root may be off by several ulp, which one Newton step mends.
  const double refined = __builtin_fma(__builtin_fma(-(a * guess) * guess, guess, 1), guess / 3, guess);
  return refined == refined ? refined : guess;
}

/// sin(pi * (a + quarter_turns / 2)). The argument is reduced exactly, so that the zeros are exact.
__HEDDLE_SPECIAL shifted_sinpi(double a, int quarter_turns) {
  const double within_turn = a - 2 * __builtin_rint(a / 2), nearest = __builtin_rint(2 * within_turn);
  const double angle = (within_turn - nearest / 2) * kPi;
  const int quadrant = (nearest == nearest ? static_cast<int>(nearest) : 0) + quarter_turns;
  const double value = quadrant & 1 ? Math::cos(angle) : Math::sin(angle);
  return quadrant & 2 ? 0 - value : value;
}
__HEDDLE_SPECIAL cospi(double a) { return shifted_sinpi<Math>(a, 1); }
__HEDDLE_SPECIAL sinpi(double a) {
  const double value = shifted_sinpi<Math>(a, 0);
  return value == 0 ? __builtin_copysign(0, a) : value;
}

__HEDDLE_SPECIAL erfcx(double a) {
  if (a > 25) {
    // erfc is about to underflow, and the asymptotic series has converged.
    const double step = 0.5 / (a * a);
    double sum = 1;
    for (int odd = 15; odd > 0; odd -= 2) sum = 1 - odd * step * sum;
    return sum * (0.5 / kHalfRootPi) / a;
  }
  if (a < -27) return __builtin_inf();
  const double square = a * a, product = Math::exp(square) * Math::erfc(a);
  return product * (1 + __builtin_fma(a, a, -square));
}

/// The x at or above 0 with erf(x) = `inner` and erfc(x) = `outer`. The smaller of the two must be exact.
__HEDDLE_SPECIAL invert_erf(double inner, double outer) {
  if (outer == 0) return __builtin_inf();
  // Winitzki's estimate, good to 0.2% in the middle and better than 1% in the tail.
  const double logarithm = Math::log(outer * (1 + inner)), middle = 4.33 + logarithm / 2;
  const double estimate = __builtin_sqrt(__builtin_sqrt(middle * middle - logarithm / 0.147) - middle);
  double x = inner < 0.05 ? inner * kHalfRootPi : estimate;
  // Newton's method. In the tail it follows log(erfc), which is nearly a parabola and does not underflow.
  for (int step = 0; step < 4; ++step) {
    if (outer > 0.5) {
      x -= (Math::erf(x) - inner) * kHalfRootPi * Math::exp(x * x);
    } else {
      const double scaled = erfcx<Math>(x);
      const double excess = x > 25 ? Math::log(scaled) - x * x - Math::log(outer) : Math::log(Math::erfc(x) / outer);
      x += excess * kHalfRootPi * scaled;
    }
  }
  return x;
}
__HEDDLE_SPECIAL erfinv(double a) {
  return __builtin_copysign(invert_erf<Math>(__builtin_fabs(a), 1 - __builtin_fabs(a)), a);
}
__HEDDLE_SPECIAL erfcinv(double a) {
  return __builtin_copysign(invert_erf<Math>(__builtin_fabs(1 - a), a > 1 ? 2 - a : a), 1 - a);
}

__HEDDLE_SPECIAL normcdf(double a) {
  // The tail magnifies the rounding error of a / sqrt(2), so that error is put back to first order.
  const double high = 0.7071067811865476, low = -4.833646656726457e-17;
  const double x = -a * high, error = __builtin_fma(-a, high, -x) - a * low, value = Math::erfc(x) / 2;
  return x > 1 && x < 30 ? value - value * (2 * x * error) : value;
}
__HEDDLE_SPECIAL normcdfinv(double a) { return 0 - kRootTwo * erfcinv<Math>(2 * a); }

}  // namespace special
}  // namespace __heddle

#undef __HEDDLE_SPECIAL

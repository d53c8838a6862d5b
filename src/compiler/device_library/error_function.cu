// The error function of a float, the normal distribution, and their inverses.
#include "single_precision.hpp"

using namespace heddle::device;

namespace {

/// The x at or above 0 with erf(x) = `inner` and erfc(x) = `outer`, to a float's precision.
HEDDLE_INLINE double invert_erf(double inner, double outer) {
  // x / inner is smooth in w, and far out it is nearly the root of w.
  const double w = -__nv_log(outer * (1 + inner));
  if (w < 4) {
    return inner * polynomial(w - 2, 1.3772152115, 0.24976816318, -0.0019681398806, -0.0016924650318, 0.0002159257167,
                              7.8721934149e-06, -4.8639315134e-06, 2.1559556854e-07, 6.581608705e-08);
  }
  const double root = __builtin_sqrt(w);
  return inner * root *
         polynomial(1 / root - 0.3, 0.9503077395, -0.18591246404, 0.1676750824, 0.68775900721, 2.1615651188,
                    13.129835524, -20.900124072, -355.11461131, -21.126741233, 6926.7964257, 2004.3917696,
                    -85673.610654, -15026.434226, 484299.22409);
}

HEDDLE_INLINE double invert_erfc(double y) {
  return __builtin_copysign(invert_erf(__builtin_fabs(1 - y), y > 1 ? 2 - y : y), 1 - y);
}

}  // namespace

__device__ float __nv_erfinvf(float y) {
  return __builtin_copysignf(invert_erf(__builtin_fabs(y), 1 - __builtin_fabs(y)), y);
}
__device__ float __nv_erfcinvf(float y) { return invert_erfc(y); }
__device__ float __nv_normcdfinvf(float y) { return 0 - 1.4142135623730951 * invert_erfc(2.0 * y); }

__device__ float __nv_erff(float x) {
  const float size = at_most(__builtin_fabsf(x), 4.0f);
  const float excess = polynomial(size * size, 0.128379121f, -0.37612325f, 0.112801753f, -0.0267112274f, 0.00491748378f,
                                  -0.000563121634f);
  // The fourth root of erfc is close to a polynomial, which saves an exponential.
  const float root = polynomial(size - 1, 0.629769504f, -0.415485561f, 0.00432693539f, 0.0507935844f, -0.00368359196f,
                                -0.00555614196f, 0.00137603329f, 3.92923266e-6f, -2.23973384e-5f);
  const float near_zero = mad(size, excess, size), elsewhere = mad(-(root * root), root * root, 1);
  return __builtin_copysignf(size < 1 ? near_zero : elsewhere, x);
}

__device__ float __nv_normcdff(float x) {
  constexpr float kRootTwo = 1.41421356f;
  const float size = at_most(__builtin_fabsf(x), 14.5f);
  // With a = size / sqrt(2), this is (1 + 2a) e^(a^2) erfc(a) - 1, which changes little.
  const float excess = polynomial(mad(size / (size + 2 * kRootTwo), 2.0f, -1.0f), 0.276978403f, -0.092763871f,
                                  -0.166031495f, 0.164054155f, -0.054204341f, -0.00805605855f, 0.0086326329f,
                                  0.00130932662f, -0.0012312074f, -0.000399541983f);

  // -a^2 needs more digits than a float holds. The square of half the digits is exact.
  const float head = bit_cast<float>(bit_cast<unsigned>(size) & 0xfffff000);
  const float rounded = mad(size * size, -kLog2E / 2, kExponentRounder);
  const float high = minus_octaves(head * head * -0.5f, rounded - kExponentRounder);
  const float power = reduced_exp(mad((head - size) * (head + size), 0.5f, high));

  const float tail = scale(mad(power, excess, power) / mad(size, 2 * kRootTwo, 2.0f), rounded);
  return x > 0 ? 1 - tail : tail;
}

// The error function of a float, and the normal distribution.
#include "single_precision.hpp"

using namespace heddle::device;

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

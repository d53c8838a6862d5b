// cuRAND's interface for kernels: distributions over the XORWOW, Philox and Sobol generators. Host code can call it
// too.
#pragma once
#define CURAND_KERNEL_H_

#include <math.h>

#include "cuda_runtime.h"
#include "curand.h"
#include "detail/random_generators.h"

namespace __heddle {

constexpr double kTwoPi = 6.283185307179586, kStep32 = 1.0 / (1ull << 32), kStep53 = 1.0 / (1ull << 53);

/// These two are above 0 and at most 1.
__HEDDLE_RANDOM float to_uniform(unsigned bits) { return bits * float(kStep32) + float(kStep32 / 2); }
__HEDDLE_RANDOM double to_uniform(unsigned low, unsigned high) {
  return (low ^ static_cast<unsigned long long>(high) << 21) * kStep53 + kStep53 / 2;
}
__HEDDLE_RANDOM double to_uniform(unsigned long long bits) { return (bits >> 11) * kStep53 + kStep53 / 2; }

template <class State>
__HEDDLE_RANDOM double fine_uniform(State* state) {
  const unsigned low = curand(state);
  return to_uniform(low, curand(state));
}

__HEDDLE_RANDOM float2 to_normals(unsigned first, unsigned second) {
  const float radius = sqrtf(-2 * logf(to_uniform(first))), angle = to_uniform(second) * float(kTwoPi);
  return make_float2(radius * sinf(angle), radius * cosf(angle));
}

template <class Real, class MakePair>
__HEDDLE_RANDOM Real next_of_pair(Spare wanted, Spare& kept, Real& spare, MakePair make_pair) {
  kept = kept == wanted ? Spare::None : wanted;
  if (kept == Spare::None) return spare;
  const auto pair = make_pair();
  spare = pair.y;
  return pair.x;
}

}  // namespace __heddle

template <class State>
__HEDDLE_RANDOM float curand_uniform(State* state) {
  return __heddle::to_uniform(curand(state));
}
__HEDDLE_RANDOM double curand_uniform_double(curandStateXORWOW* state) { return __heddle::fine_uniform(state); }
__HEDDLE_RANDOM double curand_uniform_double(curandStatePhilox4_32_10* state) {
  return (curand(state) + 1.0) * __heddle::kStep32;
}
__HEDDLE_RANDOM double curand_uniform_double(curandStateSobol32* state) {
  return (curand(state) + 1.0) * __heddle::kStep32;
}
__HEDDLE_RANDOM float curand_uniform(curandStateSobol64* state) {
  return __heddle::to_uniform(static_cast<unsigned>(curand(state) >> 32));
}
__HEDDLE_RANDOM double curand_uniform_double(curandStateSobol64* state) { return __heddle::to_uniform(curand(state)); }

template <class State>
__HEDDLE_RANDOM float2 curand_normal2(State* state) {
  const unsigned first = curand(state);
  return __heddle::to_normals(first, curand(state));
}
template <class State>
__HEDDLE_RANDOM double2 curand_normal2_double(State* state) {
  const double radius = sqrt(-2 * log(__heddle::fine_uniform(state))),
               angle = __heddle::fine_uniform(state) * __heddle::kTwoPi;
  return make_double2(radius * sin(angle), radius * cos(angle));
}

#define __HEDDLE_NORMALS(Real, suffix, exponential)                                                             \
  template <class State>                                                                                        \
  __HEDDLE_RANDOM Real##2 curand_log_normal2##suffix(State* state, Real mean, Real deviation) {                 \
    const Real##2 pair = curand_normal2##suffix(state);                                                         \
    return make_##Real##2(exponential(mean + deviation * pair.x), exponential(mean + deviation * pair.y));      \
  }                                                                                                             \
  template <class State>                                                                                        \
  __HEDDLE_RANDOM Real curand_normal##suffix(State* state) {                                                    \
    return __heddle::next_of_pair(__heddle::Spare::Normal, state->spare.Real##_kind, state->spare.as_##Real,    \
                                  [=] { return curand_normal2##suffix(state); });                               \
  }                                                                                                             \
  template <class State>                                                                                        \
  __HEDDLE_RANDOM Real curand_log_normal##suffix(State* state, Real mean, Real deviation) {                     \
    return __heddle::next_of_pair(__heddle::Spare::LogNormal, state->spare.Real##_kind, state->spare.as_##Real, \
                                  [=] { return curand_log_normal2##suffix(state, mean, deviation); });          \
  }
__HEDDLE_NORMALS(float, , expf)
__HEDDLE_NORMALS(double, _double, exp)
#undef __HEDDLE_NORMALS

/// The distribution is exact, but the numbers are not those that NVIDIA's library draws.
template <class State>
__HEDDLE_RANDOM unsigned curand_poisson(State* state, double mean) {
  if (!(mean >= 10)) {
    const double threshold = exp(-mean);
    unsigned count = 0;
    for (double product = curand_uniform_double(state); product > threshold; ++count)
      product *= curand_uniform_double(state);
    return count;
  }
  // Hoermann's transformed rejection.
  const double b = 0.931 + 2.53 * sqrt(mean), a = 0.02483 * b - 0.059;
  while (true) {
    const double u = curand_uniform_double(state) - 0.5, v = curand_uniform_double(state), margin = 0.5 - fabs(u);
    const double count = floor((2 * a / margin + b) * u + mean + 0.43);
    const double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return static_cast<unsigned>(count);
    if (count >= 0 && log(height) <= count * log(mean) - mean - lgamma(count + 1)) return static_cast<unsigned>(count);
  }
}

// Philox makes four numbers at a time.

__HEDDLE_RANDOM float4 curand_uniform4(curandStatePhilox4_32_10* state) {
  using __heddle::to_uniform;
  const uint4 bits = curand4(state);
  return make_float4(to_uniform(bits.x), to_uniform(bits.y), to_uniform(bits.z), to_uniform(bits.w));
}
__HEDDLE_RANDOM double2 curand_uniform2_double(curandStatePhilox4_32_10* state) {
  const uint4 bits = curand4(state);
  return make_double2(__heddle::to_uniform(bits.x, bits.y), __heddle::to_uniform(bits.z, bits.w));
}
__HEDDLE_RANDOM float4 curand_normal4(curandStatePhilox4_32_10* state) {
  const uint4 bits = curand4(state);
  const float2 first = __heddle::to_normals(bits.x, bits.y), second = __heddle::to_normals(bits.z, bits.w);
  return make_float4(first.x, first.y, second.x, second.y);
}
__HEDDLE_RANDOM float4 curand_log_normal4(curandStatePhilox4_32_10* state, float mean, float deviation) {
  const float2 first = curand_log_normal2(state, mean, deviation), second = curand_log_normal2(state, mean, deviation);
  return make_float4(first.x, first.y, second.x, second.y);
}
__HEDDLE_RANDOM uint4 curand_poisson4(curandStatePhilox4_32_10* state, double mean) {
  return {curand_poisson(state, mean), curand_poisson(state, mean), curand_poisson(state, mean),
          curand_poisson(state, mean)};
}

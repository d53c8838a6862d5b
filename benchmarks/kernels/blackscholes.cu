// European call and put prices, one option per thread, with the usual polynomial for the normal distribution.
#include "harness.hpp"

constexpr int kSize = 3'000'001, kBlock = 128;

#ifndef OPENCL
__device__ float normal_cdf(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
  float poly = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
  float tail = 0.39894228f * expf(-0.5f * d * d) * poly;
  return d > 0.0f ? 1.0f - tail : tail;
}

__global__ void price(int n, float rate, float volatility, const float* __restrict__ spot,
                      const float* __restrict__ strike, const float* __restrict__ years, float* __restrict__ call,
                      float* __restrict__ put) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float s = spot[i], x = strike[i], t = years[i];
  float spread = volatility * sqrtf(t);
  float d1 = (logf(s / x) + (rate + 0.5f * volatility * volatility) * t) / spread;
  float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
  float discounted = x * expf(-rate * t);
  call[i] = s * n1 - discounted * n2;
  put[i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}
#endif

int main() {
  const float rate = 0.03f, volatility = 0.25f;
  const auto spot = bench::random_reals(kSize, 20, 80), strike = bench::random_reals(kSize, 20, 80);
  const auto years = bench::random_reals(kSize, 0.25f, 5);
  bench::Buffer<float> d_spot(spot), d_strike(strike), d_years(years), d_call(kSize), d_put(kSize);
  const double ms = bench::measure([&] {
    LAUNCH(price, bench::ceil_div(kSize, kBlock), kBlock, kSize, rate, volatility, d_spot.get(), d_strike.get(),
           d_years.get(), d_call.get(), d_put.get());
  });

  const auto cdf = [](double d) { return 0.5 * std::erfc(-d / std::sqrt(2.0)); };
  std::vector<double> call(kSize), put(kSize);
  for (int i = 0; i < kSize; ++i) {
    const double s = spot[i], t = years[i], discounted = strike[i] * std::exp(-rate * t);
    const double spread = volatility * std::sqrt(t), d1 = std::log(s / discounted) / spread + spread / 2;
    call[i] = s * cdf(d1) - discounted * cdf(d1 - spread);
    put[i] = call[i] - s + discounted;
  }
  const bool correct = bench::matches(d_call.read(), call, {1e-4}) && bench::matches(d_put.read(), put, {1e-4});
  return bench::report("blackscholes", ms, correct);
}

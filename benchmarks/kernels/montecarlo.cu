// Monte Carlo payoffs of an Asian option: each thread draws a price path from its own PCG stream, by Box-Muller.
#include "harness.hpp"

constexpr int kPaths = 50'000, kSteps = 64, kBlock = 128;
constexpr uint64_t kMultiplier = 6364136223846793005u;

#ifndef OPENCL
struct Pcg {
  uint64_t state, increment;

  __device__ uint32_t next() {
    state = state * kMultiplier + increment;
    uint32_t mixed = ((state >> 18) ^ state) >> 27, rotation = state >> 59;
    return (mixed >> rotation) | (mixed << (-rotation & 31));
  }
  // In (0, 1].
  __device__ float uniform() { return ((next() >> 8) + 1) * 0x1p-24f; }
};

__global__ void simulate(int paths, int steps, uint64_t seed, float drift, float volatility, float* payoffs) {
  unsigned path = blockIdx.x * blockDim.x + threadIdx.x;
  if (path >= unsigned(paths)) return;
  Pcg random{seed + path, 2 * path + 1};
  float price = 1.0f, total = 0.0f;
  for (int step = 0; step < steps; step += 2) {
    float radius = volatility * sqrtf(-2.0f * logf(random.uniform()));
    float angle = 6.2831853f * random.uniform();
    price *= expf(drift + radius * cosf(angle));
    total += price;
    price *= expf(drift + radius * sinf(angle));
    total += price;
  }
  payoffs[path] = fmaxf(total / steps - 1.0f, 0.0f);
}
#endif

int main() {
  const uint64_t seed = 0x9e3779b97f4a7c15;
  const float drift = 5e-4f, volatility = 0.03f;
  bench::Buffer<float> d_payoffs(kPaths);
  const double ms = bench::measure([&] {
    LAUNCH(simulate, bench::ceil_div(kPaths, kBlock), kBlock, kPaths, kSteps, seed, drift, volatility, d_payoffs.get());
  });

  std::vector<double> want(kPaths);
  for (int path = 0; path < kPaths; ++path) {
    uint64_t state = seed + path;
    auto uniform = [&] {
      state = state * kMultiplier + 2 * path + 1;
      const uint64_t twice = uint32_t((state >> 45) ^ (state >> 27)) * 0x100000001u;
      return ((uint32_t(twice >> (state >> 59)) >> 8) + 1) * 0x1p-24;
    };
    double log_price = 0, total = 0;
    for (int step = 0; step < kSteps; step += 2) {
      const double radius = std::sqrt(-2 * std::log(uniform())), angle = 2 * M_PI * uniform();
      for (double normal : {radius * std::cos(angle), radius * std::sin(angle)})
        total += std::exp(log_price += drift + volatility * normal);
    }
    want[path] = std::max(total / kSteps - 1, 0.0);
  }
  return bench::report("montecarlo", ms, bench::matches(d_payoffs.read(), want, {3e-5}));
}

// Explicit steps of 2D heat diffusion: a five-point stencil with fixed borders, one launch per step.
#include "harness.hpp"

constexpr int kWidth = 2000, kHeight = 1500, kSteps = 8, kBlockX = 32, kBlockY = 8;

#ifndef OPENCL
__global__ void diffuse(int width, int height, float rate, const float* __restrict__ in, float* __restrict__ out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  int i = y * width + x;
  out[i] = in[i] + rate * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width] - 4.0f * in[i]);
}
#endif

int main() {
  const float rate = 0.2f;
  const auto initial = bench::random_reals(kWidth * kHeight, 0, 1);
  bench::Buffer<float> d_even(initial), d_odd(initial);
  const dim3 grid(bench::ceil_div(kWidth, kBlockX), bench::ceil_div(kHeight, kBlockY)), block(kBlockX, kBlockY);
  const double ms = bench::measure(
      [&] {
        for (int step = 0; step < kSteps; step += 2) {
          LAUNCH(diffuse, grid, block, kWidth, kHeight, rate, d_even.get(), d_odd.get());
          LAUNCH(diffuse, grid, block, kWidth, kHeight, rate, d_odd.get(), d_even.get());
        }
      },
      [&] { d_even.write(initial); });

  auto want = initial;
  for (int step = 0; step < kSteps; ++step) {
    const auto in = want;
    for (int y = 1; y < kHeight - 1; ++y)
      for (int i = y * kWidth + 1; i < (y + 1) * kWidth - 1; ++i)
        want[i] = in[i] + rate * (in[i - 1] + in[i + 1] + in[i - kWidth] + in[i + kWidth] - 4.0f * in[i]);
  }
  return bench::report("stencil", ms, bench::matches(d_even.read(), want, {1e-5}));
}

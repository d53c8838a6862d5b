// A 7 x 7 filter over an image with clamped edges, from a shared-memory tile with a halo.
#include "harness.hpp"

constexpr int kWidth = 1280, kHeight = 720, kRadius = 3, kTaps = 2 * kRadius + 1, kTile = 16;

#ifndef OPENCL
__global__ void convolve(const float* __restrict__ in, const float* __restrict__ filter, float* __restrict__ out,
                         int width, int height) {
  constexpr int kSpan = kTile + 2 * kRadius;
  __shared__ float tile[kSpan][kSpan];
  const int left = blockIdx.x * kTile, top = blockIdx.y * kTile;
  for (int j = threadIdx.y; j < kSpan; j += kTile) {
    for (int i = threadIdx.x; i < kSpan; i += kTile) {
      const int x = min(max(left + i - kRadius, 0), width - 1), y = min(max(top + j - kRadius, 0), height - 1);
      tile[j][i] = in[y * width + x];
    }
  }
  __syncthreads();

  const int x = left + threadIdx.x, y = top + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0.0f;
  for (int j = 0; j < kTaps; ++j)
    for (int i = 0; i < kTaps; ++i) sum += filter[j * kTaps + i] * tile[threadIdx.y + j][threadIdx.x + i];
  out[y * width + x] = sum;
}
#endif

int main() {
  const auto in = bench::random_reals(kWidth * kHeight, 0, 1), filter = bench::random_reals(kTaps * kTaps, -1, 1);
  bench::Buffer<float> d_in(in), d_filter(filter), d_out(in.size());
  const dim3 grid(bench::ceil_div(kWidth, kTile), bench::ceil_div(kHeight, kTile)), block(kTile, kTile);
  const double ms =
      bench::measure([&] { LAUNCH(convolve, grid, block, d_in.get(), d_filter.get(), d_out.get(), kWidth, kHeight); });

  std::vector<double> want(in.size());
  for (int y = 0; y < kHeight; ++y) {
    for (int tap = 0; tap < kTaps * kTaps; ++tap) {
      const float* row = &in[std::clamp(y + tap / kTaps - kRadius, 0, kHeight - 1) * kWidth];
      for (int x = 0; x < kWidth; ++x)
        want[y * kWidth + x] += double(filter[tap]) * row[std::clamp(x + tap % kTaps - kRadius, 0, kWidth - 1)];
    }
  }
  return bench::report("convolution", ms, bench::matches(d_out.read(), want, {2e-5}));
}

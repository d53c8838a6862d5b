// Sum of an array in two launches: a grid-stride loop, then warp shuffles and shared memory within each block.
#include <numeric>

#include "harness.hpp"

constexpr int kSize = 16'000'003, kBlock = 256, kGrid = 1056;

#ifndef OPENCL
__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
  return value;
}

__global__ void reduce(int n, const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float warp_sums[kBlock / 32];
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += in[i];

  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  sum = warp_sum(sum);
  if (lane == 0) warp_sums[warp] = sum;
  __syncthreads();
  if (warp == 0) {
    sum = warp_sum(lane < kBlock / 32 ? warp_sums[lane] : 0.0f);
    if (lane == 0) out[blockIdx.x] = sum;
  }
}
#endif

int main() {
  const auto in = bench::random_reals(kSize, 0, 1);
  bench::Buffer<float> d_in(in), d_partial(kGrid), d_sum(1);
  const double ms = bench::measure([&] {
    LAUNCH(reduce, kGrid, kBlock, kSize, d_in.get(), d_partial.get());
    LAUNCH(reduce, 1, kBlock, kGrid, d_partial.get(), d_sum.get());
  });

  const std::vector<double> want{std::accumulate(in.begin(), in.end(), 0.0)};
  return bench::report("reduction", ms, bench::matches(d_sum.read(), want, {0, 1e-6}));
}

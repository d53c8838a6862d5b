// C = A * B with two levels of tiling: 64 x 64 per block through shared memory, and 4 x 4 per thread in registers.
#include "harness.hpp"
#include "matrix_product.hpp"

constexpr int kSize = 512, kTile = 64, kDepth = 16, kPatch = 4, kSide = kTile / kPatch, kBlock = kSide * kSide;

#ifndef OPENCL
__global__ void __launch_bounds__(kBlock)
    sgemm(int n, const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) {
  __shared__ float a_tile[kTile][kDepth], b_tile[kDepth][kTile];
  const unsigned row = threadIdx.x / kSide * kPatch, col = threadIdx.x % kSide * kPatch;
  a += blockIdx.y * kTile * n;
  b += blockIdx.x * kTile;
  c += blockIdx.y * kTile * n + blockIdx.x * kTile;

  float sums[kPatch][kPatch] = {};
  for (int base = 0; base < n; base += kDepth) {
    for (unsigned i = threadIdx.x; i < kTile * kDepth; i += kBlock) {
      a_tile[i / kDepth][i % kDepth] = a[i / kDepth * n + base + i % kDepth];
      b_tile[i / kTile][i % kTile] = b[(base + i / kTile) * n + i % kTile];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kDepth; ++k) {
      float a_part[kPatch], b_part[kPatch];
      for (int i = 0; i < kPatch; ++i) a_part[i] = a_tile[row + i][k];
      for (int j = 0; j < kPatch; ++j) b_part[j] = b_tile[k][col + j];
      for (int i = 0; i < kPatch; ++i)
        for (int j = 0; j < kPatch; ++j) sums[i][j] += a_part[i] * b_part[j];
    }
    __syncthreads();
  }
  for (int i = 0; i < kPatch; ++i)
    for (int j = 0; j < kPatch; ++j) c[(row + i) * n + col + j] = sums[i][j];
}
#endif

int main() {
  const auto a = bench::random_reals(kSize * kSize, -1, 1), b = bench::random_reals(kSize * kSize, -1, 1);
  bench::Buffer<float> d_a(a), d_b(b), d_c(kSize * kSize);
  const dim3 grid(kSize / kTile, kSize / kTile);
  const double ms = bench::measure([&] { LAUNCH(sgemm, grid, kBlock, kSize, d_a.get(), d_b.get(), d_c.get()); });
  return bench::report("sgemm_registers", ms, bench::matches(d_c.read(), bench::matrix_product(a, b, kSize), {2e-4}));
}

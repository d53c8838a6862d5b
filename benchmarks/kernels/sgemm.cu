// C = A * B for square matrices, staged through shared-memory tiles, one element of C per thread.
#include "harness.hpp"
#include "matrix_product.hpp"

constexpr int kSize = 640, kTile = 16;

#ifndef OPENCL
__global__ void sgemm(int n, const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) {
  __shared__ float a_tile[kTile][kTile], b_tile[kTile][kTile];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * kTile + ty, col = blockIdx.x * kTile + tx;
  float sum = 0.0f;
  for (int base = 0; base < n; base += kTile) {
    a_tile[ty][tx] = a[row * n + base + tx];
    b_tile[ty][tx] = b[(base + ty) * n + col];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kTile; ++k) sum += a_tile[ty][k] * b_tile[k][tx];
    __syncthreads();
  }
  c[row * n + col] = sum;
}
#endif

int main() {
  const auto a = bench::random_reals(kSize * kSize, -1, 1), b = bench::random_reals(kSize * kSize, -1, 1);
  bench::Buffer<float> d_a(a), d_b(b), d_c(kSize * kSize);
  const dim3 grid(kSize / kTile, kSize / kTile), block(kTile, kTile);
  const double ms = bench::measure([&] { LAUNCH(sgemm, grid, block, kSize, d_a.get(), d_b.get(), d_c.get()); });
  return bench::report("sgemm", ms, bench::matches(d_c.read(), bench::matrix_product(a, b, kSize), {2e-4}));
}

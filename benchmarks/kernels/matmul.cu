// C = A * B for rectangular matrices in the plainest way: one element per thread, straight from global memory.
#include "harness.hpp"
#include "matrix_product.hpp"

constexpr int kRows = 500, kCols = 600, kDepth = 400, kBlock = 16;

#ifndef OPENCL
__global__ void matmul(const float* a, const float* b, float* c, int rows, int cols, int depth) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows && col < cols) {
    float sum = 0.0f;
    for (int k = 0; k < depth; k++) sum += a[row * depth + k] * b[k * cols + col];
    c[row * cols + col] = sum;
  }
}
#endif

int main() {
  const auto a = bench::random_reals(kRows * kDepth, -1, 1), b = bench::random_reals(kDepth * kCols, -1, 1);
  bench::Buffer<float> d_a(a), d_b(b), d_c(kRows * kCols);
  const dim3 grid(bench::ceil_div(kCols, kBlock), bench::ceil_div(kRows, kBlock)), block(kBlock, kBlock);
  const double ms =
      bench::measure([&] { LAUNCH(matmul, grid, block, d_a.get(), d_b.get(), d_c.get(), kRows, kCols, kDepth); });
  return bench::report("matmul", ms, bench::matches(d_c.read(), bench::matrix_product(a, b, kDepth), {2e-4}));
}

// The two products of a BiCG step in double precision, q = A p and s = A' r: a thread per row, then a thread per
// column.
#include "harness.hpp"

constexpr int kRows = 2000, kCols = 1800, kBlock = 256;

#ifndef OPENCL
__global__ void multiply(int rows, int cols, double* a, double* p, double* q) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows) {
    q[i] = 0.0;
    for (int j = 0; j < cols; j++) q[i] += a[i * cols + j] * p[j];
  }
}

__global__ void multiply_transposed(int rows, int cols, double* a, double* r, double* s) {
  int j = blockIdx.x * blockDim.x + threadIdx.x;
  if (j < cols) {
    s[j] = 0.0;
    for (int i = 0; i < rows; i++) s[j] += r[i] * a[i * cols + j];
  }
}
#endif

int main() {
  const auto a = bench::random_reals<double>(kRows * kCols, -1, 1);
  const auto p = bench::random_reals<double>(kCols, -1, 1), r = bench::random_reals<double>(kRows, -1, 1);
  bench::Buffer<double> d_a(a), d_p(p), d_r(r), d_q(kRows), d_s(kCols);
  const double ms = bench::measure([&] {
    LAUNCH(multiply, bench::ceil_div(kRows, kBlock), kBlock, kRows, kCols, d_a.get(), d_p.get(), d_q.get());
    LAUNCH(multiply_transposed, bench::ceil_div(kCols, kBlock), kBlock, kRows, kCols, d_a.get(), d_r.get(), d_s.get());
  });

  std::vector<double> q(kRows), s(kCols);
  for (int i = 0; i < kRows; ++i) {
    for (int j = 0; j < kCols; ++j) {
      q[i] += a[i * kCols + j] * p[j];
      s[j] += r[i] * a[i * kCols + j];
    }
  }
  return bench::report("bicg", ms, bench::matches(d_q.read(), q, {1e-10}) && bench::matches(d_s.read(), s, {1e-10}));
}

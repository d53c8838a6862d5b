// Sparse matrix times vector in CSR form, one row per thread; rows hold 4 to 28 entries near the diagonal.
#include "harness.hpp"

constexpr int kRows = 500'000, kBand = 4096, kBlock = 128;

#ifndef OPENCL
__global__ void spmv(int rows, const int* __restrict__ starts, const int* __restrict__ columns,
                     const float* __restrict__ values, const float* __restrict__ x, float* __restrict__ y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}
#endif

int main() {
  std::vector<int> starts{0}, columns;
  for (int row = 0; row < kRows; ++row) {
    for (int left = bench::random_int(4, 29); left > 0; --left)
      columns.push_back(bench::random_int(std::max(row - kBand, 0), std::min(row + kBand, kRows)));
    std::sort(columns.begin() + starts.back(), columns.end());
    starts.push_back(int(columns.size()));
  }
  const auto values = bench::random_reals(columns.size(), -1, 1), x = bench::random_reals(kRows, -1, 1);
  bench::Buffer<int> d_starts(starts), d_columns(columns);
  bench::Buffer<float> d_values(values), d_x(x), d_y(kRows);
  const double ms = bench::measure([&] {
    LAUNCH(spmv, bench::ceil_div(kRows, kBlock), kBlock, kRows, d_starts.get(), d_columns.get(), d_values.get(),
           d_x.get(), d_y.get());
  });

  std::vector<double> want(kRows);
  for (int row = 0; row < kRows; ++row)
    for (int k = starts[row]; k < starts[row + 1]; ++k) want[row] += double(values[k]) * x[columns[k]];
  return bench::report("spmv", ms, bench::matches(d_y.read(), want, {1e-5}));
}

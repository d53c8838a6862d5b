// The cheapest path down a grid of costs. A launch advances several rows in shared memory, so blocks overlap by a halo
// that loses one valid column on each side per row.
#include "harness.hpp"

constexpr int kCols = 60'000, kRows = 100, kRowsPerLaunch = 16, kBlock = 256;

#ifndef OPENCL
__global__ void descend(const int* costs, const int* above, int* below, int cols, int first_row, int steps) {
  __shared__ int previous[kBlock];
  __shared__ int current[kBlock];
  int tx = threadIdx.x;
  int col = blockIdx.x * (kBlock - 2 * steps) - steps + tx;
  bool in_grid = col >= 0 && col < cols;
  int left = col > 0 ? tx - 1 : tx;
  int right = col < cols - 1 ? tx + 1 : tx;

  if (in_grid) previous[tx] = above[col];
  __syncthreads();

  bool valid = false;
  for (int step = 0; step < steps; step++) {
    valid = in_grid && tx > step && tx < kBlock - 1 - step;
    if (valid) {
      int cheapest = min(previous[tx], min(previous[left], previous[right]));
      current[tx] = cheapest + costs[(first_row + step) * cols + col];
    }
    __syncthreads();
    if (step == steps - 1) break;
    if (valid) previous[tx] = current[tx];
    __syncthreads();
  }
  if (valid) below[col] = current[tx];
}
#endif

int main() {
  const auto costs = bench::random_ints(kRows * kCols, 0, 10);
  const std::vector<int> top(costs.begin(), costs.begin() + kCols);
  bench::Buffer<int> d_costs(costs), d_even(kCols), d_odd(kCols);
  auto *above = &d_even, *below = &d_odd;
  const double ms = bench::measure(
      [&] {
        for (int row = 1; row < kRows; row += kRowsPerLaunch) {
          const int steps = std::min(kRowsPerLaunch, kRows - row);
          LAUNCH(descend, bench::ceil_div(kCols, kBlock - 2 * steps), kBlock, d_costs.get(), above->get(), below->get(),
                 kCols, row, steps);
          std::swap(above, below);
        }
      },
      [&] { above->write(top); });

  auto want = top;
  for (int row = 1; row < kRows; ++row) {
    const auto last = want;
    for (int c = 0; c < kCols; ++c)
      want[c] =
          costs[row * kCols + c] + std::min({last[std::max(c - 1, 0)], last[c], last[std::min(c + 1, kCols - 1)]});
  }
  return bench::report("pathfinder", ms, bench::matches(above->read(), want));
}

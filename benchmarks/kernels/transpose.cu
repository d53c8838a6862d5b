// Matrix transpose through a padded shared-memory tile, four elements per thread.
#include "harness.hpp"

constexpr int kRows = 3000, kCols = 3500, kTile = 32, kBlockY = 8;

#ifndef OPENCL
__global__ void transpose(int rows, int cols, const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float tile[kTile][kTile + 1];
  int tx = threadIdx.x, ty = threadIdx.y;
  int x = blockIdx.x * kTile + tx, y = blockIdx.y * kTile + ty;
  for (int j = 0; j < kTile; j += kBlockY)
    if (x < cols && y + j < rows) tile[ty + j][tx] = in[(y + j) * cols + x];
  __syncthreads();

  x = blockIdx.y * kTile + tx;
  y = blockIdx.x * kTile + ty;
  for (int j = 0; j < kTile; j += kBlockY)
    if (x < rows && y + j < cols) out[(y + j) * rows + x] = tile[tx][ty + j];
}
#endif

int main() {
  const auto in = bench::random_reals(kRows * kCols, -1, 1);
  bench::Buffer<float> d_in(in), d_out(in.size());
  const dim3 grid(bench::ceil_div(kCols, kTile), bench::ceil_div(kRows, kTile)), block(kTile, kBlockY);
  const double ms = bench::measure([&] { LAUNCH(transpose, grid, block, kRows, kCols, d_in.get(), d_out.get()); });

  std::vector<float> want(in.size());
  for (int y = 0; y < kRows; ++y)
    for (int x = 0; x < kCols; ++x) want[x * kRows + y] = in[y * kCols + x];
  return bench::report("transpose", ms, bench::matches(d_out.read(), want));
}

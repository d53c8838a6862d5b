// Blocked LU factorisation without pivoting. Each step factors a diagonal tile, solves the tiles beside and below it,
// and updates the rest of the matrix.
#include "harness.hpp"

constexpr int kSize = 528, kTile = 16;

#ifndef OPENCL
__global__ void factor_diagonal(float* m, int n, int offset) {
  __shared__ float tile[kTile][kTile];
  int tx = threadIdx.x;
  float* corner = m + offset * n + offset;
  for (int i = 0; i < kTile; i++) tile[i][tx] = corner[i * n + tx];
  __syncthreads();
  for (int k = 0; k < kTile - 1; k++) {
    if (tx > k) {
      tile[tx][k] /= tile[k][k];
      for (int j = k + 1; j < kTile; j++) tile[tx][j] -= tile[tx][k] * tile[k][j];
    }
    __syncthreads();
  }
  for (int i = 0; i < kTile; i++) corner[i * n + tx] = tile[i][tx];
}

// Half of the block solves a tile of the row, and the other half a tile of the column.
__global__ void solve_borders(float* m, int n, int offset) {
  __shared__ float diagonal[kTile][kTile], upper[kTile][kTile], lower[kTile][kTile + 1];
  int t = threadIdx.x % kTile;
  bool in_row = threadIdx.x < kTile;
  int other = offset + (blockIdx.x + 1) * kTile;

  if (in_row) {
    for (int i = 0; i < kTile; i++) {
      diagonal[i][t] = m[(offset + i) * n + offset + t];
      upper[i][t] = m[(offset + i) * n + other + t];
    }
  } else {
    for (int i = 0; i < kTile; i++) lower[i][t] = m[(other + i) * n + offset + t];
  }
  __syncthreads();

  if (in_row) {
    for (int i = 1; i < kTile; i++)
      for (int k = 0; k < i; k++) upper[i][t] -= diagonal[i][k] * upper[k][t];
  } else {
    for (int j = 0; j < kTile; j++) {
      for (int k = 0; k < j; k++) lower[t][j] -= lower[t][k] * diagonal[k][j];
      lower[t][j] /= diagonal[j][j];
    }
  }
  __syncthreads();

  if (in_row) {
    for (int i = 1; i < kTile; i++) m[(offset + i) * n + other + t] = upper[i][t];
  } else {
    for (int i = 0; i < kTile; i++) m[(other + i) * n + offset + t] = lower[i][t];
  }
}

__global__ void update_rest(float* m, int n, int offset) {
  __shared__ float upper[kTile][kTile], lower[kTile][kTile];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = offset + (blockIdx.y + 1) * kTile + ty;
  int col = offset + (blockIdx.x + 1) * kTile + tx;
  upper[ty][tx] = m[(offset + ty) * n + col];
  lower[ty][tx] = m[row * n + offset + tx];
  __syncthreads();
  float sum = 0.0f;
  for (int k = 0; k < kTile; k++) sum += lower[ty][k] * upper[k][tx];
  m[row * n + col] -= sum;
}
#endif

int main() {
  auto m = bench::random_reals(kSize * kSize, -1, 1);
  for (int i = 0; i < kSize; ++i) m[i * kSize + i] += 64;
  bench::Buffer<float> d_m(m);
  const double ms = bench::measure(
      [&] {
        for (int offset = 0; offset < kSize; offset += kTile) {
          LAUNCH(factor_diagonal, 1, kTile, d_m.get(), kSize, offset);
          const int tiles = (kSize - offset) / kTile - 1;
          if (tiles == 0) break;
          LAUNCH(solve_borders, tiles, 2 * kTile, d_m.get(), kSize, offset);
          LAUNCH(update_rest, dim3(tiles, tiles), dim3(kTile, kTile), d_m.get(), kSize, offset);
        }
      },
      [&] { d_m.write(m); });

  for (int k = 0; k < kSize; ++k) {
    for (int i = k + 1; i < kSize; ++i) {
      const float factor = m[i * kSize + k] /= m[k * kSize + k];
      for (int j = k + 1; j < kSize; ++j) m[i * kSize + j] -= factor * m[k * kSize + j];
    }
  }
  return bench::report("lu", ms, bench::matches(d_m.read(), m, {1e-5, 1e-5}));
}

// Needleman-Wunsch sequence alignment: one launch per anti-diagonal of tiles, and a wavefront inside each tile.
#include "harness.hpp"

constexpr int kLength = 1536, kTile = 32, kMatch = 2, kMismatch = -1, kGap = 2;

#ifndef OPENCL
// `score` has a border row and column, so its pitch is the length plus one.
__global__ void align_tiles(int pitch, int diagonal, int first_column, const char* a, const char* b, int* score) {
  __shared__ int tile[kTile + 1][kTile + 1];
  __shared__ char a_part[kTile];
  int t = threadIdx.x;
  int left = (first_column + blockIdx.x) * kTile, top = diagonal * kTile - left;
  int corner = top * pitch + left;

  if (t == 0) tile[0][0] = score[corner];
  tile[0][t + 1] = score[corner + t + 1];
  tile[t + 1][0] = score[corner + (t + 1) * pitch];
  a_part[t] = a[top + t];
  char letter = b[left + t];
  __syncthreads();

  for (int wave = 0; wave < 2 * kTile - 1; ++wave) {
    int y = wave - t;
    if (y >= 0 && y < kTile) {
      int paired = tile[y][t] + (a_part[y] == letter ? kMatch : kMismatch);
      tile[y + 1][t + 1] = max(paired, max(tile[y][t + 1], tile[y + 1][t]) - kGap);
    }
    __syncthreads();
  }
  for (int y = 1; y <= kTile; ++y) score[corner + y * pitch + t + 1] = tile[y][t + 1];
}
#endif

int main() {
  constexpr int kPitch = kLength + 1, kTiles = kLength / kTile;
  const auto a = bench::random_ints<char>(kLength, 0, 4), b = bench::random_ints<char>(kLength, 0, 4);
  std::vector<int> want(kPitch * kPitch);
  for (int i = 0; i < kPitch; ++i) want[i] = want[i * kPitch] = -kGap * i;
  bench::Buffer<char> d_a(a), d_b(b);
  bench::Buffer<int> d_score(want);
  const double ms = bench::measure([&] {
    for (int diagonal = 0; diagonal < 2 * kTiles - 1; ++diagonal) {
      const int first = std::max(0, diagonal - kTiles + 1), last = std::min(diagonal, kTiles - 1);
      LAUNCH(align_tiles, last - first + 1, kTile, kPitch, diagonal, first, d_a.get(), d_b.get(), d_score.get());
    }
  });

  for (int y = 0; y < kLength; ++y)
    for (int x = 0, i = y * kPitch; x < kLength; ++x, ++i)
      want[i + kPitch + 1] =
          std::max({want[i] + (a[y] == b[x] ? kMatch : kMismatch), want[i + 1] - kGap, want[i + kPitch] - kGap});
  return bench::report("alignment", ms, bench::matches(d_score.read(), want));
}

// Escape counts of the Mandelbrot set, one pixel per thread: a loop whose length diverges between threads.
#include "harness.hpp"

constexpr int kWidth = 1200, kHeight = 900, kLimit = 256, kTile = 16;

#ifndef OPENCL
__global__ void mandelbrot(int width, int height, float left, float top, float step, int limit, int* counts) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float cr = left + x * step, ci = top + y * step, zr = 0.0f, zi = 0.0f;
  int count = 0;
  while (count < limit && zr * zr + zi * zi <= 4.0f) {
    float next = zr * zr - zi * zi + cr;
    zi = 2.0f * zr * zi + ci;
    zr = next;
    ++count;
  }
  counts[y * width + x] = count;
}
#endif

static int escape_count(float cr, float ci) {
  int count = 0;
  for (float zr = 0, zi = 0; count < kLimit && zr * zr + zi * zi <= 4; ++count) {
    const float next = zr * zr - zi * zi + cr;
    zi = 2 * zr * zi + ci;
    zr = next;
  }
  return count;
}

int main() {
  const float left = -2.25f, top = -1.3125f, step = 3.0f / 1024;
  bench::Buffer<int> d_counts(kWidth * kHeight);
  const dim3 grid(bench::ceil_div(kWidth, kTile), bench::ceil_div(kHeight, kTile)), block(kTile, kTile);
  const double ms = bench::measure(
      [&] { LAUNCH(mandelbrot, grid, block, kWidth, kHeight, left, top, step, kLimit, d_counts.get()); });

  std::vector<int> want(kWidth * kHeight);
  for (int y = 0; y < kHeight; ++y)
    for (int x = 0; x < kWidth; ++x) want[y * kWidth + x] = escape_count(left + x * step, top + y * step);
  // Orbits near the boundary are chaotic, so fma contraction changes a few counts.
  return bench::report("mandelbrot", ms, bench::matches(d_counts.read(), want, {0, 0, want.size() / 200}));
}

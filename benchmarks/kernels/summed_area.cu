// The summed-area table of an image of bytes. A warp scans each row by shuffles, 32 pixels at a time with a carry, and
// then a thread runs down each column.
#include "harness.hpp"

constexpr unsigned kWidth = 1920, kHeight = 1080, kRowsPerBlock = 8, kColumnBlock = 128;

#ifndef OPENCL
__device__ __forceinline__ unsigned warp_inclusive_scan(unsigned value, unsigned lane) {
#pragma unroll
  for (unsigned delta = 1; delta < 32; delta <<= 1) {
    const unsigned below = __shfl_up_sync(0xffffffffu, value, delta);
    if (lane >= delta) value += below;
  }
  return value;
}

__global__ void scan_rows(const unsigned char* __restrict__ image, unsigned* __restrict__ table, unsigned width,
                          unsigned height) {
  const unsigned lane = threadIdx.x, y = blockIdx.x * blockDim.y + threadIdx.y;
  if (y >= height) return;
  unsigned carry = 0;
  for (unsigned start = 0; start < width; start += warpSize) {
    const unsigned x = start + lane;
    const unsigned sum = carry + warp_inclusive_scan(x < width ? image[y * width + x] : 0, lane);
    if (x < width) table[y * width + x] = sum;
    carry = __shfl_sync(0xffffffffu, sum, 31);
  }
}

__global__ void scan_columns(unsigned* table, unsigned width, unsigned height) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= width) return;
  unsigned* cell = table + x;
  unsigned sum = 0;
  for (unsigned y = 0; y < height; ++y, cell += width) {
    sum += *cell;
    *cell = sum;
  }
}
#endif

int main() {
  const auto image = bench::random_ints<unsigned char>(kWidth * kHeight, 0, 256);
  bench::Buffer<unsigned char> d_image(image);
  bench::Buffer<unsigned> d_table(image.size());
  const dim3 row_block(32, kRowsPerBlock);
  const double ms = bench::measure([&] {
    LAUNCH(scan_rows, bench::ceil_div(kHeight, kRowsPerBlock), row_block, d_image.get(), d_table.get(), kWidth,
           kHeight);
    LAUNCH(scan_columns, bench::ceil_div(kWidth, kColumnBlock), kColumnBlock, d_table.get(), kWidth, kHeight);
  });

  std::vector<unsigned> want(image.size());
  for (unsigned y = 0; y < kHeight; ++y) {
    unsigned sum = 0;
    for (unsigned i = y * kWidth; i < (y + 1) * kWidth; ++i) {
      sum += image[i];
      want[i] = sum + (y > 0 ? want[i - kWidth] : 0);
    }
  }
  return bench::report("summed_area", ms, bench::matches(d_table.read(), want));
}

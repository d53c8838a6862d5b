// Edges of an image of bytes: packed RGB to grey, then the Sobel operator.
#include "harness.hpp"

constexpr int kWidth = 1920, kHeight = 1080, kGreyBlock = 512, kBlockX = 16, kBlockY = 16;

#ifndef OPENCL
__global__ void to_grey(const uint8_t* rgb, uint8_t* grey, int pixels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < pixels) grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

__global__ void sobel(const uint8_t* grey, uint8_t* edges, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < width - 1 && y < height - 1) {
    auto at = [&](int dx, int dy) { return grey[(y + dy) * width + x + dx]; };
    int gx = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
    int gy = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
    edges[y * width + x] = min(abs(gx) + abs(gy), 255);
  }
}
#endif

int main() {
  constexpr int kPixels = kWidth * kHeight;
  const auto rgb = bench::random_ints<uint8_t>(3 * kPixels, 80, 200);
  bench::Buffer<uint8_t> d_rgb(rgb), d_grey(kPixels), d_edges(kPixels);
  const dim3 grid(bench::ceil_div(kWidth, kBlockX), bench::ceil_div(kHeight, kBlockY)), block(kBlockX, kBlockY);
  const double ms = bench::measure([&] {
    LAUNCH(to_grey, bench::ceil_div(kPixels, kGreyBlock), kGreyBlock, d_rgb.get(), d_grey.get(), kPixels);
    LAUNCH(sobel, grid, block, d_grey.get(), d_edges.get(), kWidth, kHeight);
  });

  std::vector<uint8_t> grey(kPixels), want(kPixels);
  for (int i = 0; i < kPixels; ++i) grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) / 256;
  auto smooth = [&](int i, int stride) { return grey[i - stride] + 2 * grey[i] + grey[i + stride]; };
  for (int y = 1; y < kHeight - 1; ++y) {
    for (int i = y * kWidth + 1; i < (y + 1) * kWidth - 1; ++i) {
      const int gx = smooth(i + 1, kWidth) - smooth(i - 1, kWidth), gy = smooth(i + kWidth, 1) - smooth(i - kWidth, 1);
      want[i] = std::min(std::abs(gx) + std::abs(gy), 255);
    }
  }
  return bench::report("sobel", ms, bench::matches(d_edges.read(), want));
}

// A Gaussian blur as a pass along rows and a pass down columns. Each stages a strip with its halo in shared memory, and
// takes its 17 weights from constant memory.
#include "harness.hpp"

constexpr int kWidth = 1600, kHeight = 1000, kRadius = 8, kTaps = 2 * kRadius + 1;
constexpr int kRowBlock = 160, kColumnBlockX = 16, kColumnBlockY = 8, kColumnTile = 48;

#ifndef OPENCL
__constant__ float c_weights[kTaps];

__global__ void blur_rows(float* dst, const float* src, int width) {
  __shared__ float strip[kRowBlock + 2 * kRadius];
  const int x = blockIdx.x * kRowBlock + threadIdx.x;
  src += blockIdx.y * width;
  dst += blockIdx.y * width;

  strip[kRadius + threadIdx.x] = x < width ? src[x] : 0.0f;
  if (threadIdx.x < kRadius) {
    strip[threadIdx.x] = x >= kRadius ? src[x - kRadius] : 0.0f;
    strip[kRadius + kRowBlock + threadIdx.x] = x + kRowBlock < width ? src[x + kRowBlock] : 0.0f;
  }
  __syncthreads();

  if (x >= width) return;
  float sum = 0.0f;
#pragma unroll
  for (int k = -kRadius; k <= kRadius; k++) sum += c_weights[kRadius + k] * strip[kRadius + threadIdx.x + k];
  dst[x] = sum;
}

__global__ void blur_columns(float* dst, const float* src, int width, int height) {
  __shared__ float strip[kColumnTile + 2 * kRadius][kColumnBlockX + 1];
  const int x = blockIdx.x * kColumnBlockX + threadIdx.x;
  const int top = blockIdx.y * kColumnTile;

  for (int row = threadIdx.y; row < kColumnTile + 2 * kRadius; row += blockDim.y) {
    const int y = top + row - kRadius;
    strip[row][threadIdx.x] = (x < width && y >= 0 && y < height) ? src[y * width + x] : 0.0f;
  }
  __syncthreads();

  for (int row = threadIdx.y; row < kColumnTile; row += blockDim.y) {
    float sum = 0.0f;
#pragma unroll
    for (int k = 0; k < kTaps; k++) sum += c_weights[k] * strip[row + k][threadIdx.x];
    if (x < width && top + row < height) dst[(top + row) * width + x] = sum;
  }
}
#endif

// One pass over lines of `length` elements that are `stride` apart, with zeros beyond their ends.
std::vector<float> blur(const std::vector<float>& in, const std::vector<float>& weights, int stride, int length) {
  std::vector<float> out(in.size());
  for (int i = 0; i < int(in.size()); ++i) {
    const int position = i / stride % length;
    for (int k = std::max(-kRadius, -position); k <= std::min(kRadius, length - 1 - position); ++k)
      out[i] += weights[kRadius + k] * in[i + k * stride];
  }
  return out;
}

int main() {
  const auto image = bench::random_reals(kWidth * kHeight, 0, 1);
  std::vector<float> weights;
  for (int k = -kRadius; k <= kRadius; ++k) weights.push_back(0.133f * std::exp(-float(k * k) / 18));
  bench::Buffer<float> d_image(image), d_rows(image.size()), d_out(image.size());
  const dim3 row_grid(bench::ceil_div(kWidth, kRowBlock), kHeight), column_block(kColumnBlockX, kColumnBlockY);
  const dim3 column_grid(bench::ceil_div(kWidth, kColumnBlockX), bench::ceil_div(kHeight, kColumnTile));
#ifdef OPENCL
  bench::Buffer<float> d_weights(weights);
  const double ms = bench::measure([&] {
    LAUNCH(blur_rows, row_grid, kRowBlock, d_rows.get(), d_image.get(), kWidth, d_weights.get());
    LAUNCH(blur_columns, column_grid, column_block, d_out.get(), d_rows.get(), kWidth, kHeight, d_weights.get());
  });
#else
  CHECK(cudaMemcpyToSymbol(c_weights, weights.data(), kTaps * sizeof(float)));
  const double ms = bench::measure([&] {
    LAUNCH(blur_rows, row_grid, kRowBlock, d_rows.get(), d_image.get(), kWidth);
    LAUNCH(blur_columns, column_grid, column_block, d_out.get(), d_rows.get(), kWidth, kHeight);
  });
#endif
  const auto want = blur(blur(image, weights, 1, kWidth), weights, kWidth, kHeight);
  return bench::report("separable", ms, bench::matches(d_out.read(), want, {1e-5}));
}

// Layer normalisation of each row, one warp per row, with the mean and variance summed by shuffles.
#include "harness.hpp"

constexpr int kRows = 4096, kCols = 768, kWarps = 4;
constexpr float kEpsilon = 1e-5f;

#ifndef OPENCL
__device__ float warp_sum(float value) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
  return __shfl_sync(0xffffffff, value, 0);
}

__global__ void layernorm(float* out, const float* in, const float* gain, const float* bias, int cols) {
  int lane = threadIdx.x;
  size_t row = blockIdx.x * blockDim.y + threadIdx.y;
  const float* x = in + row * cols;

  float sum = 0.0f;
  for (int c = lane; c < cols; c += warpSize) sum += x[c];
  float mean = warp_sum(sum) / cols;

  float squares = 0.0f;
  for (int c = lane; c < cols; c += warpSize) squares += (x[c] - mean) * (x[c] - mean);
  float scale = rsqrtf(warp_sum(squares) / cols + kEpsilon);

  for (int c = lane; c < cols; c += warpSize) out[row * cols + c] = (x[c] - mean) * scale * gain[c] + bias[c];
}
#endif

int main() {
  const auto in = bench::random_reals(kRows * kCols, -2, 4);
  const auto gain = bench::random_reals(kCols, 0.5f, 1.5f), bias = bench::random_reals(kCols, -1, 1);
  bench::Buffer<float> d_in(in), d_gain(gain), d_bias(bias), d_out(in.size());
  const double ms = bench::measure([&] {
    LAUNCH(layernorm, kRows / kWarps, dim3(32, kWarps), d_out.get(), d_in.get(), d_gain.get(), d_bias.get(), kCols);
  });

  std::vector<float> want(in.size());
  for (int row = 0; row < kRows * kCols; row += kCols) {
    double sum = 0, squares = 0;
    for (int i = row; i < row + kCols; ++i) {
      sum += in[i];
      squares += double(in[i]) * in[i];
    }
    const double mean = sum / kCols, deviation = std::sqrt(squares / kCols - mean * mean + kEpsilon);
    for (int c = 0; c < kCols; ++c) want[row + c] = float((in[row + c] - mean) / deviation * gain[c] + bias[c]);
  }
  return bench::report("layernorm", ms, bench::matches(d_out.read(), want, {1e-5}));
}

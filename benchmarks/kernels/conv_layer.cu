// A padded 3 x 3 convolution layer with ReLU over NCHW tensors. A grid-stride loop divides a flat index into four.
#include "harness.hpp"

constexpr int kBatch = 2, kInputs = 8, kOutputs = 16, kSide = 56, kBlock = 512, kGrid = 160;

#ifndef OPENCL
__global__ void forward(int total, int inputs, int outputs, int height, int width, const float* in,
                        const float* weights, const float* bias, float* out) {
  for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < total; index += blockDim.x * gridDim.x) {
    const int x = index % width, y = index / width % height;
    const int o = index / width / height % outputs, n = index / width / height / outputs;
    float sum = bias[o];
    for (int c = 0; c < inputs; ++c) {
      const float* plane = in + (n * inputs + c) * height * width;
      const float* filter = weights + (o * inputs + c) * 9;
      for (int ky = 0; ky < 3; ++ky) {
        for (int kx = 0; kx < 3; ++kx) {
          const int sy = y + ky - 1, sx = x + kx - 1;
          if (sy >= 0 && sy < height && sx >= 0 && sx < width) sum += plane[sy * width + sx] * filter[ky * 3 + kx];
        }
      }
    }
    out[index] = sum > 0.0f ? sum : 0.0f;
  }
}
#endif

int main() {
  constexpr int kPlane = kSide * kSide, kTotal = kBatch * kOutputs * kPlane;
  const auto in = bench::random_reals(kBatch * kInputs * kPlane, -1, 1);
  const auto weights = bench::random_reals(kOutputs * kInputs * 9, -1, 1), bias = bench::random_reals(kOutputs, -1, 1);
  bench::Buffer<float> d_in(in), d_weights(weights), d_bias(bias), d_out(kTotal);
  const double ms = bench::measure([&] {
    LAUNCH(forward, kGrid, kBlock, kTotal, kInputs, kOutputs, kSide, kSide, d_in.get(), d_weights.get(), d_bias.get(),
           d_out.get());
  });

  std::vector<double> want(kTotal);
  for (int plane = 0; plane < kBatch * kOutputs; ++plane) {
    const int n = plane / kOutputs, o = plane % kOutputs;
    double* sums = &want[plane * kPlane];
    for (int tap = 0; tap < kInputs * 9; ++tap) {
      const int dy = tap % 9 / 3 - 1, dx = tap % 3 - 1, source = (n * kInputs + tap / 9) * kPlane + dy * kSide + dx;
      for (int y = dy < 0; y < kSide - (dy > 0); ++y)
        for (int x = dx < 0; x < kSide - (dx > 0); ++x)
          sums[y * kSide + x] += double(weights[o * kInputs * 9 + tap]) * in[source + y * kSide + x];
    }
    for (int i = 0; i < kPlane; ++i) sums[i] = std::max(sums[i] + bias[o], 0.0);
  }
  return bench::report("conv_layer", ms, bench::matches(d_out.read(), want, {5e-5}));
}

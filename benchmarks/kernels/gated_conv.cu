// A WaveNet layer: two causal, dilated convolutions along time over all channels, one gating the other. A block takes
// one output channel, whose weights it keeps in shared memory.
#include "harness.hpp"

constexpr int kChannels = 32, kTaps = 3, kSteps = 8000, kDilation = 4, kBlock = 128;

#ifndef OPENCL
__global__ void gated_conv(const float* __restrict__ in, const float* __restrict__ weights, float* __restrict__ out,
                           int channels, int steps, int dilation) {
  __shared__ float filter[kChannels * kTaps], gate[kChannels * kTaps];
  const int count = channels * kTaps, channel = blockIdx.y;
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    filter[i] = weights[channel * count + i];
    gate[i] = weights[(channels + channel) * count + i];
  }
  __syncthreads();

  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (t >= steps) return;
  float f = 0.0f, g = 0.0f;
  for (int c = 0; c < channels; ++c) {
#pragma unroll
    for (int tap = 0; tap < kTaps; ++tap) {
      const int past = t - tap * dilation;
      const float x = past >= 0 ? in[c * steps + past] : 0.0f;
      f += filter[c * kTaps + tap] * x;
      g += gate[c * kTaps + tap] * x;
    }
  }
  out[channel * steps + t] = in[channel * steps + t] + tanhf(f) / (1.0f + expf(-g));
}
#endif

int main() {
  const auto in = bench::random_reals(kChannels * kSteps, -1, 1);
  const auto weights = bench::random_reals(2 * kChannels * kChannels * kTaps, -0.3f, 0.3f);
  bench::Buffer<float> d_in(in), d_weights(weights), d_out(in.size());
  const dim3 grid(bench::ceil_div(kSteps, kBlock), kChannels);
  const double ms = bench::measure([&] {
    LAUNCH(gated_conv, grid, kBlock, d_in.get(), d_weights.get(), d_out.get(), kChannels, kSteps, kDilation);
  });

  std::vector<double> sums(2 * in.size()), want(in.size());
  for (size_t w = 0; w < weights.size(); ++w) {
    const int row = w / (kChannels * kTaps), c = w / kTaps % kChannels, delay = w % kTaps * kDilation;
    for (int t = delay; t < kSteps; ++t) sums[row * kSteps + t] += weights[w] * in[c * kSteps + t - delay];
  }
  for (size_t i = 0; i < in.size(); ++i) want[i] = in[i] + std::tanh(sums[i]) / (1 + std::exp(-sums[in.size() + i]));
  return bench::report("gated_conv", ms, bench::matches(d_out.read(), want, {1e-5}));
}

// A decimating FIR filter over channels of complex samples. A block stages its stretch of input in shared memory, and
// the number of taps and the decimation are given at run time.
#include "harness.hpp"

constexpr int kChannels = 12, kOutputs = 30'000, kTaps = 49, kDecimation = 2, kBlock = 128;
constexpr int kInputs = (kOutputs - 1) * kDecimation + kTaps;

#ifndef OPENCL
__global__ void decimate(const float2* __restrict__ in, float2* __restrict__ out, const float* __restrict__ taps,
                         int tap_count, int decimation, int inputs, int outputs) {
  extern __shared__ float2 window[];
  in += (size_t)blockIdx.y * inputs;
  out += (size_t)blockIdx.y * outputs;

  const int first = blockIdx.x * blockDim.x * decimation;
  const int span = blockDim.x * decimation + tap_count;
  for (int i = threadIdx.x; i < span; i += blockDim.x)
    window[i] = first + i < inputs ? in[first + i] : make_float2(0.f, 0.f);
  __syncthreads();

  const int n = blockIdx.x * blockDim.x + threadIdx.x;
  if (n >= outputs) return;
  const float2* x = window + threadIdx.x * decimation;
  float2 sum = make_float2(0.f, 0.f);
  for (int k = 0; k < tap_count; ++k) {
    const float h = __ldg(&taps[k]);
    sum.x += h * x[k].x;
    sum.y += h * x[k].y;
  }
  out[n] = sum;
}
#endif

int main() {
  const auto in = bench::random_reals(2 * kChannels * kInputs, -1, 1), taps = bench::random_reals(kTaps, -0.2f, 0.2f);
  bench::Buffer<float> d_in(in), d_taps(taps), d_out(2 * kChannels * kOutputs);
  const dim3 grid(bench::ceil_div(kOutputs, kBlock), kChannels);
  const double ms = bench::measure([&] {
#ifdef OPENCL
    LAUNCH(decimate, grid, kBlock, d_in.get(), d_out.get(), d_taps.get(), kTaps, kDecimation, kInputs, kOutputs);
#else
    const size_t shared_bytes = (kBlock * kDecimation + kTaps) * sizeof(float2);
    // clang-format off
    decimate<<<grid, kBlock, shared_bytes>>>((const float2*)d_in.get(), (float2*)d_out.get(), d_taps.get(), kTaps,
                                               kDecimation, kInputs, kOutputs);
// clang-format on
#endif
  });

  std::vector<double> want;
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int n = 0; n < kOutputs; ++n) {
      const float* x = &in[2 * (channel * kInputs + n * kDecimation)];
      double real = 0, imaginary = 0;
      for (int k = 0; k < kTaps; ++k) {
        real += taps[k] * x[2 * k];
        imaginary += taps[k] * x[2 * k + 1];
      }
      want.insert(want.end(), {real, imaginary});
    }
  }
  return bench::report("fir", ms, bench::matches(d_out.read(), want, {1e-5}));
}

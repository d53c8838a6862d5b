// The gradient and loss of a weighted logistic regression on one feature, in double precision. Each block sums its
// samples by a tree in shared memory, and the host adds up the blocks.
#include "harness.hpp"

constexpr size_t kSamples = 600'000;
constexpr unsigned kBlock = 256;
constexpr double kSlope = 0.7, kIntercept = -0.2;

struct Sample {
  double x;
  float weight;
  int label;
};

#ifndef OPENCL
template <unsigned BlockSize>
__device__ double block_sum(double value, double* scratch) {
  const unsigned tid = threadIdx.x;
  scratch[tid] = value;
  __syncthreads();
  for (unsigned s = BlockSize / 2; s > 0; s >>= 1) {
    if (tid < s) scratch[tid] += scratch[tid + s];
    __syncthreads();
  }
  return scratch[0];
}

__global__ void gradient(const Sample* samples, size_t n, double slope, double intercept, double* partial) {
  __shared__ double scratch[3][kBlock];
  double loss = 0, d_slope = 0, d_intercept = 0;
  for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += (size_t)gridDim.x * blockDim.x) {
    const Sample s = samples[i];
    const double p = 1.0 / (1.0 + exp(-(slope * s.x + intercept)));
    loss -= s.weight * (s.label ? log(p) : log(1.0 - p));
    const double error = s.weight * (p - s.label);
    d_slope += error * s.x;
    d_intercept += error;
  }
  loss = block_sum<kBlock>(loss, scratch[0]);
  d_slope = block_sum<kBlock>(d_slope, scratch[1]);
  d_intercept = block_sum<kBlock>(d_intercept, scratch[2]);
  if (threadIdx.x == 0) {
    partial[3 * blockIdx.x] = loss;
    partial[3 * blockIdx.x + 1] = d_slope;
    partial[3 * blockIdx.x + 2] = d_intercept;
  }
}
#endif

int main() {
  constexpr int kBlocks = 240;
  std::vector<Sample> samples(kSamples);
  for (Sample& s : samples) s = {bench::random_real(-6, 6), bench::random_real(0.5f, 2), bench::random_int(0, 2)};
  bench::Buffer<Sample> d_samples(samples);
  bench::Buffer<double> d_partial(3 * kBlocks);
  const double ms = bench::measure(
      [&] { LAUNCH(gradient, kBlocks, kBlock, d_samples.get(), kSamples, kSlope, kIntercept, d_partial.get()); });

  std::vector<double> got(3), want(3);
  const auto partial = d_partial.read();
  for (size_t i = 0; i < partial.size(); ++i) got[i % 3] += partial[i];
  for (const Sample& s : samples) {
    const double p = 1 / (1 + std::exp(-(kSlope * s.x + kIntercept)));
    want[0] -= s.weight * std::log(s.label ? p : 1 - p);
    want[1] += s.weight * (p - s.label) * s.x;
    want[2] += s.weight * (p - s.label);
  }
  return bench::report("regression", ms, bench::matches(got, want, {0, 1e-10}));
}

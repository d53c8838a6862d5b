// Group normalisation of NCHW tensors followed by the exact GELU. A block finds each group's moments by a tree in
// shared memory, and an element-wise kernel applies them.
#include "harness.hpp"

constexpr int kBatch = 8, kChannels = 128, kGroups = 32, kPixels = 44 * 44, kBlock = 512;
constexpr int kGroupSize = kChannels / kGroups * kPixels;
constexpr float kEpsilon = 1e-5f;

#ifndef OPENCL
__global__ void row_moments(int64_t length, float epsilon, const float* x, float* mean, float* rstd) {
  __shared__ float sums[kBlock], squares[kBlock];
  const int64_t row = blockIdx.x;
  float sum = 0, square = 0;
  for (int64_t j = threadIdx.x; j < length; j += blockDim.x) {
    const float value = x[row * length + j];
    sum += value;
    square += value * value;
  }
  sums[threadIdx.x] = sum;
  squares[threadIdx.x] = square;
  __syncthreads();
  for (int stride = blockDim.x / 2; stride > 0; stride /= 2) {
    if (threadIdx.x < stride) {
      sums[threadIdx.x] += sums[threadIdx.x + stride];
      squares[threadIdx.x] += squares[threadIdx.x + stride];
    }
    __syncthreads();
  }
  if (threadIdx.x == 0) {
    const float m = sums[0] / length;
    mean[row] = m;
    rstd[row] = rsqrtf(fmaxf(squares[0] / length - m * m, 0.0f) + epsilon);
  }
}

__global__ void normalise_gelu(int total, int channels, int pixels, int groups, const float* x, const float* mean,
                               const float* rstd, const float* gamma, const float* beta, float* y) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < total) {
    const int plane = index / pixels;
    const int row = plane / (channels / groups), c = plane % channels;
    const float v = (x[index] - mean[row]) * rstd[row] * gamma[c] + beta[c];
    y[index] = 0.5f * v * (1.0f + erff(v * 0.70710678f));
  }
}
#endif

int main() {
  constexpr int kRows = kBatch * kGroups, kTotal = kRows * kGroupSize;
  const auto x = bench::random_reals(kTotal, -2, 3);
  const auto gamma = bench::random_reals(kChannels, 0.5f, 2), beta = bench::random_reals(kChannels, -1, 1);
  bench::Buffer<float> d_x(x), d_gamma(gamma), d_beta(beta), d_mean(kRows), d_rstd(kRows), d_y(kTotal);
  const double ms = bench::measure([&] {
    LAUNCH(row_moments, kRows, kBlock, int64_t{kGroupSize}, kEpsilon, d_x.get(), d_mean.get(), d_rstd.get());
    LAUNCH(normalise_gelu, bench::ceil_div(kTotal, 256), 256, kTotal, kChannels, kPixels, kGroups, d_x.get(),
           d_mean.get(), d_rstd.get(), d_gamma.get(), d_beta.get(), d_y.get());
  });

  std::vector<double> want(kTotal);
  for (int first = 0; first < kTotal; first += kGroupSize) {
    double mean = 0, variance = 0;
    for (int i = first; i < first + kGroupSize; ++i) mean += double(x[i]) / kGroupSize;
    for (int i = first; i < first + kGroupSize; ++i) variance += (x[i] - mean) * (x[i] - mean) / kGroupSize;
    const double rstd = 1 / std::sqrt(variance + kEpsilon);
    for (int i = first; i < first + kGroupSize; ++i) {
      const int c = i / kPixels % kChannels;
      const double v = (x[i] - mean) * rstd * gamma[c] + beta[c];
      want[i] = 0.5 * v * (1 + std::erf(v * M_SQRT1_2));
    }
  }
  return bench::report("groupnorm", ms, bench::matches(d_y.read(), want, {1e-5}));
}

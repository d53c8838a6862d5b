// Softmax of each row, one block per row, with block-wide max and sum built on warp shuffles.
#include "harness.hpp"

constexpr int kRows = 2048, kCols = 2000, kBlock = 256;

#ifndef OPENCL
struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};
struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};

// Every thread gets the result. `scratch` holds one value per warp.
template <class Op>
__device__ float block_reduce(float value, float* scratch, Op op) {
  for (int mask = 16; mask > 0; mask /= 2) value = op(value, __shfl_xor_sync(0xffffffff, value, mask));
  if (threadIdx.x % 32 == 0) scratch[threadIdx.x / 32] = value;
  __syncthreads();
  value = scratch[0];
  for (int warp = 1; warp < kBlock / 32; ++warp) value = op(value, scratch[warp]);
  return value;
}

__global__ void softmax(int cols, const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float maxima[kBlock / 32], sums[kBlock / 32];
  in += blockIdx.x * cols;
  out += blockIdx.x * cols;

  float top = -INFINITY;
  for (int c = threadIdx.x; c < cols; c += kBlock) top = fmaxf(top, in[c]);
  top = block_reduce(top, maxima, Max());

  float sum = 0.0f;
  for (int c = threadIdx.x; c < cols; c += kBlock) {
    float e = expf(in[c] - top);
    out[c] = e;
    sum += e;
  }
  float scale = 1.0f / block_reduce(sum, sums, Sum());
  for (int c = threadIdx.x; c < cols; c += kBlock) out[c] *= scale;
}
#endif

int main() {
  const auto in = bench::random_reals(kRows * kCols, -8, 8);
  bench::Buffer<float> d_in(in), d_out(in.size());
  const double ms = bench::measure([&] { LAUNCH(softmax, kRows, kBlock, kCols, d_in.get(), d_out.get()); });

  std::vector<double> want(in.size());
  for (int row = 0; row < kRows * kCols; row += kCols) {
    double sum = 0;
    for (int i = row; i < row + kCols; ++i) sum += want[i] = std::exp(double(in[i]));
    for (int i = row; i < row + kCols; ++i) want[i] /= sum;
  }
  return bench::report("softmax", ms, bench::matches(d_out.read(), want, {0, 1e-5}));
}

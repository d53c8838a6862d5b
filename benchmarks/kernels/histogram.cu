// Histogram of bytes: each block counts with shared-memory atomics, then adds its bins to the global ones.
#include "harness.hpp"

constexpr int kSize = 12'000'001, kBins = 256, kBlock = 256, kGrid = 528;

#ifndef OPENCL
__global__ void histogram(int n, const unsigned char* __restrict__ in, unsigned* __restrict__ bins) {
  __shared__ unsigned block_bins[kBins];
  for (int b = threadIdx.x; b < kBins; b += blockDim.x) block_bins[b] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&block_bins[in[i]], 1u);
  __syncthreads();
  for (int b = threadIdx.x; b < kBins; b += blockDim.x) atomicAdd(&bins[b], block_bins[b]);
}
#endif

int main() {
  const auto in = bench::random_ints<unsigned char>(kSize, 0, kBins);
  bench::Buffer<unsigned char> d_in(in);
  bench::Buffer<unsigned> d_bins(kBins);
  const double ms = bench::measure([&] { LAUNCH(histogram, kGrid, kBlock, kSize, d_in.get(), d_bins.get()); },
                                   [&] { d_bins.clear(); });

  std::vector<unsigned> want(kBins);
  for (unsigned char value : in) ++want[value];
  return bench::report("histogram", ms, bench::matches(d_bins.read(), want));
}

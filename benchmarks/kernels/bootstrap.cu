// Bootstrap means of a sample of doubles. A block resamples it with replacement, each thread drawing from its own
// SplitMix64 stream, and sums by a tree in shared memory.
#include "harness.hpp"

constexpr int kSize = 5000, kReplicates = 1000, kBlock = 256;
constexpr uint64_t kSeed = 2718281828;

#ifdef OPENCL
#define HOST_DEVICE
#else
#define HOST_DEVICE __host__ __device__
#endif

HOST_DEVICE inline uint32_t draw_below(uint64_t& state, uint32_t limit) {
  uint64_t z = state += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return uint32_t((z >> 32) * limit >> 32);
}

#ifndef OPENCL
__global__ void resample(const double* __restrict__ sample, unsigned size, uint64_t seed, double* __restrict__ means) {
  __shared__ double sums[kBlock];
  uint64_t state = seed + blockIdx.x * blockDim.x + threadIdx.x;
  double sum = 0.0;
  for (unsigned i = threadIdx.x; i < size; i += blockDim.x) sum += sample[draw_below(state, size)];
  sums[threadIdx.x] = sum;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half >>= 1) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) means[blockIdx.x] = sums[0] / size;
}
#endif

int main() {
  const auto sample = bench::random_reals<double>(kSize, 0, 100);
  bench::Buffer<double> d_sample(sample), d_means(kReplicates);
  const double ms =
      bench::measure([&] { LAUNCH(resample, kReplicates, kBlock, d_sample.get(), kSize, kSeed, d_means.get()); });

  std::vector<double> want(kReplicates);
  for (int thread = 0; thread < kReplicates * kBlock; ++thread) {
    uint64_t state = kSeed + thread;
    for (int i = thread % kBlock; i < kSize; i += kBlock) want[thread / kBlock] += sample[draw_below(state, kSize)];
  }
  for (double& mean : want) mean /= kSize;
  return bench::report("bootstrap", ms, bench::matches(d_means.read(), want, {1e-10}));
}

// Bitonic sort of unsigned keys: short strides run in shared memory, and each long one is a launch.
#include "harness.hpp"

constexpr unsigned kSize = 1 << 16, kTile = 1024, kMergeBlock = 256;

#ifndef OPENCL
__device__ inline void order(unsigned& a, unsigned& b, bool ascending) {
  if ((a > b) == ascending) {
    unsigned kept = a;
    a = b;
    b = kept;
  }
}

// The strides below kTile of the merges from `first_size` to `last_size`.
__global__ void merge_in_tiles(unsigned* keys, unsigned first_size, unsigned last_size) {
  __shared__ unsigned tile[kTile];
  unsigned base = blockIdx.x * kTile;
  tile[threadIdx.x] = keys[base + threadIdx.x];
  tile[threadIdx.x + kTile / 2] = keys[base + threadIdx.x + kTile / 2];
  for (unsigned size = first_size; size <= last_size; size <<= 1) {
    for (unsigned stride = min(size, kTile) / 2; stride > 0; stride >>= 1) {
      __syncthreads();
      unsigned low = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
      order(tile[low], tile[low + stride], ((base + low) & size) == 0);
    }
  }
  __syncthreads();
  keys[base + threadIdx.x] = tile[threadIdx.x];
  keys[base + threadIdx.x + kTile / 2] = tile[threadIdx.x + kTile / 2];
}

__global__ void merge_across_tiles(unsigned* keys, unsigned size, unsigned stride) {
  unsigned pair = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned low = 2 * pair - (pair & (stride - 1));
  order(keys[low], keys[low + stride], (low & size) == 0);
}
#endif

int main() {
  std::vector<unsigned> keys(kSize);
  for (unsigned& key : keys) key = bench::random_bits();
  bench::Buffer<unsigned> d_keys(keys);
  const double ms = bench::measure(
      [&] {
        LAUNCH(merge_in_tiles, kSize / kTile, kTile / 2, d_keys.get(), 2u, kTile);
        for (unsigned size = 2 * kTile; size <= kSize; size *= 2) {
          for (unsigned stride = size / 2; stride >= kTile; stride /= 2)
            LAUNCH(merge_across_tiles, kSize / 2 / kMergeBlock, kMergeBlock, d_keys.get(), size, stride);
          LAUNCH(merge_in_tiles, kSize / kTile, kTile / 2, d_keys.get(), size, size);
        }
      },
      [&] { d_keys.write(keys); });

  std::sort(keys.begin(), keys.end());
  return bench::report("bitonic", ms, bench::matches(d_keys.read(), keys));
}

// Merges two sorted arrays. Binary searches along diagonals give each block a tile, which it stages in shared memory,
// and each thread a few elements of that tile, which it merges in sequence.
#include "harness.hpp"

constexpr int kSizeA = 600'000, kSizeB = 450'000, kBlock = 128, kPerThread = 7, kTile = kBlock * kPerThread;

#ifndef OPENCL
// How many of the first `diagonal` merged elements come from a.
__device__ int split(const int* a, int size_a, const int* b, int size_b, int diagonal) {
  int low = max(0, diagonal - size_b), high = min(diagonal, size_a);
  while (low < high) {
    const int middle = (low + high) >> 1;
    if (a[middle] <= b[diagonal - 1 - middle]) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

__global__ void partition(const int* a, int size_a, const int* b, int size_b, int* splits, int tiles) {
  const int tile = blockIdx.x * blockDim.x + threadIdx.x;
  if (tile <= tiles) splits[tile] = split(a, size_a, b, size_b, min(tile * kTile, size_a + size_b));
}

__global__ void merge_tiles(const int* a, const int* b, const int* splits, int* out, int size) {
  __shared__ int keys[kTile + 1];
  const int first = blockIdx.x * kTile, count = min(kTile, size - first);
  const int first_a = splits[blockIdx.x], count_a = splits[blockIdx.x + 1] - first_a, first_b = first - first_a;
  for (int i = threadIdx.x; i < count; i += kBlock) keys[i] = i < count_a ? a[first_a + i] : b[first_b + i - count_a];
  __syncthreads();

  const int diagonal = min(int(threadIdx.x) * kPerThread, count);
  int i = split(keys, count_a, keys + count_a, count - count_a, diagonal), j = count_a + diagonal - i;
  int merged[kPerThread];
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) {
    const bool from_a = j >= count || (i < count_a && keys[i] <= keys[j]);
    merged[k] = keys[min(from_a ? i++ : j++, count)];
  }
  __syncthreads();

#pragma unroll
  for (int k = 0; k < kPerThread; ++k) keys[threadIdx.x * kPerThread + k] = merged[k];
  __syncthreads();
  for (int k = threadIdx.x; k < count; k += kBlock) out[first + k] = keys[k];
}
#endif

std::vector<int> ascending(int size) {
  auto keys = bench::random_ints(size, 0, (1 << 30) / size);
  for (int i = 1; i < size; ++i) keys[i] += keys[i - 1];
  return keys;
}

int main() {
  constexpr int kSize = kSizeA + kSizeB, kTiles = bench::ceil_div(kSize, kTile);
  const auto a = ascending(kSizeA), b = ascending(kSizeB);
  bench::Buffer<int> d_a(a), d_b(b), d_splits(kTiles + 1), d_out(kSize);
  const double ms = bench::measure([&] {
    LAUNCH(partition, bench::ceil_div(kTiles + 1, kBlock), kBlock, d_a.get(), kSizeA, d_b.get(), kSizeB, d_splits.get(),
           kTiles);
    LAUNCH(merge_tiles, kTiles, kBlock, d_a.get(), d_b.get(), d_splits.get(), d_out.get(), kSize);
  });

  std::vector<int> want(kSize);
  std::merge(a.begin(), a.end(), b.begin(), b.end(), want.begin());
  return bench::report("merge_path", ms, bench::matches(d_out.read(), want));
}

// Keeps the elements above a threshold, in order. Their positions come from a work-efficient (Blelloch) scan in dynamic
// shared memory, padded against bank conflicts, which recurses on the blocks' totals.
#include <deque>

#include "harness.hpp"

constexpr int kCount = 600'000, kMaxThreads = 256;

#ifndef OPENCL
__host__ __device__ inline int padded(int i) { return i + (i >> 5); }

__global__ void mark(const float* values, int* flags, int n, float threshold) {
  int i = blockDim.x * blockIdx.x + threadIdx.x;
  if (i < n) flags[i] = values[i] > threshold ? 1 : 0;
}

// An exclusive scan, in place, of two elements per thread.
__global__ void scan_blocks(int* data, int* totals, int n) {
  extern __shared__ int tree[];
  int tid = threadIdx.x;
  int size = 2 * blockDim.x;
  int base = blockIdx.x * size;
  int low = tid, high = tid + blockDim.x;
  tree[padded(low)] = base + low < n ? data[base + low] : 0;
  tree[padded(high)] = base + high < n ? data[base + high] : 0;

  int stride = 1;
  for (int active = size >> 1; active > 0; active >>= 1) {
    __syncthreads();
    if (tid < active) {
      int right = stride * (2 * tid + 2) - 1;
      tree[padded(right)] += tree[padded(right - stride)];
    }
    stride <<= 1;
  }
  if (tid == 0) {
    totals[blockIdx.x] = tree[padded(size - 1)];
    tree[padded(size - 1)] = 0;
  }
  for (int active = 1; active < size; active <<= 1) {
    stride >>= 1;
    __syncthreads();
    if (tid < active) {
      int right = stride * (2 * tid + 2) - 1;
      int left_sum = tree[padded(right - stride)];
      tree[padded(right - stride)] = tree[padded(right)];
      tree[padded(right)] += left_sum;
    }
  }
  __syncthreads();

  if (base + low < n) data[base + low] = tree[padded(low)];
  if (base + high < n) data[base + high] = tree[padded(high)];
}

__global__ void add_totals(int* data, const int* totals, int n) {
  int i = blockDim.x * blockIdx.x + threadIdx.x;
  if (i < n) data[i] += totals[blockIdx.x];
}

__global__ void keep(const float* values, const int* positions, float* kept, int n, float threshold) {
  int i = blockDim.x * blockIdx.x + threadIdx.x;
  if (i < n && values[i] > threshold) kept[positions[i]] = values[i];
}
#endif

// Scans levels[level], which holds n elements. The last level receives the grand total.
void exclusive_scan(std::deque<bench::Buffer<int>>& levels, size_t level, int n) {
  int threads = 1;
  while (threads < kMaxThreads && 2 * threads < n) threads *= 2;
  const int blocks = bench::ceil_div(n, 2 * threads);
  const auto data = levels[level].get(), totals = levels[level + 1].get();
#ifdef OPENCL
  LAUNCH(scan_blocks, blocks, threads, data, totals, n);
#else
  scan_blocks<<<blocks, threads, padded(2 * threads) * sizeof(int)>>>(data, totals, n);
#endif
  if (blocks == 1) return;
  exclusive_scan(levels, level + 1, blocks);
  LAUNCH(add_totals, blocks, 2 * threads, data, totals, n);
}

int main() {
  const float threshold = 0.6f;
  const auto values = bench::random_reals(kCount, 0, 1);
  bench::Buffer<float> d_values(values), d_kept(kCount);
  std::deque<bench::Buffer<int>> levels;
  for (int n = kCount; n > 1; n = bench::ceil_div(n, 2 * kMaxThreads)) levels.emplace_back(n);
  levels.emplace_back(1);
  const int blocks = bench::ceil_div(kCount, kMaxThreads);
  const double ms = bench::measure([&] {
    LAUNCH(mark, blocks, kMaxThreads, d_values.get(), levels[0].get(), kCount, threshold);
    exclusive_scan(levels, 0, kCount);
    LAUNCH(keep, blocks, kMaxThreads, d_values.get(), levels[0].get(), d_kept.get(), kCount, threshold);
  });

  std::vector<float> want;
  for (float value : values)
    if (value > threshold) want.push_back(value);
  const std::vector<size_t> total{want.size()};
  want.resize(kCount);
  return bench::report("compaction", ms,
                       bench::matches(levels.back().read(), total) && bench::matches(d_kept.read(), want));
}

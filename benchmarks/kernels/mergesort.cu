// Merge sort by ranking: in each pass, every element finds its place by a binary search of the neighbouring run.
#include "harness.hpp"

constexpr int kSize = 50'000, kBlock = 128;

#ifndef OPENCL
__global__ void merge_runs(const float* __restrict__ in, float* __restrict__ out, int n, int run) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float key = in[i];
  int own = i / run * run, other = own ^ run;
  bool second = other < own;
  int first = min(other, n), low = first, high = min(other + run, n);
  while (low < high) {
    int middle = (low + high) / 2;
    if (second ? in[middle] <= key : in[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  out[min(own, other) + (i - own) + (low - first)] = key;
}
#endif

int main() {
  auto keys = bench::random_reals(kSize, -1, 1);
  bench::Buffer<float> d_even(keys), d_odd(kSize);
  auto *from = &d_even, *to = &d_odd;
  const double ms = bench::measure(
      [&] {
        for (int run = 1; run < kSize; run *= 2) {
          LAUNCH(merge_runs, bench::ceil_div(kSize, kBlock), kBlock, from->get(), to->get(), kSize, run);
          std::swap(from, to);
        }
      },
      [&] { from->write(keys); });

  std::sort(keys.begin(), keys.end());
  return bench::report("mergesort", ms, bench::matches(from->read(), keys));
}

// Inclusive prefix sums within each block, by doubling steps in shared memory.
#include "harness.hpp"

constexpr int kSize = 4'000'003, kBlock = 256;

#ifndef OPENCL
__global__ void scan(int n, const int* __restrict__ in, int* __restrict__ out) {
  __shared__ int sums[kBlock];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  sums[t] = i < n ? in[i] : 0;
  __syncthreads();
  for (int offset = 1; offset < kBlock; offset *= 2) {
    int before = t >= offset ? sums[t - offset] : 0;
    __syncthreads();
    sums[t] += before;
    __syncthreads();
  }
  if (i < n) out[i] = sums[t];
}
#endif

int main() {
  const auto in = bench::random_ints(kSize, -1000, 1000);
  bench::Buffer<int> d_in(in), d_out(kSize);
  const double ms =
      bench::measure([&] { LAUNCH(scan, bench::ceil_div(kSize, kBlock), kBlock, kSize, d_in.get(), d_out.get()); });

  auto want = in;
  for (int i = 0; i < kSize; ++i)
    if (i % kBlock != 0) want[i] += want[i - 1];
  return bench::report("scan", ms, bench::matches(d_out.read(), want));
}

// y = a * x + y, one element per thread.
#include "harness.hpp"

constexpr int kSize = 20'000'003, kBlock = 256;

#ifndef OPENCL
__global__ void saxpy(int n, float a, const float* __restrict__ x, float* __restrict__ y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
#endif

int main() {
  const float a = 2.5f;
  const auto x = bench::random_reals(kSize, -1, 1), y = bench::random_reals(kSize, -1, 1);
  bench::Buffer<float> d_x(x), d_y(y);
  const double ms =
      bench::measure([&] { LAUNCH(saxpy, bench::ceil_div(kSize, kBlock), kBlock, kSize, a, d_x.get(), d_y.get()); },
                     [&] { d_y.write(y); });

  std::vector<float> want(kSize);
  for (int i = 0; i < kSize; ++i) want[i] = a * x[i] + y[i];
  return bench::report("saxpy", ms, bench::matches(d_y.read(), want, {1e-6}));
}

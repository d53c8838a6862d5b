// All-pairs gravitational acceleration, with the bodies (x, y, z, mass) staged through shared memory.
#include "harness.hpp"

constexpr int kSize = 6144, kBlock = 256;

#ifndef OPENCL
__global__ void accelerate(int n, float softening, const float4* __restrict__ bodies, float* __restrict__ out) {
  __shared__ float4 tile[kBlock];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 self = bodies[i];
  float ax = 0.0f, ay = 0.0f, az = 0.0f;
  for (int base = 0; base < n; base += kBlock) {
    tile[threadIdx.x] = bodies[base + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < kBlock; ++j) {
      float4 other = tile[j];
      float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
      float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
      float pull = other.w * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    __syncthreads();
  }
  out[i] = ax;
  out[n + i] = ay;
  out[2 * n + i] = az;
}
#endif

int main() {
  const float softening = 0.01f;
  const auto coordinate = [] { return bench::random_real(-1, 1); };
  std::vector<float4> bodies(kSize);
  for (float4& body : bodies) body = {coordinate(), coordinate(), coordinate(), bench::random_real(0.5f, 1.5f) / kSize};
  bench::Buffer<float4> d_bodies(bodies);
  bench::Buffer<float> d_out(3 * kSize);
  const double ms = bench::measure(
      [&] { LAUNCH(accelerate, kSize / kBlock, kBlock, kSize, softening, d_bodies.get(), d_out.get()); });

  std::vector<double> want(3 * kSize);
  for (int i = 0; i < kSize; ++i)
    for (const float4& other : bodies) {
      const double dx = other.x - bodies[i].x, dy = other.y - bodies[i].y, dz = other.z - bodies[i].z;
      const double squared = dx * dx + dy * dy + dz * dz + softening;
      const double pull = other.w / (squared * std::sqrt(squared));
      want[i] += dx * pull;
      want[kSize + i] += dy * pull;
      want[2 * kSize + i] += dz * pull;
    }
  return bench::report("nbody", ms, bench::matches(d_out.read(), want, {1e-5}));
}

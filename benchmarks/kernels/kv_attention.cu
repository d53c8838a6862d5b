// Attention for one new token per head, over caches of keys and values in half precision. In a head's block, a warp
// scores each key, and then a thread sums each feature of the values.
#include "harness.hpp"

constexpr int kHeads = 64, kPositions = 700, kFeatures = 128;

#ifdef OPENCL
cl_mem as_halves(cl_mem bits) { return bits; }
#else
#include <cuda_fp16.h>

const half* as_halves(const uint16_t* bits) { return reinterpret_cast<const half*>(bits); }

__global__ void attend(const float* __restrict__ queries, const half* __restrict__ keys,
                       const half* __restrict__ values, float* __restrict__ out, int positions, float scale) {
  constexpr int kWarps = kFeatures / 32;
  __shared__ float scores[kPositions], warp_tops[kWarps], warp_sums[kWarps];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const size_t cache = static_cast<size_t>(blockIdx.x) * positions * kFeatures;
  const float4 q = reinterpret_cast<const float4*>(queries + blockIdx.x * kFeatures)[lane];

  float top = -INFINITY;
  for (int p = warp; p < positions; p += kWarps) {
    const half2* key = reinterpret_cast<const half2*>(keys + cache + p * kFeatures);
    const float2 a = __half22float2(key[2 * lane]), b = __half22float2(key[2 * lane + 1]);
    float dot = q.x * a.x + q.y * a.y + q.z * b.x + q.w * b.y;
#pragma unroll
    for (int mask = 16; mask > 0; mask /= 2) dot += __shfl_xor_sync(0xffffffff, dot, mask);
    if (lane == 0) scores[p] = dot * scale;
    top = fmaxf(top, dot * scale);
  }
  if (lane == 0) warp_tops[warp] = top;
  __syncthreads();

  for (int w = 0; w < kWarps; ++w) top = fmaxf(top, warp_tops[w]);
  float sum = 0.0f;
  for (int p = threadIdx.x; p < positions; p += blockDim.x) {
    scores[p] = expf(scores[p] - top);
    sum += scores[p];
  }
#pragma unroll
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (lane == 0) warp_sums[warp] = sum;
  __syncthreads();

  float total = 0.0f, mixed = 0.0f;
  for (int w = 0; w < kWarps; ++w) total += warp_sums[w];
  for (int p = 0; p < positions; ++p) mixed += scores[p] * __half2float(values[cache + p * kFeatures + threadIdx.x]);
  out[blockIdx.x * kFeatures + threadIdx.x] = mixed / total;
}
#endif

// The bits of halves of either sign, between 1/16 and 2 in size.
std::vector<uint16_t> random_halves(size_t size) {
  auto halves = bench::random_ints<uint16_t>(size, 11 << 10, 16 << 10);
  for (uint16_t& bits : halves) bits |= bench::random_bits() & 0x8000;
  return halves;
}

double value_of(uint16_t bits) {
  return (bits & 0x8000 ? -0x1p-25 : 0x1p-25) * (1024 + bits % 1024) * (1 << (bits >> 10 & 31));
}

int main() {
  constexpr float kScale = 0.25f;
  const auto queries = bench::random_reals(kHeads * kFeatures, -1, 1);
  const auto keys = random_halves(queries.size() * kPositions), values = random_halves(keys.size());
  bench::Buffer<float> d_queries(queries), d_out(queries.size());
  bench::Buffer<uint16_t> d_keys(keys), d_values(values);
  const double ms = bench::measure([&] {
    LAUNCH(attend, kHeads, kFeatures, d_queries.get(), as_halves(d_keys.get()), as_halves(d_values.get()), d_out.get(),
           kPositions, kScale);
  });

  std::vector<double> want(queries.size());
  for (int head = 0; head < kHeads * kFeatures; head += kFeatures) {
    double total = 0;
    for (int row = head * kPositions; row < (head + kFeatures) * kPositions; row += kFeatures) {
      double dot = 0;
      for (int f = 0; f < kFeatures; ++f) dot += queries[head + f] * value_of(keys[row + f]);
      const double weight = std::exp(dot * kScale);
      total += weight;
      for (int f = 0; f < kFeatures; ++f) want[head + f] += weight * value_of(values[row + f]);
    }
    for (int f = 0; f < kFeatures; ++f) want[head + f] /= total;
  }
  return bench::report("kv_attention", ms, bench::matches(d_out.read(), want, {1e-5}));
}

// Dropout with a byte mask. In a grid-stride loop, each call of the Philox4x32-10 generator decides four elements.
#include <array>

#include "harness.hpp"

constexpr int64_t kElements = 2'000'003;
constexpr int kBlock = 256, kMaxBlocks = 640, kUnroll = 4, kRounds = 10;
constexpr uint32_t kMultiplier0 = 0xD2511F53, kMultiplier1 = 0xCD9E8D57, kWeyl0 = 0x9E3779B9, kWeyl1 = 0xBB67AE85;

#ifndef OPENCL
class Philox {
 public:
  __device__ Philox(uint64_t seed, uint64_t stream)
      : key_(make_uint2(uint32_t(seed), uint32_t(seed >> 32))),
        counter_(make_uint4(0, 0, uint32_t(stream), uint32_t(stream >> 32))) {}

  __device__ uint4 operator()() {
    uint4 state = counter_;
    uint2 key = key_;
#pragma unroll
    for (int i = 0; i < kRounds; i++) {
      state = mix(state, key);
      key.x += kWeyl0;
      key.y += kWeyl1;
    }
    if (++counter_.x == 0) ++counter_.y;
    return state;
  }

 private:
  static __device__ uint4 mix(uint4 c, uint2 key) {
    return make_uint4(__umulhi(kMultiplier1, c.z) ^ c.y ^ key.x, kMultiplier1 * c.z,
                      __umulhi(kMultiplier0, c.x) ^ c.w ^ key.y, kMultiplier0 * c.x);
  }

  uint2 key_;
  uint4 counter_;
};

__global__ void __launch_bounds__(kBlock)
    dropout(const float* in, float* out, uint8_t* mask, int64_t n, float keep, uint64_t seed) {
  const int64_t thread = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  const int64_t threads = int64_t(gridDim.x) * blockDim.x;
  const float scale = 1.0f / keep;
  Philox random(seed, thread);
  for (int64_t first = thread; first < n; first += threads * kUnroll) {
    const uint4 r = random();
    const uint32_t bits[kUnroll] = {r.x, r.y, r.z, r.w};
#pragma unroll
    for (int k = 0; k < kUnroll; k++) {
      const int64_t i = first + k * threads;
      if (i < n) {
        const bool kept = (bits[k] >> 8) * 0x1p-24f < keep;
        out[i] = kept ? in[i] * scale : 0.0f;
        mask[i] = kept;
      }
    }
  }
}
#endif

std::array<uint32_t, 4> philox(std::array<uint32_t, 4> c, uint32_t key0, uint32_t key1) {
  for (int i = 0; i < kRounds; ++i, key0 += kWeyl0, key1 += kWeyl1) {
    const uint64_t a = uint64_t(kMultiplier0) * c[0], b = uint64_t(kMultiplier1) * c[2];
    c = {uint32_t(b >> 32) ^ c[1] ^ key0, uint32_t(b), uint32_t(a >> 32) ^ c[3] ^ key1, uint32_t(a)};
  }
  return c;
}

int main() {
  const uint64_t seed = 0x0123456789abcdef;
  const float keep = 0.8f;
  const auto in = bench::random_reals(kElements, -1, 1);
  bench::Buffer<float> d_in(in), d_out(in.size());
  bench::Buffer<uint8_t> d_mask(in.size());
  const int blocks = std::min(kMaxBlocks, bench::ceil_div(kElements, kBlock)), threads = blocks * kBlock;
  const double ms = bench::measure(
      [&] { LAUNCH(dropout, blocks, kBlock, d_in.get(), d_out.get(), d_mask.get(), kElements, keep, seed); });

  std::vector<float> out(in.size());
  std::vector<uint8_t> mask(in.size());
  for (uint32_t i = 0; i < kElements; ++i) {
    const uint32_t draw = i / threads;
    const auto bits = philox({draw / kUnroll, 0, i % threads, 0}, uint32_t(seed), uint32_t(seed >> 32));
    mask[i] = (bits[draw % kUnroll] >> 8) < keep * 0x1p24;
    out[i] = mask[i] ? in[i] / keep : 0;
  }
  return bench::report("dropout", ms, bench::matches(d_out.read(), out, {1e-6}) && bench::matches(d_mask.read(), mask));
}

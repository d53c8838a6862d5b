// The SHA-256 compression of many 64-byte messages, one per thread, with the round constants in constant memory.
#include "harness.hpp"

constexpr int kMessages = 200'000, kBlock = 64;

#ifndef OPENCL
__constant__ uint32_t initial[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                    0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
__constant__ uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

__device__ __forceinline__ uint32_t rotr(uint32_t x, int n) { return (x >> n) | (x << (32 - n)); }

__global__ void compress(const uint32_t* messages, uint32_t* digests, size_t count) {
  size_t id = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (id >= count) return;
  uint32_t w[64];
  for (int i = 0; i < 16; ++i) w[i] = messages[id * 16 + i];
#pragma unroll
  for (int i = 16; i < 64; ++i) {
    uint32_t s0 = rotr(w[i - 15], 7) ^ rotr(w[i - 15], 18) ^ (w[i - 15] >> 3);
    uint32_t s1 = rotr(w[i - 2], 17) ^ rotr(w[i - 2], 19) ^ (w[i - 2] >> 10);
    w[i] = w[i - 16] + s0 + w[i - 7] + s1;
  }

  uint32_t a = initial[0], b = initial[1], c = initial[2], d = initial[3];
  uint32_t e = initial[4], f = initial[5], g = initial[6], h = initial[7];
#pragma unroll
  for (int i = 0; i < 64; ++i) {
    uint32_t t1 = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + round_constants[i] + w[i];
    uint32_t t2 = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = g, g = f, f = e, e = d + t1;
    d = c, c = b, b = a, a = t1 + t2;
  }
  const uint32_t state[8] = {a, b, c, d, e, f, g, h};
  for (int i = 0; i < 8; ++i) digests[id * 8 + i] = initial[i] + state[i];
}
#endif

int main() {
  std::vector<uint32_t> messages(16 * kMessages), want;
  for (uint32_t& word : messages) word = bench::random_bits();
  bench::Buffer<uint32_t> d_messages(messages), d_digests(8 * kMessages);
  const double ms = bench::measure([&] {
    LAUNCH(compress, bench::ceil_div(kMessages, kBlock), kBlock, d_messages.get(), d_digests.get(), size_t(kMessages));
  });

  // The constants are the fractions of the square and cube roots of the first primes.
  std::vector<uint32_t> square_roots, cube_roots;
  for (int n = 2; cube_roots.size() < 64; ++n) {
    int divisor = 2;
    while (n % divisor != 0) ++divisor;
    if (divisor < n) continue;
    square_roots.push_back(uint32_t(uint64_t(std::sqrt(n) * 0x1p32)));
    cube_roots.push_back(uint32_t(uint64_t(std::cbrt(n) * 0x1p32)));
  }
  auto turn = [](uint32_t x, int n) { return uint32_t(x * 0x100000001u >> n); };
  for (int message = 0; message < kMessages; ++message) {
    // Round i reads the last four values of each of two sequences, and appends one to each.
    uint32_t w[64], as[68], es[68];
    for (int i = 0; i < 4; ++i) as[3 - i] = square_roots[i], es[3 - i] = square_roots[4 + i];
    for (int i = 0; i < 64; ++i) {
      w[i] = i < 16 ? messages[16 * message + i]
                    : w[i - 16] + (turn(w[i - 15], 7) ^ turn(w[i - 15], 18) ^ (w[i - 15] >> 3)) + w[i - 7] +
                          (turn(w[i - 2], 17) ^ turn(w[i - 2], 19) ^ (w[i - 2] >> 10));
      const uint32_t a = as[i + 3], e = es[i + 3];
      const uint32_t choice = (e & es[i + 2]) | (~e & es[i + 1]);
      const uint32_t majority = (a & as[i + 2]) | (as[i + 1] & (a | as[i + 2]));
      const uint32_t mixed = es[i] + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + choice + cube_roots[i] + w[i];
      es[i + 4] = as[i] + mixed;
      as[i + 4] = mixed + (turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + majority;
    }
    for (int i = 0; i < 8; ++i) want.push_back(square_roots[i] + (i < 4 ? as : es)[67 - i % 4]);
  }
  return bench::report("sha256", ms, bench::matches(d_digests.read(), want));
}

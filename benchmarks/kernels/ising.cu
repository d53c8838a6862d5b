// Metropolis sweeps of the 2D Ising model, one colour of the chequerboard at a time. Spins are signed bytes, and each
// thread keeps its xorshift generator in an array of structs.
#include "harness.hpp"

constexpr int kSide = 640, kSweeps = 6;
constexpr float kBeta = 0.42f;

#ifdef OPENCL
#define HOST_DEVICE
#else
#define HOST_DEVICE __host__ __device__
#endif

struct Generator {
  uint32_t x, y, z, w;

  HOST_DEVICE float uniform() {
    const uint32_t t = x ^ (x << 11);
    x = y;
    y = z;
    z = w;
    w = w ^ (w >> 19) ^ t ^ (t >> 8);
    return (w >> 8) * (1.0f / 16777216.0f);
  }
};

#ifndef OPENCL
__global__ void metropolis(signed char* spins, Generator* generators, int side, int colour, float beta) {
  const int half = side / 2;
  const int tid = blockIdx.x * blockDim.x + threadIdx.x;
  if (tid >= side * half) return;
  const int row = tid / half;
  const int col = 2 * (tid % half) + ((row + colour) & 1);

  const int up = (row + side - 1) % side, down = (row + 1) % side;
  const int left = (col + side - 1) % side, right = (col + 1) % side;
  const int field =
      spins[up * side + col] + spins[down * side + col] + spins[row * side + left] + spins[row * side + right];
  const signed char spin = spins[row * side + col];

  Generator generator = generators[tid];
  if (generator.uniform() < expf(-2.0f * beta * spin * field)) spins[row * side + col] = -spin;
  generators[tid] = generator;
}
#endif

int main() {
  std::vector<signed char> spins(kSide * kSide);
  for (auto& spin : spins) spin = bench::random_int(0, 2) ? 1 : -1;
  std::vector<Generator> generators(spins.size() / 2);
  for (auto& g : generators)
    g = {bench::random_bits(), bench::random_bits(), bench::random_bits(), bench::random_bits()};
  bench::Buffer<signed char> d_spins(spins);
  bench::Buffer<Generator> d_generators(generators);
  const double ms = bench::measure(
      [&] {
        for (int pass = 0; pass < 2 * kSweeps; ++pass)
          LAUNCH(metropolis, bench::ceil_div(kSide * kSide / 2, 128), 128, d_spins.get(), d_generators.get(), kSide,
                 pass % 2, kBeta);
      },
      [&] {
        d_spins.write(spins);
        d_generators.write(generators);
      });

  auto at = [&](int row, int col) -> signed char& {
    return spins[(row + kSide) % kSide * kSide + (col + kSide) % kSide];
  };
  for (int pass = 0; pass < 2 * kSweeps; ++pass) {
    Generator* generator = generators.data();
    for (int row = 0; row < kSide; ++row) {
      for (int col = (row + pass) % 2; col < kSide; col += 2) {
        const int field = at(row - 1, col) + at(row + 1, col) + at(row, col - 1) + at(row, col + 1);
        if (generator++->uniform() < std::exp(-2 * kBeta * at(row, col) * field)) at(row, col) *= -1;
      }
    }
  }
  // The last bit of an exponential can decide a flip, which then sways its neighbours.
  return bench::report("ising", ms, bench::matches(d_spins.read(), spins, {0, 0, 40}));
}

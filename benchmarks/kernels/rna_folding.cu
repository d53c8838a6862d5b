// Nussinov's count of the most base pairs that each of a batch of RNA strands can form. A launch fills one diagonal of
// every table, and each thread tries all the ways to split its stretch in two.
#include "harness.hpp"

constexpr int kStrands = 16, kLength = 160, kBlock = 64;

#ifndef OPENCL
__global__ void fold_diagonal(const char* bases, int* tables, int n, int span) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, j = i + span;
  if (j >= n) return;
  const char* strand = bases + blockIdx.y * n;
  int* table = tables + blockIdx.y * n * n;  // By span, then by start, so that a warp reads neighbouring cells.

  int best = span > 1 ? table[(span - 2) * n + i + 1] + (strand[i] + strand[j] == 3) : 0;
  for (int k = 0; k < span; ++k) best = max(best, table[k * n + i] + table[(span - k - 1) * n + i + k + 1]);
  table[span * n + i] = best;
}
#endif

int main() {
  const auto bases = bench::random_ints<char>(kStrands * kLength, 0, 4);
  bench::Buffer<char> d_bases(bases);
  bench::Buffer<int> d_tables(bases.size() * kLength);
  const double ms = bench::measure([&] {
    for (int span = 1; span < kLength; ++span) {
      const dim3 grid(bench::ceil_div(kLength - span, kBlock), kStrands);
      LAUNCH(fold_diagonal, grid, kBlock, d_bases.get(), d_tables.get(), kLength, span);
    }
  });

  std::vector<int> want(bases.size() * kLength);
  for (int first = 0; first < kStrands * kLength; first += kLength) {
    auto pairs = [&](int i, int j) -> int& { return want[(first + j - i) * kLength + i]; };
    for (int i = kLength - 1; i >= 0; --i) {
      for (int j = i + 1; j < kLength; ++j) {
        if (j > i + 1) pairs(i, j) = pairs(i + 1, j - 1) + (bases[first + i] + bases[first + j] == 3);
        for (int k = i; k < j; ++k) pairs(i, j) = std::max(pairs(i, j), pairs(i, k) + pairs(k + 1, j));
      }
    }
  }
  return bench::report("rna_folding", ms, bench::matches(d_tables.read(), want));
}

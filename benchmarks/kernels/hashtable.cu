// Counts keys in an open-addressing hash table that threads fill by compare-and-swap, then looks other keys up.
#include "harness.hpp"

constexpr unsigned kSlots = 1 << 18, kInserts = 200'000, kQueries = 300'000, kBlock = 256, kGrid = 1024;
constexpr int kKeyLimit = 300'000;

struct Slot {
  unsigned key, count;  // Key 0 marks an empty slot.
};

#ifndef OPENCL
__device__ unsigned home_of(unsigned key) {
  key = (key ^ (key >> 16)) * 0x85ebca6bu;
  key = (key ^ (key >> 13)) * 0xc2b2ae35u;
  return (key ^ (key >> 16)) % kSlots;
}

__global__ void insert(Slot* table, const unsigned* keys, unsigned n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned key = keys[i], slot = home_of(key);
  while (true) {
    unsigned previous = atomicCAS(&table[slot].key, 0u, key);
    if (previous == 0 || previous == key) {
      atomicAdd(&table[slot].count, 1u);
      return;
    }
    slot = (slot + 1) % kSlots;
  }
}

__global__ void look_up(const Slot* table, const unsigned* keys, unsigned* counts, unsigned n) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    unsigned key = keys[i], slot = home_of(key);
    while (table[slot].key != key && table[slot].key != 0) slot = (slot + 1) % kSlots;
    counts[i] = table[slot].count;
  }
}
#endif

int main() {
  const auto keys = bench::random_ints<unsigned>(kInserts, 1, kKeyLimit);
  const auto queries = bench::random_ints<unsigned>(kQueries, 1, kKeyLimit);
  bench::Buffer<Slot> d_table(kSlots);
  bench::Buffer<unsigned> d_keys(keys), d_queries(queries), d_counts(kQueries);
  const double ms = bench::measure(
      [&] {
        LAUNCH(insert, bench::ceil_div(kInserts, kBlock), kBlock, d_table.get(), d_keys.get(), kInserts);
        LAUNCH(look_up, kGrid, kBlock, d_table.get(), d_queries.get(), d_counts.get(), kQueries);
      },
      [&] { d_table.clear(); });

  std::vector<unsigned> occurrences(kKeyLimit), want;
  for (unsigned key : keys) ++occurrences[key];
  for (unsigned key : queries) want.push_back(occurrences[key]);
  return bench::report("hashtable", ms, bench::matches(d_counts.read(), want));
}

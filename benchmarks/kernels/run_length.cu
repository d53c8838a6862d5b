// Run-length encoding of bytes. Blocks count the heads of their runs, one block scans the counts, and then each head
// finds its place from a ballot of its warp.
#include "harness.hpp"

constexpr int kSize = 3'000'000, kBlock = 256;

#ifndef OPENCL
__device__ bool starts_run(const uint8_t* data, unsigned i, unsigned size) {
  return i < size && (i == 0 || data[i] != data[i - 1]);
}

__global__ void count_runs(const uint8_t* data, unsigned size, unsigned* counts) {
  const int heads = __syncthreads_count(starts_run(data, blockIdx.x * blockDim.x + threadIdx.x, size));
  if (threadIdx.x == 0) counts[blockIdx.x] = heads;
}

__global__ void scan_counts(unsigned* counts, unsigned size) {
  __shared__ unsigned totals[kBlock];
  const unsigned share = (size + kBlock - 1) / kBlock, begin = threadIdx.x * share, end = min(begin + share, size);
  unsigned sum = 0;
  for (unsigned i = begin; i < end; ++i) sum += counts[i];
  totals[threadIdx.x] = sum;
  for (unsigned step = 1; step < kBlock; step <<= 1) {
    __syncthreads();
    const unsigned other = threadIdx.x >= step ? totals[threadIdx.x - step] : 0;
    __syncthreads();
    totals[threadIdx.x] += other;
  }
  unsigned before = totals[threadIdx.x] - sum;
  for (unsigned i = begin; i < end; ++i) {
    const unsigned count = counts[i];
    counts[i] = before;
    before += count;
  }
}

__global__ void write_runs(const uint8_t* data, unsigned size, const unsigned* offsets, uint8_t* symbols,
                           unsigned* starts) {
  __shared__ unsigned warp_heads[kBlock / 32];
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const bool head = starts_run(data, i, size);
  const unsigned ballot = __ballot_sync(0xffffffff, head);
  if (lane == 0) warp_heads[warp] = __popc(ballot);
  __syncthreads();
  if (head) {
    unsigned run = offsets[blockIdx.x] + __popc(ballot & ((1u << lane) - 1));
    for (unsigned w = 0; w < warp; ++w) run += warp_heads[w];
    symbols[run] = data[i];
    starts[run] = i;
  }
}
#endif

int main() {
  std::vector<uint8_t> data, symbols;
  std::vector<unsigned> starts;
  for (uint8_t symbol = 0; data.size() < kSize; symbol += bench::random_int(1, 256)) {
    symbols.push_back(symbol);
    starts.push_back(data.size());
    data.resize(std::min<size_t>(data.size() + bench::random_int(1, 20), kSize), symbol);
  }
  constexpr int kBlocks = bench::ceil_div(kSize, kBlock);
  bench::Buffer<uint8_t> d_data(data), d_symbols(symbols.size());
  bench::Buffer<unsigned> d_counts(kBlocks), d_starts(starts.size());
  const double ms = bench::measure([&] {
    LAUNCH(count_runs, kBlocks, kBlock, d_data.get(), kSize, d_counts.get());
    LAUNCH(scan_counts, 1, kBlock, d_counts.get(), kBlocks);
    LAUNCH(write_runs, kBlocks, kBlock, d_data.get(), kSize, d_counts.get(), d_symbols.get(), d_starts.get());
  });
  return bench::report("run_length", ms,
                       bench::matches(d_symbols.read(), symbols) && bench::matches(d_starts.read(), starts));
}

// A stable radix sort of 16-bit keys with their values, four bits per pass: count each block's digits, scan the counts,
// and scatter. Threads rank themselves within a warp by ballots.
#include <numeric>

#include "harness.hpp"

constexpr int kCount = 200'000, kKeyBits = 16, kDigitBits = 4, kDigits = 1 << kDigitBits, kBlock = 256;

#ifndef OPENCL
constexpr unsigned kFullMask = 0xffffffff;
constexpr int kWarps = kBlock / 32;

__device__ __forceinline__ unsigned digit_of(unsigned key, int shift) { return (key >> shift) & (kDigits - 1); }

__global__ void count_digits(const unsigned* keys, unsigned* counts, int n, int shift) {
  __shared__ unsigned histogram[kDigits];
  if (threadIdx.x < kDigits) histogram[threadIdx.x] = 0;
  __syncthreads();
  int i = blockIdx.x * kBlock + threadIdx.x;
  if (i < n) atomicAdd(&histogram[digit_of(keys[i], shift)], 1);
  __syncthreads();
  if (threadIdx.x < kDigits) counts[threadIdx.x * gridDim.x + blockIdx.x] = histogram[threadIdx.x];
}

// One block, with a warp per digit. Turns the counts into each block's first position for each digit.
__global__ void scan_counts(unsigned* counts, int blocks) {
  __shared__ unsigned totals[kDigits];
  int lane = threadIdx.x, digit = threadIdx.y;
  unsigned* row = counts + digit * blocks;
  unsigned carry = 0;
  for (int base = 0; base < blocks; base += 32) {
    unsigned count = base + lane < blocks ? row[base + lane] : 0, sum = count;
    for (int delta = 1; delta < 32; delta <<= 1) {
      unsigned before = __shfl_up_sync(kFullMask, sum, delta);
      if (lane >= delta) sum += before;
    }
    if (base + lane < blocks) row[base + lane] = carry + sum - count;
    carry += __shfl_sync(kFullMask, sum, 31);
  }
  if (lane == 0) totals[digit] = carry;
  __syncthreads();
  unsigned smaller = 0;
  for (int d = 0; d < digit; d++) smaller += totals[d];
  for (int b = lane; b < blocks; b += 32) row[b] += smaller;
}

__global__ void scatter(const unsigned* keys, const int* values, const unsigned* starts, unsigned* keys_out,
                        int* values_out, int n, int shift) {
  __shared__ unsigned warp_starts[kWarps][kDigits];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int i = blockIdx.x * kBlock + threadIdx.x;
  bool valid = i < n;
  unsigned key = valid ? keys[i] : 0, digit = digit_of(key, shift);

  unsigned peers = __ballot_sync(kFullMask, valid);
#pragma unroll
  for (int bit = 0; bit < kDigitBits; bit++) {
    bool set = (digit >> bit) & 1;
    unsigned votes = __ballot_sync(kFullMask, set);
    peers &= set ? votes : ~votes;
  }
  unsigned rank = __popc(peers & ((1u << lane) - 1));

  if (lane < kDigits) warp_starts[warp][lane] = 0;
  __syncwarp();
  if (valid && rank == 0) warp_starts[warp][digit] = __popc(peers);
  __syncthreads();
  if (threadIdx.x < kDigits) {
    unsigned position = starts[threadIdx.x * gridDim.x + blockIdx.x];
    for (int w = 0; w < kWarps; w++) {
      unsigned count = warp_starts[w][threadIdx.x];
      warp_starts[w][threadIdx.x] = position;
      position += count;
    }
  }
  __syncthreads();
  if (valid) {
    unsigned position = warp_starts[warp][digit] + rank;
    keys_out[position] = key;
    values_out[position] = values[i];
  }
}
#endif

int main() {
  const auto keys = bench::random_ints<unsigned>(kCount, 0, 1 << kKeyBits);
  std::vector<int> values(kCount);
  std::iota(values.begin(), values.end(), 0);
  const int blocks = bench::ceil_div(kCount, kBlock);
  bench::Buffer<unsigned> d_keys(keys), d_spare_keys(kCount), d_counts(kDigits * blocks);
  bench::Buffer<int> d_values(values), d_spare_values(kCount);
  static_assert(kKeyBits / kDigitBits % 2 == 0, "the result must end in the first pair of buffers");
  const double ms = bench::measure(
      [&] {
        auto keys_in = d_keys.get(), keys_out = d_spare_keys.get();
        auto values_in = d_values.get(), values_out = d_spare_values.get();
        for (int shift = 0; shift < kKeyBits; shift += kDigitBits) {
          LAUNCH(count_digits, blocks, kBlock, keys_in, d_counts.get(), kCount, shift);
          LAUNCH(scan_counts, 1, dim3(32, kDigits), d_counts.get(), blocks);
          LAUNCH(scatter, blocks, kBlock, keys_in, values_in, d_counts.get(), keys_out, values_out, kCount, shift);
          std::swap(keys_in, keys_out);
          std::swap(values_in, values_out);
        }
      },
      [&] {
        d_keys.write(keys);
        d_values.write(values);
      });

  std::sort(values.begin(), values.end(), [&](int a, int b) { return std::pair(keys[a], a) < std::pair(keys[b], b); });
  std::vector<unsigned> sorted;
  for (int index : values) sorted.push_back(keys[index]);
  return bench::report("radix_sort", ms,
                       bench::matches(d_keys.read(), sorted) && bench::matches(d_values.read(), values));
}

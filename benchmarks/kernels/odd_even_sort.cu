// Sorts many short lists of scores with their indices, by Batcher's odd-even merge network in shared memory. A block
// takes a list, and a thread takes a comparator.
#include <numeric>

#include "harness.hpp"

constexpr unsigned kLists = 800, kLength = 256;

#ifndef OPENCL
template <typename Key, typename Value>
__device__ inline void order(Key& key_a, Value& value_a, Key& key_b, Value& value_b) {
  if (key_a < key_b) {
    const Key key = key_a;
    key_a = key_b;
    key_b = key;
    const Value value = value_a;
    value_a = value_b;
    value_b = value;
  }
}

__global__ void sort_descending(const float* scores, float* sorted, unsigned short* ranking, unsigned length) {
  __shared__ float keys[kLength];
  __shared__ unsigned short indices[kLength];
  const unsigned t = threadIdx.x, base = blockIdx.x * length;
  for (unsigned i = t; i < length; i += blockDim.x) {
    keys[i] = scores[base + i];
    indices[i] = i;
  }

  for (unsigned run = 1; run < length; run *= 2) {
    for (unsigned gap = run; gap > 0; gap /= 2) {
      __syncthreads();
      unsigned low = 2 * (t & ~(gap - 1)) + (t & (gap - 1));
      if (gap < run) low += gap;
      const unsigned high = low + gap;
      if ((low ^ high) < 2 * run) order(keys[low], indices[low], keys[high], indices[high]);
    }
  }
  __syncthreads();

  for (unsigned i = t; i < length; i += blockDim.x) {
    sorted[base + i] = keys[i];
    ranking[base + i] = indices[i];
  }
}
#endif

int main() {
  // The scores of a list are distinct, so that there is one right ranking.
  std::vector<float> scores(kLists * kLength), want(scores.size());
  std::vector<unsigned short> ranking(scores.size());
  for (size_t first = 0; first < scores.size(); first += kLength) {
    unsigned short* order = &ranking[first];
    std::iota(order, order + kLength, 0);
    for (int i = kLength - 1; i > 0; --i) std::swap(order[i], order[bench::random_int(0, i + 1)]);
    float score = 100;
    for (unsigned i = 0; i < kLength; ++i)
      scores[first + order[i]] = want[first + i] = score -= bench::random_real(0.01f, 1);
  }
  bench::Buffer<float> d_scores(scores), d_sorted(scores.size());
  bench::Buffer<unsigned short> d_ranking(scores.size());
  const double ms = bench::measure(
      [&] { LAUNCH(sort_descending, kLists, kLength / 2, d_scores.get(), d_sorted.get(), d_ranking.get(), kLength); });
  return bench::report("odd_even_sort", ms,
                       bench::matches(d_sorted.read(), want) && bench::matches(d_ranking.read(), ranking));
}

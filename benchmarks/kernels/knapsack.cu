// The 0/1 knapsack problem: a launch per item, and a thread per capacity. A table of bytes records each choice.
#include "harness.hpp"

constexpr unsigned kItems = 96, kCapacity = 150'000;

#ifndef OPENCL
__global__ void consider_item(const int* before, int* after, char* taken, const unsigned* weights, const int* values,
                              unsigned item, unsigned capacity) {
  unsigned c = blockDim.x * blockIdx.x + threadIdx.x;
  if (c > capacity) return;
  size_t cell = (size_t)item * (capacity + 1) + c;
  if (weights[item] <= c && before[c - weights[item]] + values[item] > before[c]) {
    after[c] = before[c - weights[item]] + values[item];
    taken[cell] = 1;
  } else {
    after[c] = before[c];
    taken[cell] = 0;
  }
}
#endif

int main(int argc, char** argv) {
  const int threads = argc > 1 ? std::atoi(argv[1]) : 512;
  if (threads < 1) bench::fail("knapsack", "the argument is the number of threads in a block");
  const auto weights = bench::random_ints<unsigned>(kItems, 500, 9000);
  const auto values = bench::random_ints(kItems, 10, 1000);
  bench::Buffer<unsigned> d_weights(weights);
  bench::Buffer<int> d_values(values), d_even(kCapacity + 1), d_odd(kCapacity + 1);
  bench::Buffer<char> d_taken(kItems * (kCapacity + 1));
  auto *before = &d_even, *after = &d_odd;
  const double ms = bench::measure(
      [&] {
        for (unsigned item = 0; item < kItems; ++item) {
          LAUNCH(consider_item, bench::ceil_div(kCapacity + 1, threads), threads, before->get(), after->get(),
                 d_taken.get(), d_weights.get(), d_values.get(), item, kCapacity);
          std::swap(before, after);
        }
      },
      [&] { before->clear(); });

  std::vector<int> best(kCapacity + 1);
  std::vector<char> taken(kItems * best.size());
  for (unsigned item = 0; item < kItems; ++item) {
    for (unsigned c = kCapacity; c >= weights[item]; --c) {
      const int with_item = best[c - weights[item]] + values[item];
      taken[item * best.size() + c] = with_item > best[c];
      best[c] = std::max(best[c], with_item);
    }
  }
  return bench::report("knapsack", ms, bench::matches(before->read(), best) && bench::matches(d_taken.read(), taken));
}

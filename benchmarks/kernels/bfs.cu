// Breadth-first search of a random graph: one launch per level, with the next frontier appended by atomics.
#include "harness.hpp"

constexpr int kVertices = 250'000, kMaxLevels = 64, kBlock = 256;

#ifndef OPENCL
__global__ void expand(int level, int frontier_size, const int* starts, const int* neighbours, const int* frontier,
                       int* next, int* sizes, int* depth) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < frontier_size) {
    int vertex = frontier[i];
    for (int edge = starts[vertex]; edge < starts[vertex + 1]; ++edge) {
      int other = neighbours[edge];
      if (depth[other] < 0 && atomicCAS(&depth[other], -1, level) == -1) next[atomicAdd(&sizes[level], 1)] = other;
    }
  }
}
#endif

int main() {
  std::vector<int> starts{0};
  for (int vertex = 0; vertex < kVertices; ++vertex) starts.push_back(starts.back() + bench::random_int(2, 13));
  const auto neighbours = bench::random_ints(starts.back(), 0, kVertices);
  std::vector<int> want(kVertices, -1);
  want[0] = 0;
  bench::Buffer<int> d_starts(starts), d_neighbours(neighbours), d_depth(want), d_sizes(kMaxLevels);
  bench::Buffer<int> d_even(kVertices), d_odd(kVertices);
  const double ms = bench::measure(
      [&] {
        auto frontier = d_even.get(), next = d_odd.get();
        for (int level = 1, size = 1; size > 0 && level < kMaxLevels; ++level) {
          LAUNCH(expand, bench::ceil_div(size, kBlock), kBlock, level, size, d_starts.get(), d_neighbours.get(),
                 frontier, next, d_sizes.get(), d_depth.get());
          size = d_sizes.read()[level];
          std::swap(frontier, next);
        }
      },
      [&] {
        d_depth.write(want);
        d_sizes.clear();
        d_even.clear();
      });

  std::vector<int> queue{0};
  for (size_t head = 0; head < queue.size(); ++head) {
    const int vertex = queue[head];
    for (int edge = starts[vertex]; edge < starts[vertex + 1]; ++edge) {
      if (want[neighbours[edge]] >= 0) continue;
      want[neighbours[edge]] = want[vertex] + 1;
      queue.push_back(neighbours[edge]);
    }
  }
  return bench::report("bfs", ms, bench::matches(d_depth.read(), want));
}

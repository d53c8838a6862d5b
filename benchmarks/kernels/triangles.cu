// Counts the triangles of a graph. For each edge, a thread merges the sorted neighbour lists of its two ends.
#include <iterator>

#include "harness.hpp"

constexpr int kVertices = 14'000, kBlock = 192;

#ifndef OPENCL
__global__ void count_triangles(int edges, const int* __restrict__ sources, const int* __restrict__ targets,
                                const int* __restrict__ starts, unsigned* total) {
  unsigned count = 0;
  for (int e = blockDim.x * blockIdx.x + threadIdx.x; e < edges; e += blockDim.x * gridDim.x) {
    int u = sources[e], v = targets[e];
    int i = starts[u], i_end = starts[u + 1];
    int j = starts[v], j_end = starts[v + 1];
    while (i < i_end && j < j_end) {
      int a = targets[i], b = targets[j];
      if (a <= b) ++i;
      if (a >= b) ++j;
      if (a == b) ++count;
    }
  }
  for (int offset = warpSize / 2; offset > 0; offset /= 2) count += __shfl_down_sync(0xffffffff, count, offset);
  if (threadIdx.x % warpSize == 0) atomicAdd(total, count);
}
#endif

int main() {
  // Each edge points to its higher end, which is nearby, so that triangles are common and are counted once.
  std::vector<int> sources, targets, starts{0};
  for (int u = 0; u < kVertices; ++u) {
    const int percent = bench::random_int(2, 24);
    for (int v = u + 1; v < std::min(u + 100, kVertices); ++v) {
      if (bench::random_int(0, 100) >= percent) continue;
      sources.push_back(u);
      targets.push_back(v);
    }
    starts.push_back(int(targets.size()));
  }
  const int edges = starts.back();
  bench::Buffer<int> d_sources(sources), d_targets(targets), d_starts(starts);
  bench::Buffer<unsigned> d_total(1);
  const double ms = bench::measure(
      [&] {
        LAUNCH(count_triangles, 160, kBlock, edges, d_sources.get(), d_targets.get(), d_starts.get(), d_total.get());
      },
      [&] { d_total.clear(); });

  std::vector<int> common;
  auto list = [&](int vertex) { return targets.begin() + starts[vertex]; };
  for (int e = 0; e < edges; ++e)
    std::set_intersection(list(sources[e]), list(sources[e] + 1), list(targets[e]), list(targets[e] + 1),
                          std::back_inserter(common));
  return bench::report("triangles", ms, bench::matches(d_total.read(), std::vector{common.size()}));
}

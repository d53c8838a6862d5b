// All-pairs shortest paths by Floyd-Warshall, in place, with the next hop of each path: one launch per vertex.
#include "harness.hpp"

constexpr int kVertices = 200, kUnreachable = 1 << 28;

#ifndef OPENCL
__global__ void relax_through(int* distance, int* next_hop, unsigned int n, unsigned int k) {
  unsigned int j = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned int i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < n && j < n) {
    int detour = distance[i * n + k] + distance[k * n + j];
    if (detour < distance[i * n + j]) {
      distance[i * n + j] = detour;
      next_hop[i * n + j] = next_hop[i * n + k];
    }
  }
}
#endif

void shortest_paths(bench::Buffer<int>& distance, bench::Buffer<int>& next_hop, unsigned n, dim3 block) {
  const dim3 grid((n + block.x - 1) / block.x, (n + block.y - 1) / block.y);
  for (unsigned k = 0; k < n; ++k) LAUNCH(relax_through, grid, block, distance.get(), next_hop.get(), n, k);
}

int main() {
  std::vector<int> distance(kVertices * kVertices, kUnreachable), next_hop(distance.size(), -1);
  for (int i = 0; i < kVertices; ++i) {
    for (int j = 0; j < kVertices; ++j) {
      if (i != j && bench::random_int(0, 10) != 0) continue;
      distance[i * kVertices + j] = i == j ? 0 : bench::random_int(1, 1000);
      next_hop[i * kVertices + j] = j;
    }
  }
  bench::Buffer<int> d_distance(distance), d_next_hop(next_hop);
  const double ms = bench::measure([&] { shortest_paths(d_distance, d_next_hop, kVertices, dim3(16, 16)); },
                                   [&] {
                                     d_distance.write(distance);
                                     d_next_hop.write(next_hop);
                                   });

  for (int k = 0; k < kVertices; ++k) {
    for (int row = 0; row < kVertices * kVertices; row += kVertices) {
      for (int j = 0; j < kVertices; ++j) {
        const int detour = distance[row + k] + distance[k * kVertices + j];
        if (detour >= distance[row + j]) continue;
        distance[row + j] = detour;
        next_hop[row + j] = next_hop[row + k];
      }
    }
  }
  return bench::report("floyd_warshall", ms,
                       bench::matches(d_distance.read(), distance) && bench::matches(d_next_hop.read(), next_hop));
}

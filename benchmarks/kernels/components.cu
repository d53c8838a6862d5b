// Connected components from a list of edges. Rounds of hooking larger labels under smaller ones, each followed by
// pointer jumping, repeat until a flag says that nothing changed.
#include <numeric>

#include "harness.hpp"

constexpr uint32_t kVertices = 200'000, kEdges = 300'000;

struct Edge {
  uint32_t from, to;
};

#ifndef OPENCL
__global__ void make_singletons(uint32_t* parent, uint32_t vertices) {
  const uint32_t v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v < vertices) parent[v] = v;
}

__global__ void hook(const Edge* edges, uint32_t count, uint32_t* parent, int* changed) {
  const uint32_t e = blockIdx.x * blockDim.x + threadIdx.x;
  if (e >= count) return;
  const Edge edge = edges[e];
  const uint32_t a = parent[edge.from], b = parent[edge.to];
  if (a != b) {
    atomicMin(&parent[max(a, b)], min(a, b));
    *changed = 1;
  }
}

__global__ void jump(uint32_t* parent, uint32_t vertices) {
  const uint32_t v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v >= vertices) return;
  uint32_t root = parent[v];
  while (root != parent[root]) root = parent[root];
  parent[v] = root;
}
#endif

struct LaunchShape {
  int blocks, threads;
};

LaunchShape shape_for(size_t items) {
  const int threads = items < 65536 ? 128 : 256;
  return {bench::ceil_div(int(items), threads), threads};
}

int main() {
  std::vector<Edge> edges(kEdges);
  for (Edge& edge : edges) edge = {bench::random_bits() % kVertices, bench::random_bits() % kVertices};
  std::vector<uint32_t> want(kVertices);
  bench::Buffer<Edge> d_edges(edges);
  bench::Buffer<uint32_t> d_parent(kVertices);
  bench::Buffer<int> d_changed(1);
  const LaunchShape by_edge = shape_for(edges.size()), by_vertex = shape_for(want.size());
  const double ms = bench::measure([&] {
    LAUNCH(make_singletons, by_vertex.blocks, by_vertex.threads, d_parent.get(), kVertices);
    do {
      d_changed.clear();
      LAUNCH(hook, by_edge.blocks, by_edge.threads, d_edges.get(), kEdges, d_parent.get(), d_changed.get());
      LAUNCH(jump, by_vertex.blocks, by_vertex.threads, d_parent.get(), kVertices);
    } while (d_changed.read()[0]);
  });

  std::iota(want.begin(), want.end(), 0);
  auto find = [&](uint32_t v) {
    while (want[v] != v) v = want[v] = want[want[v]];
    return v;
  };
  for (const Edge& edge : edges) {
    const uint32_t a = find(edge.from), b = find(edge.to);
    want[std::max(a, b)] = std::min(a, b);
  }
  for (uint32_t v = 0; v < kVertices; ++v) want[v] = find(v);
  return bench::report("components", ms, bench::matches(d_parent.read(), want));
}

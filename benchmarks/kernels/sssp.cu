// Single-source shortest paths by Bellman-Ford. Every round visits every vertex, and flags say which have work to do.
#include <climits>
#include <functional>
#include <queue>

#include "harness.hpp"

constexpr int kVertices = 40'000, kMaxBlock = 512;

struct Vertex {
  int first_edge, degree;
};

struct Edge {
  int target, weight;
};

#ifndef OPENCL
__global__ void relax(const Vertex* vertices, const Edge* edges, char* active, const int* distance, int* tentative,
                      int count) {
  int tid = blockIdx.x * blockDim.x + threadIdx.x;
  if (tid < count && active[tid]) {
    active[tid] = false;
    for (int e = vertices[tid].first_edge; e < vertices[tid].first_edge + vertices[tid].degree; e++) {
      int candidate = distance[tid] + edges[e].weight;
      if (candidate < tentative[edges[e].target]) atomicMin(&tentative[edges[e].target], candidate);
    }
  }
}

__global__ void settle(char* active, int* distance, const int* tentative, int* changed, int count) {
  int tid = blockIdx.x * blockDim.x + threadIdx.x;
  if (tid < count && tentative[tid] < distance[tid]) {
    distance[tid] = tentative[tid];
    active[tid] = true;
    *changed = 1;
  }
}
#endif

std::vector<int> dijkstra(const std::vector<Vertex>& vertices, const std::vector<Edge>& edges) {
  using Entry = std::pair<int, int>;
  std::vector<int> distance(vertices.size(), INT_MAX);
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  for (queue.emplace(0, 0); !queue.empty();) {
    const auto [length, vertex] = queue.top();
    queue.pop();
    if (distance[vertex] != INT_MAX) continue;
    distance[vertex] = length;
    const Edge* first = &edges[vertices[vertex].first_edge];
    for (const Edge* e = first; e < first + vertices[vertex].degree; ++e) queue.emplace(length + e->weight, e->target);
  }
  return distance;
}

int main() {
  // A small world: most edges are short, and one in eight goes anywhere.
  std::vector<Vertex> vertices;
  std::vector<Edge> edges;
  for (int v = 0; v < kVertices; ++v) {
    vertices.push_back({int(edges.size()), bench::random_int(3, 10)});
    for (int e = 0; e < vertices.back().degree; ++e) {
      const int reach = bench::random_int(0, 8) == 0 ? kVertices : 200;
      edges.push_back({(v + kVertices + bench::random_int(-reach, reach)) % kVertices, bench::random_int(1, 100)});
    }
  }
  std::vector<int> start(kVertices, INT_MAX);
  std::vector<char> active(kVertices);
  start[0] = 0;
  active[0] = true;
  bench::Buffer<Vertex> d_vertices(vertices);
  bench::Buffer<Edge> d_edges(edges);
  bench::Buffer<char> d_active(active);
  bench::Buffer<int> d_distance(start), d_tentative(start), d_changed(1);
  const int count = int(vertices.size()), threads = std::min(count, kMaxBlock),
            blocks = bench::ceil_div(count, threads);
  const double ms = bench::measure(
      [&] {
        do {
          d_changed.clear();
          LAUNCH(relax, blocks, threads, d_vertices.get(), d_edges.get(), d_active.get(), d_distance.get(),
                 d_tentative.get(), count);
          LAUNCH(settle, blocks, threads, d_active.get(), d_distance.get(), d_tentative.get(), d_changed.get(), count);
        } while (d_changed.read()[0] != 0);
      },
      [&] {
        d_active.write(active);
        d_distance.write(start);
        d_tentative.write(start);
      });
  return bench::report("sssp", ms, bench::matches(d_distance.read(), dijkstra(vertices, edges)));
}

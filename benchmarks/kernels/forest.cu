// Predictions of a forest of decision trees of uneven depth. A thread takes a row of features down every tree, whose
// nodes are an array of structs.
#include "harness.hpp"

constexpr int kRows = 12'000, kFeatures = 28, kTrees = 32, kMaxDepth = 9, kBlock = 256;

struct Node {
  int feature;  // Negative in a leaf.
  float value;  // The threshold, or a leaf's prediction.
  int left, right;
};

#ifndef OPENCL
__global__ void predict(const Node* __restrict__ nodes, const int* __restrict__ roots, int trees,
                        const float* __restrict__ data, unsigned rows, unsigned features, float* __restrict__ out) {
  const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  const float* sample = data + static_cast<size_t>(row) * features;
  float margin = 0.0f;
  for (int tree = 0; tree < trees; ++tree) {
    Node node = nodes[roots[tree]];
    while (node.feature >= 0) node = nodes[sample[node.feature] < node.value ? node.left : node.right];
    margin += node.value;
  }
  out[row] = 1.0f / (1.0f + expf(-margin));
}
#endif

// Appends a random subtree and returns the index of its root.
int grow(std::vector<Node>& nodes, int depth) {
  Node node{-1, bench::random_real(-0.5f, 0.5f), 0, 0};
  if (depth < 3 || (depth < kMaxDepth && bench::random_int(0, 5) != 0))
    node = {bench::random_int(0, kFeatures), node.value, grow(nodes, depth + 1), grow(nodes, depth + 1)};
  nodes.push_back(node);
  return int(nodes.size()) - 1;
}

int main() {
  std::vector<Node> nodes;
  std::vector<int> roots(kTrees);
  for (int& root : roots) root = grow(nodes, 0);
  const auto data = bench::random_reals(kRows * kFeatures, -1, 1);
  bench::Buffer<Node> d_nodes(nodes);
  bench::Buffer<int> d_roots(roots);
  bench::Buffer<float> d_data(data), d_out(kRows);
  const double ms = bench::measure([&] {
    LAUNCH(predict, bench::ceil_div(kRows, kBlock), kBlock, d_nodes.get(), d_roots.get(), kTrees, d_data.get(), kRows,
           kFeatures, d_out.get());
  });

  std::vector<double> want(kRows);
  for (int row = 0; row < kRows; ++row) {
    double margin = 0;
    for (int at : roots) {
      while (nodes[at].feature >= 0)
        at = data[row * kFeatures + nodes[at].feature] < nodes[at].value ? nodes[at].left : nodes[at].right;
      margin += nodes[at].value;
    }
    want[row] = 1 / (1 + std::exp(-margin));
  }
  return bench::report("forest", ms, bench::matches(d_out.read(), want, {1e-5}));
}

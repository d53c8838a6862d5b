// One k-means iteration: label each point with its nearest centre, and total each cluster with float atomics.
#include "harness.hpp"

constexpr int kPoints = 200'000, kFeatures = 8, kClusters = 32, kBlock = 256, kGrid = 120;

#ifndef OPENCL
__global__ void assign(int n, const float* __restrict__ points, const float* __restrict__ centres, int* labels,
                       float* totals, int* counts) {
  __shared__ float block_centres[kClusters * kFeatures], block_totals[kClusters * kFeatures];
  __shared__ int block_counts[kClusters];
  for (int i = threadIdx.x; i < kClusters * kFeatures; i += blockDim.x) {
    block_centres[i] = centres[i];
    block_totals[i] = 0.0f;
  }
  if (threadIdx.x < kClusters) block_counts[threadIdx.x] = 0;
  __syncthreads();

  for (int p = blockIdx.x * blockDim.x + threadIdx.x; p < n; p += blockDim.x * gridDim.x) {
    const float* point = points + p * kFeatures;
    int nearest = 0;
    float least = INFINITY;
    for (int c = 0; c < kClusters; ++c) {
      float distance = 0.0f;
      for (int f = 0; f < kFeatures; ++f) {
        float difference = point[f] - block_centres[c * kFeatures + f];
        distance += difference * difference;
      }
      if (distance < least) {
        least = distance;
        nearest = c;
      }
    }
    labels[p] = nearest;
    for (int f = 0; f < kFeatures; ++f) atomicAdd(&block_totals[nearest * kFeatures + f], point[f]);
    atomicAdd(&block_counts[nearest], 1);
  }
  __syncthreads();

  for (int i = threadIdx.x; i < kClusters * kFeatures; i += blockDim.x) atomicAdd(&totals[i], block_totals[i]);
  if (threadIdx.x < kClusters) atomicAdd(&counts[threadIdx.x], block_counts[threadIdx.x]);
}
#endif

int main() {
  // Small whole numbers keep every distance and total exact, in any order of addition.
  const auto points = bench::random_ints<float>(kPoints * kFeatures, 0, 64);
  const auto centres = bench::random_ints<float>(kClusters * kFeatures, 0, 64);
  bench::Buffer<float> d_points(points), d_centres(centres), d_totals(centres.size());
  bench::Buffer<int> d_labels(kPoints), d_counts(kClusters);
  const double ms = bench::measure(
      [&] {
        LAUNCH(assign, kGrid, kBlock, kPoints, d_points.get(), d_centres.get(), d_labels.get(), d_totals.get(),
               d_counts.get());
      },
      [&] {
        d_totals.clear();
        d_counts.clear();
      });

  std::vector<int> labels(kPoints), counts(kClusters);
  std::vector<double> totals(centres.size());
  for (int p = 0; p < kPoints; ++p) {
    double distances[kClusters] = {};
    for (int c = 0; c < kClusters; ++c)
      for (int f = 0; f < kFeatures; ++f)
        distances[c] += std::pow(points[p * kFeatures + f] - centres[c * kFeatures + f], 2);
    labels[p] = int(std::min_element(distances, distances + kClusters) - distances);
    ++counts[labels[p]];
    for (int f = 0; f < kFeatures; ++f) totals[labels[p] * kFeatures + f] += points[p * kFeatures + f];
  }
  return bench::report("kmeans", ms,
                       bench::matches(d_labels.read(), labels) && bench::matches(d_counts.read(), counts) &&
                           bench::matches(d_totals.read(), totals));
}

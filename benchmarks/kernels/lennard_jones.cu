// Lennard-Jones forces in double precision, one atom per thread, over neighbour lists with a cut-off.
#include "harness.hpp"

constexpr int kSide = 32, kAtoms = kSide * kSide * kSide, kReach = 2, kBlock = 96;
constexpr double kCutoffSquared = 6.25;

struct Point {
  double x, y, z;
};

#ifndef OPENCL
// The k-th neighbour of atom i is neighbours[k * atoms + i], so that a warp's reads coalesce.
__global__ void pair_forces(int atoms, const Point* __restrict__ positions, const int* __restrict__ counts,
                            const int* __restrict__ neighbours, Point* __restrict__ forces) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= atoms) return;
  const Point own = positions[i];
  Point force = {0.0, 0.0, 0.0};
  for (int k = 0; k < counts[i]; ++k) {
    const Point other = positions[neighbours[k * atoms + i]];
    const double dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
    const double r2 = dx * dx + dy * dy + dz * dz;
    if (r2 >= kCutoffSquared) continue;
    const double inverse2 = 1.0 / r2, inverse6 = inverse2 * inverse2 * inverse2;
    const double strength = 48.0 * inverse2 * inverse6 * (inverse6 - 0.5);
    force.x += strength * dx;
    force.y += strength * dy;
    force.z += strength * dz;
  }
  forces[i] = force;
}
#endif

int main() {
  constexpr int kSpan = 2 * kReach + 1, kCandidates = kSpan * kSpan * kSpan;
  std::vector<Point> positions;
  auto near = [](int cell) { return 1.1 * cell + bench::random_real(-0.1f, 0.1f); };
  for (int i = 0; i < kAtoms; ++i)
    positions.push_back({near(i % kSide), near(i / kSide % kSide), near(i / kSide / kSide)});

  std::vector<int> counts(kAtoms), neighbours(kCandidates * kAtoms);
  std::vector<double> want(3 * kAtoms), got;
  for (int i = 0; i < kAtoms; ++i) {
    for (int c = 0; c < kCandidates; ++c) {
      const int j =
          i + c % kSpan - kReach + (c / kSpan % kSpan - kReach + (c / kSpan / kSpan - kReach) * kSide) * kSide;
      if (j < 0 || j >= kAtoms || j == i) continue;
      const Point a = positions[i], b = positions[j];
      const double d[] = {a.x - b.x, a.y - b.y, a.z - b.z}, r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
      if (r2 < 1.3 * kCutoffSquared) neighbours[counts[i]++ * kAtoms + i] = j;
      if (r2 >= kCutoffSquared) continue;
      const double strength = 48 * std::pow(r2, -7) - 24 * std::pow(r2, -4);
      for (int axis = 0; axis < 3; ++axis) want[3 * i + axis] += strength * d[axis];
    }
  }
  bench::Buffer<Point> d_positions(positions), d_forces(kAtoms);
  bench::Buffer<int> d_counts(counts), d_neighbours(neighbours);
  const double ms = bench::measure([&] {
    LAUNCH(pair_forces, bench::ceil_div(kAtoms, kBlock), kBlock, kAtoms, d_positions.get(), d_counts.get(),
           d_neighbours.get(), d_forces.get());
  });

  for (const Point& force : d_forces.read()) got.insert(got.end(), {force.x, force.y, force.z});
  return bench::report("lennard_jones", ms, bench::matches(got, want, {1e-10}));
}

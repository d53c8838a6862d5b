// Upwind advection of a tracer through a periodic box in double precision, with a velocity struct per cell and 3D
// blocks. The sign of each component picks the neighbour.
#include "harness.hpp"

constexpr int kX = 96, kY = 72, kZ = 60, kSteps = 4, kBlockX = 32, kBlockY = 4, kBlockZ = 2;
constexpr double kCourant = 0.3;

struct Velocity {
  double u, v, w;
};

#ifndef OPENCL
__global__ void advect(const double* __restrict__ in, double* __restrict__ out, const Velocity* __restrict__ flow,
                       int nx, int ny, int nz, double courant) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= nx || y >= ny || z >= nz) return;
  auto at = [=](int i, int j, int k) { return (static_cast<size_t>(k) * ny + j) * nx + i; };
  const int west = x == 0 ? nx - 1 : x - 1, east = x == nx - 1 ? 0 : x + 1;
  const int south = y == 0 ? ny - 1 : y - 1, north = y == ny - 1 ? 0 : y + 1;
  const int below = z == 0 ? nz - 1 : z - 1, above = z == nz - 1 ? 0 : z + 1;

  const Velocity f = flow[at(x, y, z)];
  const double c = in[at(x, y, z)];
  const double dx = f.u > 0 ? c - in[at(west, y, z)] : in[at(east, y, z)] - c;
  const double dy = f.v > 0 ? c - in[at(x, south, z)] : in[at(x, north, z)] - c;
  const double dz = f.w > 0 ? c - in[at(x, y, below)] : in[at(x, y, above)] - c;
  out[at(x, y, z)] = c - courant * (f.u * dx + f.v * dy + f.w * dz);
}
#endif

int main() {
  constexpr int kCells = kX * kY * kZ;
  auto tracer = bench::random_reals<double>(kCells, 0, 1);
  std::vector<Velocity> flow(kCells);
  for (int i = 0; i < kCells; ++i) {
    const double x = 2 * M_PI * (i % kX) / kX, y = 2 * M_PI * (i / kX % kY) / kY, z = 2 * M_PI * (i / (kX * kY)) / kZ;
    flow[i] = {std::sin(z + y), std::sin(x + z), std::cos(x - y)};
  }
  bench::Buffer<Velocity> d_flow(flow);
  bench::Buffer<double> d_even(tracer), d_odd(kCells);
  const dim3 grid(kX / kBlockX, kY / kBlockY, kZ / kBlockZ), block(kBlockX, kBlockY, kBlockZ);
  const double ms = bench::measure(
      [&] {
        for (int step = 0; step < kSteps; step += 2) {
          LAUNCH(advect, grid, block, d_even.get(), d_odd.get(), d_flow.get(), kX, kY, kZ, kCourant);
          LAUNCH(advect, grid, block, d_odd.get(), d_even.get(), d_flow.get(), kX, kY, kZ, kCourant);
        }
      },
      [&] { d_even.write(tracer); });

  for (int step = 0; step < kSteps; ++step) {
    const auto last = tracer;
    for (int i = 0; i < kCells; ++i) {
      auto inflow = [&](double speed, int stride, int size) {
        const int here = i / stride % size, upwind = (here + (speed > 0 ? size - 1 : 1)) % size;
        return std::abs(speed) * (last[i + (upwind - here) * stride] - last[i]);
      };
      tracer[i] += kCourant * (inflow(flow[i].u, 1, kX) + inflow(flow[i].v, kX, kY) + inflow(flow[i].w, kX * kY, kZ));
    }
  }
  return bench::report("advection3d", ms, bench::matches(d_even.read(), tracer, {1e-12}));
}

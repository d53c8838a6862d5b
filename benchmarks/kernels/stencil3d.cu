// Jacobi sweeps of a seven-point stencil in double precision. Each thread marches along z with its column in registers.
#include "harness.hpp"

constexpr int kX = 160, kY = 140, kZ = 64, kSweeps = 4, kBlockX = 32, kBlockY = 4;

#ifndef OPENCL
__global__ void sweep(int nx, int ny, int nz, const double* __restrict__ in, double* __restrict__ out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x >= nx - 1 || y >= ny - 1) return;
  const size_t plane = size_t(nx) * ny;
  size_t i = plane + y * nx + x;
  double below = in[i - plane], here = in[i];
  for (int z = 1; z < nz - 1; ++z, i += plane) {
    const double above = in[i + plane];
    out[i] = 0.4 * here + 0.1 * (in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + below + above);
    below = here;
    here = above;
  }
}
#endif

int main() {
  const auto initial = bench::random_reals<double>(kX * kY * kZ, 0, 1);
  bench::Buffer<double> d_even(initial), d_odd(initial);
  const dim3 grid(bench::ceil_div(kX, kBlockX), bench::ceil_div(kY, kBlockY)), block(kBlockX, kBlockY);
  const double ms = bench::measure(
      [&] {
        for (int done = 0; done < kSweeps; done += 2) {
          LAUNCH(sweep, grid, block, kX, kY, kZ, d_even.get(), d_odd.get());
          LAUNCH(sweep, grid, block, kX, kY, kZ, d_odd.get(), d_even.get());
        }
      },
      [&] { d_even.write(initial); });

  auto want = initial;
  for (int done = 0; done < kSweeps; ++done) {
    const auto in = want;
    for (int z = 1; z < kZ - 1; ++z) {
      for (int y = 1; y < kY - 1; ++y) {
        for (int x = 1; x < kX - 1; ++x) {
          const int i = (z * kY + y) * kX + x;
          want[i] *= 0.4;
          for (int stride : {1, kX, kX * kY}) want[i] += 0.1 * (in[i - stride] + in[i + stride]);
        }
      }
    }
  }
  return bench::report("stencil3d", ms, bench::matches(d_even.read(), want, {1e-13}));
}

// Flow past a cylinder by the D2Q9 lattice Boltzmann method, in double precision: streaming with periodic edges, then
// collision in the fluid and bounce-back in the obstacle.
#include "harness.hpp"

constexpr int kX = 300, kY = 150, kQ = 9, kSteps = 8;
constexpr double kOmega = 1.6;

#ifndef OPENCL
__constant__ int ex[kQ] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
__constant__ int ey[kQ] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
__constant__ int opposite[kQ] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
__constant__ double weights[kQ] = {4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36};

__device__ __forceinline__ size_t field_index(int x, int y, int q, int nx, int ny) {
  return (size_t(q) * ny + y) * nx + x;
}

__global__ void stream_collide(const double* f_old, double* f_new, const unsigned char* solid, int nx, int ny,
                               double omega) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;

  double f[kQ];
  for (int q = 0; q < kQ; q++) {
    int from_x = (x - ex[q] + nx) % nx;
    int from_y = (y - ey[q] + ny) % ny;
    f[q] = f_old[field_index(from_x, from_y, q, nx, ny)];
  }

  if (solid[y * nx + x]) {
    for (int q = 0; q < kQ; q++) f_new[field_index(x, y, q, nx, ny)] = f[opposite[q]];
    return;
  }

  double rho = 0.0, ux = 0.0, uy = 0.0;
  for (int q = 0; q < kQ; q++) {
    rho += f[q];
    ux += ex[q] * f[q];
    uy += ey[q] * f[q];
  }
  ux /= rho;
  uy /= rho;
  double speed2 = ux * ux + uy * uy;
  for (int q = 0; q < kQ; q++) {
    double eu = ex[q] * ux + ey[q] * uy;
    double equilibrium = weights[q] * rho * (1.0 + 3.0 * eu + 4.5 * eu * eu - 1.5 * speed2);
    f_new[field_index(x, y, q, nx, ny)] = f[q] + omega * (equilibrium - f[q]);
  }
}
#endif

constexpr int kCells = kX * kY;
constexpr int kVelocity[kQ][2] = {{0, 0}, {1, 0}, {0, 1}, {-1, 0}, {0, -1}, {1, 1}, {-1, 1}, {-1, -1}, {1, -1}};

double equilibrium_of(int q, double rho, double ux, double uy) {
  const auto [cx, cy] = kVelocity[q];
  const double along = cx * ux + cy * uy, weight = (cx == 0 ? 4 : 1) * (cy == 0 ? 4 : 1) / 36.0;
  return weight * rho * (1 + 3 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy));
}

std::vector<double> step_on_host(const std::vector<double>& f, const std::vector<unsigned char>& solid) {
  std::vector<double> next(f.size());
  for (int cell = 0; cell < kCells; ++cell) {
    double in[kQ], rho = 0, px = 0, py = 0;
    for (int q = 0; q < kQ; ++q) {
      const auto [cx, cy] = kVelocity[q];
      in[q] = f[q * kCells + (cell / kX + kY - cy) % kY * kX + (cell + kX - cx) % kX];
      rho += in[q], px += cx * in[q], py += cy * in[q];
    }
    for (int q = 0; q < kQ; ++q) {
      const int reversed = q == 0 ? 0 : ((q - 1) ^ 2) + 1;
      next[q * kCells + cell] =
          solid[cell] ? in[reversed] : (1 - kOmega) * in[q] + kOmega * equilibrium_of(q, rho, px / rho, py / rho);
    }
  }
  return next;
}

int main() {
  std::vector<unsigned char> solid(kCells);
  std::vector<double> f(kQ * kCells);
  for (int cell = 0; cell < kCells; ++cell) {
    solid[cell] = std::hypot(cell % kX - kX / 4, cell / kX - kY / 2) < kY / 8;
    const double rho = bench::random_real(0.99f, 1.01f);
    for (int q = 0; q < kQ; ++q) f[q * kCells + cell] = equilibrium_of(q, rho, 0.08, 0);
  }
  bench::Buffer<unsigned char> d_solid(solid);
  bench::Buffer<double> d_even(f), d_odd(f.size());
  const dim3 block(64, 2), grid(bench::ceil_div(kX, block.x), bench::ceil_div(kY, block.y));
  const double ms = bench::measure(
      [&] {
        for (int step = 0; step < kSteps; step += 2) {
          LAUNCH(stream_collide, grid, block, d_even.get(), d_odd.get(), d_solid.get(), kX, kY, kOmega);
          LAUNCH(stream_collide, grid, block, d_odd.get(), d_even.get(), d_solid.get(), kX, kY, kOmega);
        }
      },
      [&] { d_even.write(f); });

  for (int step = 0; step < kSteps; ++step) f = step_on_host(f, solid);
  return bench::report("lattice_boltzmann", ms, bench::matches(d_even.read(), f, {1e-13}));
}

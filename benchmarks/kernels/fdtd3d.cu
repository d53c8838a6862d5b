// Maxwell's equations on a 3D Yee grid: the magnetic and electric fields are updated in turn, each from the other's
// curl. A byte per cell picks its material's coefficients.
#include "harness.hpp"

constexpr int kNx = 100, kNy = 72, kNz = 64, kSteps = 4, kMaterials = 5;
constexpr float kCourant = 0.5f;

#ifndef OPENCL
#define AT(i, j, k) ((i) + nx * ((j) + ny * (k)))

__global__ void update_h(float* hx, float* hy, float* hz, const float* ex, const float* ey, const float* ez, float c,
                         int nx, int ny, int nz) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int j = blockIdx.y * blockDim.y + threadIdx.y;
  int k = blockIdx.z * blockDim.z + threadIdx.z;
  if (i >= nx - 1 || j >= ny - 1 || k >= nz - 1) return;

  int n = AT(i, j, k);
  hx[n] += c * ((ey[AT(i, j, k + 1)] - ey[n]) - (ez[AT(i, j + 1, k)] - ez[n]));
  hy[n] += c * ((ez[AT(i + 1, j, k)] - ez[n]) - (ex[AT(i, j, k + 1)] - ex[n]));
  hz[n] += c * ((ex[AT(i, j + 1, k)] - ex[n]) - (ey[AT(i + 1, j, k)] - ey[n]));
}

__global__ void update_e(float* ex, float* ey, float* ez, const float* hx, const float* hy, const float* hz,
                         const unsigned char* material, const float* decay, const float* gain, int nx, int ny, int nz) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int j = blockIdx.y * blockDim.y + threadIdx.y;
  int k = blockIdx.z * blockDim.z + threadIdx.z;
  if (i < 1 || j < 1 || k < 1 || i >= nx || j >= ny || k >= nz) return;

  int n = AT(i, j, k);
  float a = decay[material[n]], b = gain[material[n]];
  ex[n] = a * ex[n] + b * ((hz[n] - hz[AT(i, j - 1, k)]) - (hy[n] - hy[AT(i, j, k - 1)]));
  ey[n] = a * ey[n] + b * ((hx[n] - hx[AT(i, j, k - 1)]) - (hz[n] - hz[AT(i - 1, j, k)]));
  ez[n] = a * ez[n] + b * ((hy[n] - hy[AT(i - 1, j, k)]) - (hx[n] - hx[AT(i, j - 1, k)]));
}
#endif

// Calls `visit` with the index of each cell of a box, one smaller than the grid, whose corner is (first, first, first).
template <class Visit>
void for_each_cell(int first, Visit visit) {
  for (int k = first; k < first + kNz - 1; ++k)
    for (int j = first; j < first + kNy - 1; ++j)
      for (int i = first; i < first + kNx - 1; ++i) visit(i + kNx * (j + kNy * k));
}

int main() {
  constexpr int kCells = kNx * kNy * kNz;
  std::vector<float> e[3], h[3];
  for (auto& component : e) component = bench::random_reals(kCells, -1, 1);
  for (auto& component : h) component.resize(kCells);
  std::vector<unsigned char> material(kCells);
  for (int n = 0; n < kCells; ++n) material[n] = (n % kNx / 23 + n / (kNx * kNy * 10)) % kMaterials;
  const auto decay = bench::random_reals(kMaterials, 0.9f, 1), gain = bench::random_reals(kMaterials, 0.1f, 0.5f);
  bench::Buffer<float> ex(kCells), ey(kCells), ez(kCells), hx(kCells), hy(kCells), hz(kCells);
  bench::Buffer<float> d_decay(decay), d_gain(gain);
  bench::Buffer<unsigned char> d_material(material);
  const dim3 block(32, 4, 2), grid(bench::ceil_div(kNx, 32), bench::ceil_div(kNy, 4), bench::ceil_div(kNz, 2));
  const double ms = bench::measure(
      [&] {
        for (int step = 0; step < kSteps; ++step) {
          LAUNCH(update_h, grid, block, hx.get(), hy.get(), hz.get(), ex.get(), ey.get(), ez.get(), kCourant, kNx, kNy,
                 kNz);
          LAUNCH(update_e, grid, block, ex.get(), ey.get(), ez.get(), hx.get(), hy.get(), hz.get(), d_material.get(),
                 d_decay.get(), d_gain.get(), kNx, kNy, kNz);
        }
      },
      [&] {
        ex.write(e[0]);
        ey.write(e[1]);
        ez.write(e[2]);
        for (auto* component : {&hx, &hy, &hz}) component->write(h[0]);
      });

  const int stride[] = {1, kNx, kNx * kNy};
  for (int step = 0; step < kSteps; ++step) {
    for (int u = 0; u < 3; ++u) {
      const int v = (u + 1) % 3, w = (u + 2) % 3;
      for_each_cell(
          0, [&](int n) { h[u][n] += kCourant * ((e[v][n + stride[w]] - e[v][n]) - (e[w][n + stride[v]] - e[w][n])); });
    }
    for (int u = 0; u < 3; ++u) {
      const int v = (u + 1) % 3, w = (u + 2) % 3;
      for_each_cell(1, [&](int n) {
        const float curl = (h[w][n] - h[w][n - stride[v]]) - (h[v][n] - h[v][n - stride[w]]);
        e[u][n] = decay[material[n]] * e[u][n] + gain[material[n]] * curl;
      });
    }
  }
  return bench::report("fdtd3d", ms,
                       bench::matches(ex.read(), e[0], {1e-5}) && bench::matches(ey.read(), e[1], {1e-5}) &&
                           bench::matches(ez.read(), e[2], {1e-5}));
}

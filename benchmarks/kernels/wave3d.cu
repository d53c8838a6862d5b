// Steps of the acoustic wave equation with a fourth-order Laplacian. Cubic blocks stage their cells, and a halo on each
// face, in shared memory. The grid is padded with zeros.
#include "harness.hpp"

constexpr int kX = 96, kY = 96, kZ = 64, kSteps = 4, kSide = 8, kHalo = 2;
constexpr float kCentre = -7.5f, kNear = 4.0f / 3, kFar = -1.0f / 12;
static_assert(kX % kSide == 0 && kY % kSide == 0 && kZ % kSide == 0);

#ifndef OPENCL
// Overwrites the previous field with the next.
__global__ void propagate(float* __restrict__ previous, const float* __restrict__ current,
                          const float* __restrict__ courant2, int pitch_y, int pitch_z) {
  __shared__ float tile[kSide + 2 * kHalo][kSide + 2 * kHalo][kSide + 2 * kHalo];
  const int tx = threadIdx.x + kHalo, ty = threadIdx.y + kHalo, tz = threadIdx.z + kHalo;
  const long i =
      long(blockIdx.z * kSide + tz) * pitch_z + (blockIdx.y * kSide + ty) * pitch_y + blockIdx.x * kSide + tx;

  tile[tz][ty][tx] = current[i];
  if (threadIdx.x < kHalo) {
    tile[tz][ty][tx - kHalo] = current[i - kHalo];
    tile[tz][ty][tx + kSide] = current[i + kSide];
  }
  if (threadIdx.y < kHalo) {
    tile[tz][ty - kHalo][tx] = current[i - kHalo * pitch_y];
    tile[tz][ty + kSide][tx] = current[i + kSide * pitch_y];
  }
  if (threadIdx.z < kHalo) {
    tile[tz - kHalo][ty][tx] = current[i - kHalo * pitch_z];
    tile[tz + kSide][ty][tx] = current[i + kSide * pitch_z];
  }
  __syncthreads();

  auto ring = [&](int r) {
    return tile[tz][ty][tx - r] + tile[tz][ty][tx + r] + tile[tz][ty - r][tx] + tile[tz][ty + r][tx] +
           tile[tz - r][ty][tx] + tile[tz + r][ty][tx];
  };
  const float here = tile[tz][ty][tx];
  const float laplacian = kCentre * here + kNear * ring(1) + kFar * ring(2);
  previous[i] = 2.0f * here - previous[i] + courant2[i] * laplacian;
}
#endif

constexpr int kPitchY = kX + 2 * kHalo, kPitchZ = kPitchY * (kY + 2 * kHalo), kPadded = kPitchZ * (kZ + 2 * kHalo);

template <class Visit>
void for_each_cell(Visit visit) {
  for (int z = kHalo; z < kZ + kHalo; ++z)
    for (int y = kHalo; y < kY + kHalo; ++y)
      for (int x = kHalo; x < kX + kHalo; ++x) visit(z * kPitchZ + y * kPitchY + x);
}

int main() {
  std::vector<float> current(kPadded);
  for_each_cell([&](int i) { current[i] = bench::random_real(-1, 1); });
  auto previous = current;
  const auto courant2 = bench::random_reals(kPadded, 0.05f, 0.15f);
  bench::Buffer<float> d_even(current), d_odd(previous), d_courant2(courant2);
  const dim3 grid(kX / kSide, kY / kSide, kZ / kSide), block(kSide, kSide, kSide);
  const double ms = bench::measure(
      [&] {
        for (int step = 0; step < kSteps; step += 2) {
          LAUNCH(propagate, grid, block, d_odd.get(), d_even.get(), d_courant2.get(), kPitchY, kPitchZ);
          LAUNCH(propagate, grid, block, d_even.get(), d_odd.get(), d_courant2.get(), kPitchY, kPitchZ);
        }
      },
      [&] {
        d_even.write(current);
        d_odd.write(previous);
      });

  for (int step = 0; step < kSteps; ++step) {
    for_each_cell([&](int i) {
      float laplacian = kCentre * current[i];
      for (int s : {1, kPitchY, kPitchZ})
        laplacian += kNear * (current[i - s] + current[i + s]) + kFar * (current[i - 2 * s] + current[i + 2 * s]);
      previous[i] = 2 * current[i] - previous[i] + courant2[i] * laplacian;
    });
    previous.swap(current);
  }
  return bench::report("wave3d", ms, bench::matches(d_even.read(), current, {2e-5}));
}

// The device language beside the standard library, and on the host, as programs written for nvcc expect it.
#include <builtin_types.h>
#include <cuComplex.h>
#include <device_launch_parameters.h>
#include <math_constants.h>

#include <algorithm>
#include <chrono>
#include <complex>
#include <cstring>
#include <iostream>
#include <thread>

#include "on_device.hpp"

using namespace std;
using heddle::test::on_device;

// A program's own definitions win over ours.
inline long max(long, long) { return -1; }
inline float rcbrtf(float) { return -1; }

namespace {

__host__ __device__ array<double, 8> mixed_overloads(int one) {
  const float quarter = 0.25f * one;
  return {double(min(one, -1)),   double(min(5u, -one)),   max(quarter, 0.125),
          max(quarter, NAN),      rsqrtf(quarter),         std::sqrt(quarter) + abs(-quarter),
          double(isnan(quarter)), double(std::max(one, 2))};
}

TEST(Overloads, AgreeOnHostAndDevice) {
  const array<double, 8> wanted = {-1, 5, 0.25, 0.25, 2, 0.75, 0, 2};
  EXPECT_EQ(mixed_overloads(1), wanted);
  EXPECT_EQ((on_device<array<double, 8>>(vector{1}, [] __device__(int one) { return mixed_overloads(one); })[0]),
            wanted);
}

TEST(Overloads, GiveWayToTheProgramsOwn) {
  EXPECT_EQ(max(1L, 2L), -1);
  EXPECT_EQ(rcbrtf(8), -1);
}

TEST(Overloads, HostHasCudasAdditions) {
  EXPECT_EQ(sinpi(3.0), 0);
  EXPECT_EQ(cospif(1), -1);
  EXPECT_DOUBLE_EQ(erfinv(erf(0.7)), 0.7);
  EXPECT_FLOAT_EQ(normcdfinv(normcdf(-1.5f)), -1.5f);
}

TEST(Complex, BothKindsWorkInKernels) {
  using Parts = array<float, 4>;
  const Parts seen = on_device<Parts>(vector{make_cuComplex(3, 4)}, [] __device__(cuComplex z) {
    const cuComplex huge = cuCmulf(z, make_cuComplex(0x1p100f, 0)), ratio = cuCdivf(huge, cuConjf(huge));
    const complex<float> square = complex(z.x, z.y) * complex(z.x, z.y);
    return Parts{cuCabsf(z), cuCimagf(ratio), square.real(), exp(complex(0.0f, CUDART_PI_F)).real()};
  })[0];
  const Parts wanted = {5, 0.96f, -7, -1};
  for (size_t i = 0; i < wanted.size(); ++i) EXPECT_FLOAT_EQ(seen[i], wanted[i]);
}

TEST(CLibrary, WorksInKernels) {
  const vector<int> seen = on_device<int>(vector{3, 4}, [] __device__(int count) {
    const long long start = clock64();
    int* numbers = new int[count];
    memset(numbers, 0, count * sizeof(int));
    std::memcpy(numbers + 1, &count, sizeof(int));
    __stcs(numbers + 2, 10);
    __nanosleep(1);
    const int sum = __ldg(numbers) + __ldcv(numbers + 1) + __ldcg(numbers + 2);
    delete[] numbers;
    assert(clock64() > start);
    return sum;
  });
  EXPECT_EQ(seen, (vector{13, 14}));
}

TEST(BuiltInVariables, ConvertToVectors) {
  const vector<unsigned> seen = on_device<unsigned>(
      vector{0, 0, 0},
      [] __device__(int) {
        const dim3 shape = blockDim;
        const uint3 index = threadIdx;
        return shape.x * 100 + index.x * 10 + shape.z + warpSize * 1000;
      },
      2);
  EXPECT_EQ(seen, (vector<unsigned>{32201, 32211, 32201}));
}

}  // namespace

// Kernels that launch kernels. It is built with -rdc.
#include <algorithm>
#include <memory>
#include <numeric>
#include <random>

#include "cuda/fixture.hpp"

namespace {

using namespace heddle::test;
using Nested = FreshDevice;

__managed__ long long digits = 0;
static __managed__ int statuses[2][3];

__global__ void append(int digit) { digits = digits * 10 + digit; }
__global__ void append_two(char first, int second) {
  append<<<1, 1>>>(first);
  append<<<1, 1>>>(second);
}
__global__ void append_all() {
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(5);
  digits = 1;
  append_two<<<1, 1>>>(2, 3);
  append<<<1, 1>>>(4);
}

struct Part {
  int *data, *spare;
  int size;
};
__global__ void merge(Part part) {
  const int half = part.size / 2;
  for (int i = 0, left = 0, right = half; i < part.size; ++i)
    part.spare[i] =
        part.data[right == part.size || (left < half && part.data[left] < part.data[right]) ? left++ : right++];
  cudaMemcpyAsync(part.data, part.spare, part.size * sizeof(int), cudaMemcpyDeviceToDevice);
}
__global__ void sort(Part part) {
  if (part.size < 2) return;
  const int half = part.size / 2, start = threadIdx.x * half;
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  sort<<<1, 2, 0, stream>>>({part.data + start, part.spare + start, threadIdx.x == 0 ? half : part.size - half});
  cudaStreamDestroy(stream);
  if (threadIdx.x == 0) merge<<<1, 1, 0, cudaStreamTailLaunch>>>(part);
}

template <int kStep>
__global__ void count(int* total) {
  atomicAdd(total, kStep);
}
__global__ void fan_out(int* total) {
  int* own = nullptr;
  cudaMalloc(&own, sizeof(int));
  cudaFree(own);
  count<2><<<threadIdx.x + 1, 3>>>(total);
}

__global__ void launch_badly() {
  append<<<1, threadIdx.x == 0 ? 1 : 2000>>>(1);
  statuses[threadIdx.x][0] = cudaPeekAtLastError();
  statuses[threadIdx.x][1] = cudaGetLastError();
  statuses[threadIdx.x][2] = cudaGetLastError() + cudaGetErrorString(cudaSuccess)[0] - 'n';
}

TEST_F(Nested, AGridEndsWithAllThatItLaunched) {
  append_all<<<1, 1>>>();
  append<<<1, 1>>>(6);
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(digits, 123456);
}

TEST_F(Nested, SortsByRecursion) {
  std::vector<int> sorted(300);
  std::iota(sorted.begin(), sorted.end(), 0);
  std::vector<int> shuffled = sorted;
  std::shuffle(shuffled.begin(), shuffled.end(), std::mt19937(1));
  const Part whole{device_zeros<int>(300), device_zeros<int>(300), 300};
  EXPECT_OK(cudaMemcpy(whole.data, shuffled.data(), 300 * sizeof(int), cudaMemcpyHostToDevice));
  sort<<<1, 2>>>(whole);
  EXPECT_EQ(to_host(whole.data, 300), sorted);
}

TEST_F(Nested, EveryThreadMayLaunch) {
  const std::unique_ptr<int, decltype(&cudaFree)> total(device_zeros<int>(1), cudaFree);
  fan_out<<<5, 40>>>(total.get());
  EXPECT_EQ(to_host(total.get(), 1)[0], 5 * (40 * 41 / 2) * 3 * 2);
}

TEST_F(Nested, EachThreadHasItsOwnLastError) {
  launch_badly<<<1, 2>>>();
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(std::vector(statuses[0], statuses[0] + 3), std::vector(3, 0));
  EXPECT_EQ(std::vector(statuses[1], statuses[1] + 3),
            (std::vector<int>{cudaErrorInvalidConfiguration, cudaErrorInvalidConfiguration, 0}));
}

TEST_F(Nested, AChildsFaultNamesIt) {
  fan_out<<<1, 4>>>(nullptr);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "count", heddleGetLastErrorMessage());
}

}  // namespace

// Thrust's algorithms against the standard library's. Between them they use CUB's device-wide ones.
#include <gtest/gtest.h>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

namespace {

/// Nothing, less than a tile, and many tiles with a part left over.
constexpr size_t kSizes[] = {0, 77, 100'003};

std::vector<int> random_numbers(size_t count) {
  std::mt19937 random(count);
  std::vector<int> numbers(count);
  for (int& number : numbers) number = static_cast<int>(random()) >> 8;
  return numbers;
}

template <class T>
std::vector<T> on_host(const thrust::device_vector<T>& device) {
  std::vector<T> host(device.size());
  thrust::copy(device.begin(), device.end(), host.begin());
  return host;
}

struct LastDigitIsLess {
  __host__ __device__ bool operator()(unsigned a, unsigned b) const { return a % 10 < b % 10; }
};
struct IsOdd {
  __host__ __device__ bool operator()(int x) const { return x & 1; }
};
struct Square {
  __host__ __device__ long long operator()(long long x) const { return x * x; }
};

TEST(Thrust, RadixSort) {
  for (const size_t size : kSizes) {
    std::vector<int> numbers = random_numbers(size);
    thrust::device_vector<int> device(numbers);
    thrust::sort(device.begin(), device.end());
    std::ranges::sort(numbers);
    EXPECT_EQ(on_host(device), numbers);
  }
}

TEST(Thrust, MergeSortIsStable) {
  for (const size_t size : kSizes) {
    std::vector<int> numbers = random_numbers(size);
    thrust::device_vector<int> device(numbers);
    thrust::stable_sort(device.begin(), device.end(), LastDigitIsLess());
    std::ranges::stable_sort(numbers, LastDigitIsLess());
    EXPECT_EQ(on_host(device), numbers);
  }
}

TEST(Thrust, TransformAndScan) {
  for (const size_t size : kSizes) {
    std::vector<long long> sums(size);
    thrust::device_vector<long long> device(size);
    thrust::transform(thrust::counting_iterator(0), thrust::counting_iterator(int(size)), device.begin(), Square());
    thrust::inclusive_scan(device.begin(), device.end(), device.begin());
    for (size_t i = 0; i < size; ++i) sums[i] = i * (i + 1) * (2 * i + 1) / 6;
    EXPECT_EQ(on_host(device), sums);
  }
}

TEST(Thrust, Reduce) {
  for (const size_t size : kSizes) {
    const std::vector<int> numbers = random_numbers(size);
    const thrust::device_vector<int> device(numbers);
    EXPECT_EQ(thrust::transform_reduce(device.begin(), device.end(), Square(), 5LL, cuda::std::plus<>()),
              std::transform_reduce(numbers.begin(), numbers.end(), 5LL, std::plus<>(), Square()));
  }
}

TEST(Thrust, CopyIf) {
  for (const size_t size : kSizes) {
    std::vector<int> numbers = random_numbers(size);
    thrust::device_vector<int> device(numbers), odd(size);
    odd.erase(thrust::copy_if(device.begin(), device.end(), odd.begin(), IsOdd()), odd.end());
    std::erase_if(numbers, std::not_fn(IsOdd()));
    EXPECT_EQ(on_host(odd), numbers);
  }
}

}  // namespace

// Arrays for kernels to work on, and for the host to expect.
#pragma once

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

/// Managed memory that starts as 0, 1, 2, ...
class Counting {
 public:
  explicit Counting(int count) : count_(count) {
    cudaMallocManaged(&data_, count * sizeof(int));
    std::iota(data_, data_ + count, 0);
  }
  ~Counting() { cudaFree(data_); }

  int* data() const { return data_; }
  std::vector<int> result() const {
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    return {data_, data_ + count_};
  }

 private:
  int* data_ = nullptr;
  int count_;
};

template <class Function>
std::vector<int> tabulate(int count, Function element) {
  std::vector<int> values(count);
  for (int i = 0; i < count; ++i) values[i] = element(i);
  return values;
}

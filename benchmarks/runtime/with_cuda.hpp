// What the benchmarks of the Runtime API share.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "repeat.hpp"

namespace heddle::bench {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", heddleGetLastErrorMessage());
  std::exit(EXIT_FAILURE);
}

inline void finish() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

/// As time_each, and leaves the device idle.
template <class Turn>
void repeat(State& state, std::int64_t items, Turn turn) {
  time_each(state, items, turn);
  finish();
}

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t count) {
    check(cudaMalloc(&data_, count * sizeof(T)));
    check(cudaMemset(data_, 0, count * sizeof(T)));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { check(cudaFree(data_)); }

  operator T*() const { return data_; }

 private:
  T* data_ = nullptr;
};

struct Streams : std::vector<cudaStream_t> {
  explicit Streams(std::size_t count) : vector(count) {
    for (cudaStream_t& stream : *this) check(cudaStreamCreate(&stream));
  }
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;
  ~Streams() {
    for (cudaStream_t stream : *this) check(cudaStreamDestroy(stream));
  }
};

}  // namespace heddle::bench

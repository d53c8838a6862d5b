// Named cases, each of which prints what it saw on one line. The line is compared with one recorded on a GPU.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdio>
#include <vector>

/// Defines a case: `HEDDLE_CASE(name) { see(...); }`.
#define HEDDLE_CASE(name)                                                          \
  static void case_##name();                                                       \
  static const bool name##_is_listed = heddle::test::add_case(#name, case_##name); \
  static void case_##name()

namespace heddle::test {

bool add_case(const char* name, void (*run)());

inline void see(const char* text) { std::printf(" %s", text); }
inline void see(cudaError_t status) { see(cudaGetErrorName(status)); }
template <class Number>
void see(Number value) {
  std::printf(" %lld", static_cast<long long>(value));
}

/// Device memory that lasts until the process ends.
template <class T>
T* device_zeros(std::size_t count) {
  T* memory = nullptr;
  cudaMalloc(&memory, count * sizeof(T));
  cudaMemset(memory, 0, count * sizeof(T));
  return memory;
}

/// A failure becomes part of the case's line.
template <class T>
std::vector<T> to_host(const T* memory, std::size_t count) {
  std::vector<T> copy(count);
  const cudaError_t status = cudaMemcpy(copy.data(), memory, count * sizeof(T), cudaMemcpyDeviceToHost);
  if (status != cudaSuccess) see(status);
  return copy;
}

template <class T>
void see_all(const T* memory, std::size_t count) {
  for (const T value : to_host(memory, count)) see(value);
}

/// For results too long to print. The recordings fix this hash function.
template <class T>
void see_hash(const T* memory, std::size_t count) {
  unsigned long long hash = 1469598103934665603;
  for (const T value : to_host(memory, count)) hash = (hash ^ static_cast<unsigned long long>(value)) * 1099511628211;
  std::printf(" #%016llx", hash);
}

}  // namespace heddle::test

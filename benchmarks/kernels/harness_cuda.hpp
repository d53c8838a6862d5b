// The CUDA back end of harness.hpp.
#pragma once

#include <cuda_runtime.h>

// clang-format off
#ifdef HIDE_ARGUMENTS  // As if the program had read its sizes from a file.
#define LAUNCH(kernel, grid, block, ...) [&](auto... arguments) { kernel<<<grid, block>>>(arguments...); }(__VA_ARGS__)
#else
#define LAUNCH(kernel, grid, block, ...) kernel<<<grid, block>>>(__VA_ARGS__)
#endif
// clang-format on

namespace bench {

template <class T>
using Pointer = T*;

inline void check(cudaError_t status, const char* what) {
  if (status != cudaSuccess) fail(what, cudaGetErrorString(status));
}

inline void* allocate(size_t bytes) {
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, bytes));
  return memory;
}

inline void release(void* memory) { CHECK(cudaFree(memory)); }

inline void upload(void* to, const void* from, size_t bytes) {
  CHECK(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice));
}

inline void download(void* to, const void* from, size_t bytes) {
  CHECK(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost));
}

inline void synchronize() {
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
}

}  // namespace bench

// Cases that are a single kernel.
#pragma once

#include "support/cases.hpp"

/// Defines a case that launches the kernel which follows, on `count` zeroed results at `out`.
///
/// The kernel's other argument, `zero`, is 0. It keeps the compiler from working out the answer by itself.
#define HEDDLE_KERNEL_CASE(name, grid, block, count)                             \
  __global__ void name(long long* out, int zero);                                \
  HEDDLE_CASE(name) { heddle::test::run_kernel_case(name, grid, block, count); } \
  __global__ void name(long long* out, [[maybe_unused]] int zero)

namespace heddle::test {

inline constexpr unsigned kAllLanes = 0xffffffff;

inline void run_kernel_case(void (*kernel)(long long*, int), dim3 grid, dim3 block, std::size_t count) {
  constexpr std::size_t kDynamicSharedBytes = 4096, kMostPrinted = 40;
  auto* out = device_zeros<long long>(count);
  kernel<<<grid, block, kDynamicSharedBytes>>>(out, 0);
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) see(status);
  count <= kMostPrinted ? see_all(out, count) : see_hash(out, count);
}

/// The thread's number within its block.
__device__ inline int rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }

/// Stores each value, in order.
template <class... Values>
__device__ void put(long long* out, Values... values) {
  ((*out++ = static_cast<long long>(values)), ...);
}

}  // namespace heddle::test

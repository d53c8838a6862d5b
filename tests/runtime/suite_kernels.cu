// The kernels of backend_suite.cpp. The stand-in for NVIDIA's driver knows the first three by name.
extern "C" __global__ void increment(int* data) { ++data[blockIdx.x]; }

extern "C" __global__ void await_flag(const volatile int* flag) {
  while (*flag == 0) {
  }
}

extern "C" __global__ void crash() { *reinterpret_cast<volatile int*>(64) = 1; }

extern "C" __global__ void __launch_bounds__(128) bounded(int, float) {}

namespace blas {
template <class T>
__global__ void scale(T*) {}
template __global__ void scale(float*);
}  // namespace blas

__device__ int counter = 40;

const void* any_suite_kernel() { return reinterpret_cast<const void*>(increment); }

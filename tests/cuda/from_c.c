/* The headers and the library serve a file in C. */
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>

int round_trip_in_c(int value) {
  void* memory = NULL;
  int result = 0;
  struct cudaDeviceProp properties;
  enum cudaError status = cudaGetDeviceProperties(&properties, 0);
  cudaMalloc(&memory, sizeof value);
  cudaMemcpy(memory, &value, sizeof value, cudaMemcpyHostToDevice);
  cudaMemcpy(&result, memory, sizeof value, cudaMemcpyDeviceToHost);
  cudaFree(memory);
  return status == cudaSuccess ? result : -1;
}

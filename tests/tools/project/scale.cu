// Instantiates one of the same kernels as reduce.cu, which the linker must be free to merge.
#include "reduce.cuh"

__constant__ int factor;

static __global__ void scale(int* values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= factor; }

int scaled_sum(int* values, int size, int by) {
  cudaMemcpyToSymbol(factor, &by, sizeof by);
  scale<<<size / 100, 100>>>(values);
  return reduce<Add>(values, size);
}

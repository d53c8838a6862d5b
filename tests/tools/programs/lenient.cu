// What nvcc accepts and Clang, left to itself, refuses or warns about.
#include <assert.h>
#include <cuda.h>
#include <inttypes.h>
#include <stdio.h>

#include <algorithm>

// clang-format off
#define FORMAT "%"PRIu64
// clang-format on

struct Pair {
  float first, second;
};

#pragma GCC diagnostic ignored "-Wreturn-type"
__host__ __device__ int forgets_to_return(int* value) { *value += 1; }

// Meant for old GPUs, but the host's pass reads it too.
#if __CUDA_ARCH__ < 600
__device__ double atomicAdd(double*, double);
#endif

// The names that CUDA 12 gave back.
struct texture {
} surface;

__global__ void count(int* total, int size) {
  const auto shape = blockDim;
  register int step = shape.x;
  const Pair pair = {size, step};
#pragma unroll
  for (int i = 0; i < size; ++i) *total += pair.second;
  forgets_to_return(total);
}

int main(int argc, char**) {
  const int size = max(argc, min(4, umin(5, 6)));
  int values[size];
  const dim3 grid{argc, argc};
  int* total;
  cudaMalloc((void**)&total, sizeof(int));
  assert(int{cudaMemset(total, 0, sizeof(int))} == CUDA_SUCCESS);
  count<<<grid, 1>>>(total, size);
  cudaMemcpy(values, total, sizeof(int), cudaMemcpyDeviceToHost);
  forgets_to_return(values);
  assert(values[0] == 6);
  std::stable_sort(values, values + 1);

  char* name = "share";
  printf("%s %f " FORMAT "\n", name, 1.0f / RAND_MAX, uint64_t{1});
}

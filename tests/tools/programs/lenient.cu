// What nvcc accepts and Clang, left to itself, refuses or warns about.
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

// clang-format off
#define FORMAT "%"PRIu64
// clang-format on

struct Pair {
  float first, second;
};

#pragma GCC diagnostic ignored "-Wreturn-type"
__host__ __device__ int forgets_to_return(int* value) { *value += 1; }

__global__ void count(int* total, int size) {
  register int step = 1;
  const Pair pair = {size, step};
#pragma unroll
  for (int i = 0; i < size; ++i) *total += pair.second;
  forgets_to_return(total);
}

int main(int argc, char**) {
  const int size = max(argc, min(4, 5u));
  int values[size];
  const dim3 grid{argc, argc};
  int* total;
  cudaMalloc((void**)&total, sizeof(int));
  cudaMemset(total, 0, sizeof(int));
  count<<<grid, 1>>>(total, size);
  cudaMemcpy(values, total, sizeof(int), cudaMemcpyDeviceToHost);
  forgets_to_return(values);
  assert(values[0] == 6);

  char* name = "share";
  printf("%s %f " FORMAT "\n", name, 1.0f / RAND_MAX, uint64_t{1});
}

/* Valid C that is not C++. */
#include <cuda_runtime.h>
#include <stdlib.h>

int* count_on_device(int size) {
  int* new = malloc(size * sizeof *new);
  void* copy;
  for (int i = 0; i < size; ++i) new[i] = i;
  cudaMalloc(&copy, size * sizeof *new);
  cudaMemcpy(copy, new, size * sizeof *new, cudaMemcpyHostToDevice);
  free(new);
  return copy;
}

// More of what heddlecc has to mend: qualifiers that differ between declarations, and habits from C.
// clang-format off
#include <assert.h>

int doubled(int value);
__device__ int tripled(int value);
struct Counter { int next(); int count; };

__host__ __device__ int doubled(int value) { return 2 * value; }
__host__ __device__ int tripled(int value) { return 3 * value; }
__device__ int Counter::next() { return ++count; }

__global__ void count(void* memory) {
  __device__ __shared__ Counter counter;
  asm("add.s32 %0, %1, %2;" : "=r"(counter.count) : "r"(doubled(tripled(1)) - 1) "r"(1));
  memory += 2 * sizeof(int);
  if (memory > 0) *(int*)(memory - sizeof(int)) = counter.next();
}

main() {
  void* memory;
  cudaMallocManaged(&memory, 2 * sizeof(int));
  count<<<{1, 1}, {1}>>>(memory);
  cudaDeviceSynchronize();
  assert(*(int*)(memory + 4) == doubled(tripled(1)) + 1);
}

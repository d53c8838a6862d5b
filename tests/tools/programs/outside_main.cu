// Kernels run from the constructors and destructors of static objects.
#include <cassert>

__device__ int calls;

__global__ void count_call() { ++calls; }

int call_and_count() {
  count_call<<<1, 1>>>();
  assert(cudaGetLastError() == cudaSuccess);
  int count = 0;
  cudaMemcpyFromSymbol(&count, calls, sizeof count);
  return count;
}

struct Early {
  Early() { assert(call_and_count() == 1); }
  ~Early() { assert(call_and_count() == 3); }
} early;

int main() { assert(call_and_count() == 2); }

#include <cuda_runtime.h>

#include <cstdio>

extern "C" int* count_on_device(int size);
int sum(const int* values, int size);
int largest(const int* values, int size);
int scaled_sum(int* values, int size, int by);

int main() {
  int* values = count_on_device(1000);
  std::printf("sum %d, largest %d, ", sum(values, 1000), largest(values, 1000));
  std::printf("scaled sum %d\n", scaled_sum(values, 1000, 3));
  return cudaGetLastError();
}

// Code that compiles, ends or gives its result only because it is optimised, unless -G takes care.
#include <cstdio>

__device__ int defined_nowhere(int);

__device__ int choose(bool is_plain, int value) {
  if (is_plain) return value;
  __shared__ int huge[20000];
  huge[value] = defined_nowhere(value);
  asm volatile("no.such.instruction;");
  return huge[0];
}

__global__ void dead_code(int value) { printf("%d\n", choose(true, value)); }

__device__ float2 scale(const float2& a, float factor) { return {a.x * factor, a.y * factor}; }

__global__ void fused(float a, float b) {
  const float product = a * a;
  const float2 scaled = scale({a, b}, b);
  printf("%a %a\n", product - 1.002001f, scaled.y - 1.006009f);
}

__device__ int lock, total;

__device__ void acquire(int& seen, int unlocked) {
  do {
    seen = atomicCAS(&lock, unlocked, 1);
  } while (seen != unlocked);
}

__global__ void locked() {
  int seen;
  acquire(seen, 0);
  *static_cast<volatile int*>(&total) += 1;
  atomicExch(&lock, 0);
}

__device__ void leave_if(bool condition) {
  if (condition) asm volatile("exit;");
}

__global__ void ordered() {
  asm volatile(".reg .b32 kept;");
  asm volatile("mov.b32 kept, %0;" ::"r"(total + threadIdx.x));
  leave_if(threadIdx.x > 1);
  int copy;
  asm volatile("mov.b32 %0, kept;" : "=r"(copy));
  printf("first %d\n", copy);
  printf("second %d\n", __shfl_xor_sync(3, copy, 1));
}

int main() {
  dead_code<<<1, 1>>>(5);
  fused<<<1, 1>>>(1.001f, 1.003f);
  locked<<<2, 64>>>();
  ordered<<<1, 4>>>();
  return cudaDeviceSynchronize();
}

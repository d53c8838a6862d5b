// Calls, arguments, the device's C library and inline PTX.
#include "kernel_case.hpp"

using namespace heddle::test;

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

HEDDLE_KERNEL_CASE(recursion, 1, 12, 12) { out[rank()] = fibonacci(rank() + zero); }

struct Shape {
  __device__ virtual int area(int side) const = 0;
};
struct Square : Shape {
  __device__ int area(int side) const override { return side * side; }
};
struct Strip : Shape {
  __device__ int area(int side) const override { return 2 * side; }
};

HEDDLE_KERNEL_CASE(virtual_calls, 1, 12, 12) {
  Square square;
  Strip strip;
  const Shape* shapes[] = {&square, &strip};
  out[rank()] = shapes[(rank() + zero) & 1]->area(rank());
}

HEDDLE_KERNEL_CASE(device_heap, 1, 8, 8) {
  const int t = rank();
  auto* numbers = static_cast<int*>(malloc(sizeof(int) * (t + 1)));
  for (int i = 0; i <= t; ++i) numbers[i] = i;
  const volatile int* stored = numbers;
  int sum = 0;
  for (int i = 0; i <= t; ++i) sum += stored[i];
  free(numbers);
  out[t] = sum;
}

HEDDLE_KERNEL_CASE(inline_ptx, 1, 32, 32) {
  unsigned lane, below, field;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
  asm("bfe.u32 %0, %1, 2, 5;" : "=r"(field) : "r"(below));
  out[rank()] = lane * 10000 + __popc(below) * 100 + field;
}

struct Mixed {
  char letter;
  double real;
  short shorts[3];
  float4 vector;
};

__global__ void add_arguments(char letter, Mixed mixed, bool flag, long long* out, short last) {
  mixed.shorts[threadIdx.x] += 100;
  out[threadIdx.x] = letter + mixed.letter + mixed.real + mixed.shorts[0] + mixed.shorts[1] + mixed.shorts[2] +
                     mixed.vector.w + flag + last;
}

HEDDLE_CASE(arguments_by_value) {
  auto* out = device_zeros<long long>(3);
  add_arguments<<<1, 3>>>(1, Mixed{2, 4, {8, 16, 32}, make_float4(0, 0, 0, 64)}, true, out, -1000);
  see_all(out, 3);
}

__global__ void print_mixture() {
  printf(" %d %5.2f %s %llx %c%%", static_cast<int>(threadIdx.x) - 3, 1.5f, "text", 1ull << 40, 'z');
}

HEDDLE_CASE(device_printf) {
  print_mixture<<<1, 1>>>();
  see(cudaDeviceSynchronize());
}

// What debugging_test.cpp stops in. It finds the lines by their comments.
#include <cassert>
#include <cstdio>
#include <cstring>

struct Range {
  float low, high;
  int spare[4];
};

__device__ int launches = 7;
__constant__ float weights[2];
__managed__ int managed_total = 11;
__shared__ int last_thread;

__device__ float clamp_to(float value, Range range) {
  const float raised = fmaxf(value, range.low);  // clamp
  return fminf(raised, range.high);              // clamped
}

__global__ void reverse(float* data, int count, Range range) {
  __shared__ float tile[64];
  extern __shared__ float2 pairs[];
  const int index = blockIdx.x * blockDim.x + threadIdx.x;  // first
  tile[threadIdx.x] = data[index] * weights[1];             // second
  pairs[threadIdx.x] = make_float2(index, -index);
  if (threadIdx.x == 63) last_thread = index;
  __syncthreads();                            // barrier
  float mirrored = tile[63 - threadIdx.x];    // after barrier
  float bounded = clamp_to(mirrored, range);  // call
  if (index < count) data[index] = bounded;   // store
  if (index == 0) managed_total += launches + last_thread;
}

__device__ int factorial(int n) {
  if (n <= 1) return 1;  // recursion
  return n * factorial(n - 1);
}

template <class T>
__global__ void recurse(T* result, int n) {
  const auto twice = [=](T value) {
    return value * n;  // lambda
  };
  *result = twice(factorial(n));
}

__global__ void crash(float* data, float* missing) {
  float* target = threadIdx.x == 9 ? missing : data;
  target[threadIdx.x] = 1;  // crash
}

__global__ void fail(int wrong) {
  assert(threadIdx.x != wrong);  // assertion
}

int main(int argc, char** argv) {
  float* data;
  cudaMallocManaged(&data, 128 * sizeof(float));
  for (int index = 0; index < 128; ++index) data[index] = index;
  const float host_weights[] = {0.5f, 2};
  cudaMemcpyToSymbol(weights, host_weights, sizeof host_weights);

  if (argc == 1) {
    reverse<<<2, 64, 64 * sizeof(float2)>>>(data, 128, {10, 200, {}});
    recurse<<<1, 1>>>(data + 1, 4);
  } else if (std::strcmp(argv[1], "crash") == 0) {
    crash<<<1, 32>>>(data, nullptr);
  } else {
    fail<<<1, 32>>>(3);
  }
  const cudaError_t status = cudaDeviceSynchronize();
  std::printf("%s\n", cudaGetErrorName(status));
  if (status == cudaSuccess) std::printf("%g %g %g %d\n", data[0], data[1], data[69], managed_total);
}

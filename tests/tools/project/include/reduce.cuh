#pragma once

struct Add {
  __device__ int operator()(int a, int b) const { return a + b; }
};

struct Larger {
  __device__ int operator()(int a, int b) const { return max(a, b); }
};

template <int kThreads, class Combine>
__global__ void reduce_kernel(const int* values, int size, int* result) {
  __shared__ int partial[kThreads];
  int mine = 0;
  for (int i = threadIdx.x; i < size; i += kThreads) mine = Combine()(mine, values[i]);
  partial[threadIdx.x] = mine;
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] = Combine()(partial[threadIdx.x], partial[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) *result = partial[0];
}

template <class Combine>
int reduce(const int* values, int size) {
  int result = -1, *on_device;
  cudaMalloc(&on_device, sizeof result);
  reduce_kernel<128, Combine><<<1, 128>>>(values, size, on_device);
  cudaMemcpy(&result, on_device, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(on_device);
  return result;
}

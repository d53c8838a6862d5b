// What nvcc accepts and Clang refuses whatever its flags, so that heddlecc has to mend it.
// clang-format off
#include <assert.h>

template <class T>
struct Box {
  __host__ __device__ Box(T value);
  __host__ __device__ const T* get() const;
  __device__ T doubled() const;
  T value;
};

template <class T> Box<T>::Box(T value) : value(value) {}
template <class T> const T* Box<T>::get() const { return &value; }
template <class T> T Box<T>::doubled() const { return 2 * value; }

__host__ __device__ int plus_one(int value);
int plus_one(int value) { return value + 1; }

int four() { return 4; }
__host__ __device__ int not_for_kernels() { return four(); }

struct Count {
  int value = 0;
};

template <class T>
__global__ void add(T* total, Box<T> box) {
  __shared__ Count counts[2][16];
  __shared__ dim3 shape;
  const auto count = [=] { return counts[1][2].value; };
  counts[1][2].value = plus_one(*box.get());
  shape.y = box.doubled();
  __syncthreads();
#pragma unroll
  if (threadIdx.x == 0) *total += count() + shape.y;
}

int main(int argc, char**) {
  int host[argc + 1] = {0};
  int* total;
  cudaMalloc(&total, sizeof(int));
  cudaMemcpy(total, host + 1, sizeof(int), cudaMemcpyHostToDevice);
  add << <1, 1 << 2 >> > (total, Box<int>(1));
  add<int> <<<1, 8 >> 1>> >(total, Box<int>(10));
  add << < dim3{1, 1},
           32 >> > (total, Box<int>(100));
  cudaMemcpy(host, total, sizeof(int), cudaMemcpyDeviceToHost);
  assert(host[0] == not_for_kernels() + 31 + 301);
}

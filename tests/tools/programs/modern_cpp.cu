// Templates, lambdas and the standard library, on both sides of a launch.
#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <complex>
#include <iostream>
#include <limits>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

template <class Function, class... Arguments>
__global__ void for_each_index(int size, Function function, Arguments... arguments) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) function(i, arguments...);
}

namespace {

/// A bitonic sort of one block's worth of values.
template <class T>
__global__ void __launch_bounds__(256) sort_block(T* values) {
  extern __shared__ unsigned char storage[];
  T* tile = reinterpret_cast<T*>(storage);
  const unsigned self = threadIdx.x;
  tile[self] = values[self];
  for (unsigned run = 2; run <= blockDim.x; run *= 2) {
    for (unsigned distance = run / 2; distance > 0; distance /= 2) {
      __syncthreads();
      const unsigned other = self ^ distance;
      if (other > self && (tile[self] > tile[other]) == ((self & run) == 0)) {
        const T mine = tile[self];
        tile[self] = tile[other];
        tile[other] = mine;
      }
    }
  }
  __syncthreads();
  values[self] = tile[self];
}

template <class T>
void transform_and_sort() {
  constexpr int kSize = 256;
  std::vector<T> want(kSize), got(kSize);
  std::iota(want.begin(), want.end(), T(0));
  std::shuffle(want.begin(), want.end(), std::mt19937(1));

  T* raw = nullptr;
  cudaMalloc(&raw, kSize * sizeof(T));
  const std::unique_ptr<T, decltype(&cudaFree)> owner(raw, cudaFree);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaMemcpyAsync(raw, want.data(), kSize * sizeof(T), cudaMemcpyHostToDevice, stream);

  const std::array<T, 3> offsets = {1, 20, 300};
  const auto transform = [offsets] __host__ __device__(int i, T* values) {
    const T root = T(std::floor(std::sqrt(double(values[i]))));
    values[i] = std::min<T>(root + offsets[i % 3], std::numeric_limits<T>::max());
  };
  for_each_index<<<3, 33, 0, stream>>>(kSize, transform, raw);
  sort_block<<<1, kSize, kSize * sizeof(T), stream>>>(raw);
  cudaMemcpyAsync(got.data(), raw, kSize * sizeof(T), cudaMemcpyDeviceToHost, stream);
  assert(cudaStreamSynchronize(stream) == cudaSuccess);
  cudaStreamDestroy(stream);

  for (int i = 0; i < kSize; ++i) transform(i, want.data());
  std::sort(want.begin(), want.end());
  assert(got == want);
}

}  // namespace

int main() {
  transform_and_sort<short>();
  transform_and_sort<float>();
  transform_and_sort<double>();
}

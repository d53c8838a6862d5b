// Correct programs that come close to each mistake. The checker must say nothing.
#include <cooperative_groups.h>
#include <cublas_v2.h>
#include <curand.h>

#include <thread>

#include "check/arrays.hpp"

using namespace heddle::test;

__global__ void count_from_one(int* values, int n) {
  int* const shifted = values - 1;
  for (int i = threadIdx.x + 1; i <= n; i += blockDim.x) shifted[i] = i;
}
HEDDLE_CASE(pointer_outside_its_array) { count_from_one<<<1, 32>>>(FreshArray<int>(100), 100); }

__global__ void write_pattern(unsigned* words) { words[threadIdx.x] = 0xcdcdcdcd; }
__global__ void increment(unsigned* words) { ++words[threadIdx.x]; }
HEDDLE_CASE(data_that_looks_fresh) {
  const FreshArray<unsigned> by_kernel(32), by_fill(32);
  write_pattern<<<1, 32>>>(by_kernel);
  cudaMemset(by_fill, 0xcd, 128);
  increment<<<1, 32>>>(by_kernel);
  increment<<<1, 32>>>(by_fill);
}

struct Padded {
  char tag;
  double value;
};
__global__ void make_padded(Padded* out) { out[threadIdx.x].tag = 1, out[threadIdx.x].value = 2; }
__global__ void copy_padded(const Padded* in, Padded* out) {
  const Padded own = in[threadIdx.x];
  out[threadIdx.x] = own;
}
HEDDLE_CASE(padding_is_copied) {
  const FreshArray<Padded> first(32), second(32);
  make_padded<<<1, 32>>>(first);
  copy_padded<<<1, 32>>>(first, second);
}

__global__ void raise_flag(int* out) {
  __shared__ int found;
  if (threadIdx.x == 0) found = 0;
  __syncthreads();
  if (threadIdx.x % 3 == 0) found = 1;
  __syncthreads();
  out[threadIdx.x] = found;
}
HEDDLE_CASE(all_write_one_value) { raise_flag<<<4, 128>>>(FreshArray<int>(512)); }

__global__ void sum_with_warp_syncs(int* out) {
  __shared__ int partial[128];
  int sum = partial[threadIdx.x] = threadIdx.x;
  for (int step = 16; step > 0; step /= 2) {
    __syncwarp();
    sum += partial[threadIdx.x ^ step];
    __syncwarp();
    partial[threadIdx.x] = sum;
  }
  out[threadIdx.x] = sum;
}
HEDDLE_CASE(warp_syncs_order_a_warp) { sum_with_warp_syncs<<<3, 128>>>(FreshArray<int>(128)); }

__global__ void leave_early(int* out, int n) {
  __shared__ int tile[64];
  if (threadIdx.x >= n) return;
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tile[n - 1 - threadIdx.x] + __popc(__ballot_sync(0xffffffff, 1));
}
HEDDLE_CASE(threads_that_have_ended_are_not_missed) { leave_early<<<1, 64>>>(FreshArray<int>(64), 40); }

__global__ void sum_in_tiles(int* out) {
  namespace groups = cooperative_groups;
  const auto tile = groups::tiled_partition<8>(groups::this_thread_block());
  int sum = 1;
  if (tile.meta_group_rank() % 2 == 0) {
    for (int step = 4; step > 0; step /= 2) sum += tile.shfl_down(sum, step);
  }
  out[threadIdx.x] = sum;
}
HEDDLE_CASE(masks_name_part_of_a_warp) { sum_in_tiles<<<1, 64>>>(FreshArray<int>(64)); }

struct Shape {
  __device__ virtual int corners(const int* scale) const { return *scale; }
};
struct Square : Shape {
  __device__ __noinline__ int corners(const int* scale) const override { return 4 * *scale; }
};
struct Scales {
  int values[4];
};
__device__ int device_scale = 2;
__device__ __noinline__ int ask(const Shape& shape, const int* scale) { return shape.corners(scale); }
__global__ void pass_every_kind_of_pointer(int* out, Scales scales) {
  __shared__ int shared_scale;
  shared_scale = 1;
  __syncthreads();
  const int local_scale = threadIdx.x;
  out[threadIdx.x] = ask(Square(), &shared_scale) + ask(Square(), &local_scale) + ask(Shape(), &device_scale) +
                     ask(Shape(), &scales.values[threadIdx.x % 4]) + "text"[threadIdx.x % 4];
}
HEDDLE_CASE(pointers_to_variables) { pass_every_kind_of_pointer<<<2, 32>>>(FreshArray<int>(32), {{1, 2, 3, 4}}); }

__managed__ unsigned managed_words[32];
HEDDLE_CASE(host_memory_that_kernels_may_use) {
  std::vector<unsigned> registered(32);
  cudaHostRegister(registered.data(), 128, cudaHostRegisterMapped);
  increment<<<1, 32>>>(registered.data());
  increment<<<1, 32>>>(managed_words);
  cudaDeviceSynchronize();
  cudaHostUnregister(registered.data());
  see(managed_words[0]);
}

__global__ void fetch(cudaTextureObject_t texture, float* out) {
  out[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x * 2);
}
HEDDLE_CASE(textures) {
  const ZeroArray<float> texels(32);
  cudaResourceDesc resource{.resType = cudaResourceTypeLinear};
  resource.res.linear = {texels, cudaCreateChannelDesc<float>(), 128};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  fetch<<<1, 32>>>(texture, FreshArray<float>(32));
  cudaDestroyTextureObject(texture);
}

/// Starts a copy to the host on a stream of its own, and reads it after `wait`.
template <class Wait>
void read_after(Wait wait) {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  const ZeroArray<int> result(32);
  const PinnedInts copy(32);
  cudaMemcpyAsync(copy, result, 128, cudaMemcpyDeviceToHost, stream);
  wait(stream);
  see(copy[0]);
  cudaStreamDestroy(stream);
}

HEDDLE_CASE(every_way_to_wait) {
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  read_after([](cudaStream_t stream) { cudaStreamSynchronize(stream); });
  read_after([](cudaStream_t) { cudaDeviceSynchronize(); });
  read_after([](cudaStream_t) { to_host<int>(ZeroArray<int>(1), 1); });
  read_after([](cudaStream_t stream) { std::thread(cudaStreamSynchronize, stream).join(); });
  read_after([](cudaStream_t stream) {
    while (cudaStreamQuery(stream) == cudaErrorNotReady) continue;
  });
  read_after([&](cudaStream_t stream) {
    cudaEventRecord(event, stream);
    while (cudaEventQuery(event) == cudaErrorNotReady) continue;
  });
  read_after([&](cudaStream_t stream) {
    cudaEventRecord(event, stream);
    cudaStreamWaitEvent(cudaStreamPerThread, event);
    cudaStreamSynchronize(cudaStreamPerThread);
  });
}

HEDDLE_CASE(callback_reads_a_copy) {
  const ZeroArray<int> result(32);
  const PinnedInts copy(32);
  cudaMemcpyAsync(copy, result, 128, cudaMemcpyDeviceToHost);
  cudaLaunchHostFunc(nullptr, [](void* values) { see(*static_cast<int*>(values)); }, copy);
  cudaDeviceSynchronize();
}

HEDDLE_CASE(pool_frees_memory) {
  void* memory = nullptr;
  cudaMallocAsync(&memory, 100, nullptr);
  cudaFreeAsync(memory, nullptr);
}

HEDDLE_CASE(reset_frees_memory) {
  void* memory = nullptr;
  cudaMalloc(&memory, 100);
  cudaDeviceReset();
}

HEDDLE_CASE(static_objects_free_memory) {
  static const ZeroArray<unsigned> words(32);
  increment<<<1, 32>>>(words);
}

__global__ void add_one(float* values) { ++values[threadIdx.x]; }
HEDDLE_CASE(libraries_write_device_memory) {
  const FreshArray<float> random(64), product(64);
  curandGenerator_t generator = nullptr;
  curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
  curandGenerateUniform(generator, random, 64);
  cublasHandle_t blas = nullptr;
  cublasCreate(&blas);
  float one = 1, zero = 0, length = 0;
  cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, random, 8, random, 8, &zero, product, 8);
  cublasSnrm2(blas, 64, product, 1, &length);
  add_one<<<1, 64>>>(product);
  cublasDestroy(blas);
  curandDestroyGenerator(generator);
}

HEDDLE_CASE(graph_of_copies_and_kernels) {
  const FreshArray<unsigned> words(32);
  const PinnedInts copy(32);
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  void* scratch = nullptr;
  cudaMallocAsync(&scratch, 128, cudaStreamPerThread);
  cudaFreeAsync(scratch, cudaStreamPerThread);
  cudaMemsetAsync(words, 0, 128, cudaStreamPerThread);
  increment<<<1, 32, 0, cudaStreamPerThread>>>(words);
  cudaMemcpyAsync(copy, words, 128, cudaMemcpyDeviceToHost, cudaStreamPerThread);
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  cudaGraphExec_t ready = nullptr;
  cudaGraphInstantiate(&ready, graph);
  cudaGraphLaunch(ready, cudaStreamPerThread);
  cudaStreamSynchronize(cudaStreamPerThread);
  see(copy[0]);
}

#include <cublas_v2.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <numeric>
#include <vector>

#include "jobs.hpp"
#include "refusals.hpp"

namespace heddle::soak {
namespace {

/// Owns what `create(&handle)` makes. The host's heap may fail that call, which must then leave no trace.
template <class T, class Create, class Destroy>
auto own(Create create, Destroy destroy) {
  T* handle = nullptr;
  call([&] {
    const HeapMayFail scope;
    return create(&handle);
  }());
  return std::unique_ptr<T, Destroy>(handle, destroy);
}

auto device_array(std::size_t count) {
  return own<int>([&](int** data) { return cudaMalloc(data, count * sizeof(int)); }, cudaFree);
}

/// It ends its work before it goes, so declare it after the memory that the work uses.
auto new_stream() {
  return own<CUstream_st>([](cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking); },
                          [](cudaStream_t stream) {
                            cudaStreamSynchronize(stream);
                            cudaStreamDestroy(stream);
                          });
}

template <class... Parameters>
void launch(void (*kernel)(Parameters...), int blocks, int threads, cudaStream_t stream,
            std::type_identity_t<Parameters>... arguments) {
  void* addresses[] = {&arguments...};
  call(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), blocks, threads, addresses, 0, stream));
}

std::vector<int> fetch(const int* data, std::size_t count, cudaStream_t stream) {
  call(cudaStreamSynchronize(stream));
  std::vector<int> values(count);
  call(cudaMemcpy(values.data(), data, count * sizeof(int), cudaMemcpyDeviceToHost));
  return values;
}

int blocks_for(int count, int threads) { return (count + threads - 1) / threads; }

__global__ void add_index(int* data, int count, int amount) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) data[i] += i + amount;
}

void copy_across_streams(Dice& dice) {
  const int count = dice.size(19), amount = dice.below(1000), threads = dice.size(10);
  const std::size_t bytes = count * sizeof(int);
  const auto host = own<int>([&](int** data) { return cudaMallocHost(data, bytes); }, cudaFreeHost);
  const auto managed = own<int>([&](int** data) { return cudaMallocManaged(data, bytes); }, cudaFree);
  const auto data = device_array(count);
  const auto event = own<CUevent_st>([](cudaEvent_t* made) { return cudaEventCreate(made); }, cudaEventDestroy);
  const auto first = new_stream(), second = new_stream();
  std::iota(host.get(), host.get() + count, 0);
  call(cudaMemcpyAsync(data.get(), host.get(), bytes, cudaMemcpyHostToDevice, first.get()));
  launch(add_index, blocks_for(count, threads), threads, first.get(), data.get(), count, amount);
  call(cudaEventRecord(event.get(), first.get()));
  call(cudaStreamWaitEvent(second.get(), event.get()));
  call(cudaMemcpyAsync(managed.get(), data.get(), bytes, cudaMemcpyDefault, second.get()));
  call(cudaStreamSynchronize(second.get()));
  int right = 0;
  while (right < count && managed.get()[right] == 2 * right + amount) ++right;
  expect(right == count, "a copy is wrong");
}

__global__ void sum_indices(int count, int* total) {
  __shared__ int sums[32];
  int sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) sum += i;
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x < blockDim.x / 32) atomicAdd(total, sums[threadIdx.x]);
}

void reduce(Dice& dice) {
  const int count = dice.size(15);
  const auto total = device_array(1);
  const cudaStream_t stream = dice.below(2) ? cudaStreamLegacy : cudaStreamPerThread;
  call(cudaMemsetAsync(total.get(), 0, sizeof(int), stream));
  launch(sum_indices, dice.size(6), 32 * dice.size(5), stream, count, total.get());
  expect(fetch(total.get(), 1, stream)[0] == count * (count - 1) / 2, "a sum is wrong");
}

void replay_graph(Dice& dice) {
  const int count = dice.size(12), steps = dice.size(4), replays = dice.size(4);
  const auto data = device_array(count);
  const auto stream = new_stream();
  call(cudaMemsetAsync(data.get(), 0, count * sizeof(int), stream.get()));
  call(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal));
  for (int step = 0; step < steps; ++step)
    launch(add_index, blocks_for(count, 64), 64, stream.get(), data.get(), count, 1);
  const auto graph =
      own<CUgraph_st>([&](cudaGraph_t* made) { return cudaStreamEndCapture(stream.get(), made); }, cudaGraphDestroy);
  const auto runnable = own<CUgraphExec_st>(
      [&](cudaGraphExec_t* made) { return cudaGraphInstantiate(made, graph.get(), 0); }, cudaGraphExecDestroy);
  for (int replay = 0; replay < replays; ++replay) call(cudaGraphLaunch(runnable.get(), stream.get()));
  expect(fetch(data.get(), count, stream.get()).back() == count * steps * replays, "a graph's result is wrong");
}

void allocate_in_order(Dice& dice) {
  const int rounds = dice.size(5);
  std::atomic<int> calls = 0;
  const auto seen = device_array(rounds);
  const auto stream = new_stream();
  for (int round = 0; round < rounds; ++round) {
    const std::size_t bytes = dice.size(18) * sizeof(int);
    const auto data = own<int>([&](int** made) { return cudaMallocAsync(made, bytes, stream.get()); },
                               [&](int* made) { cudaFreeAsync(made, stream.get()); });
    call(cudaMemsetAsync(data.get(), round, bytes, stream.get()));
    call(cudaMemcpyAsync(seen.get() + round, data.get(), sizeof(int), cudaMemcpyDeviceToDevice, stream.get()));
    call(cudaLaunchHostFunc(stream.get(), [](void* count) { ++*static_cast<std::atomic<int>*>(count); }, &calls));
  }
  const std::vector<int> values = fetch(seen.get(), rounds, stream.get());
  for (int round = 0; round < rounds; ++round) expect(values[round] == round * 0x01010101, "a fill is wrong");
  expect(calls == rounds, "a host function did not run once");
}

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

/// Gives -1 where the device's heap is exhausted.
__global__ void recurse_through_heap(int* results) {
  auto* const kept = static_cast<volatile int*>(malloc(sizeof(int) * (1 + threadIdx.x)));
  if (kept) kept[threadIdx.x] = fibonacci(10);
  __syncthreads();
  results[blockIdx.x * blockDim.x + threadIdx.x] = kept ? kept[threadIdx.x] : -1;
  free(const_cast<int*>(kept));
}

void use_heap_and_stack(Dice& dice) {
  const int blocks = dice.size(3), threads = dice.size(7);
  const auto results = device_array(static_cast<std::size_t>(blocks) * threads);
  const auto stream = new_stream();
  launch(recurse_through_heap, blocks, threads, stream.get(), results.get());
  for (const int result : fetch(results.get(), static_cast<std::size_t>(blocks) * threads, stream.get())) {
    if (result == -1) throw CallFailed(cudaErrorMemoryAllocation, "a kernel's malloc failed");
    expect(result == 55, "a recursive result is wrong");
  }
}

/// Each block waits for the next, so all but the last are suspended.
__global__ void count_down(int* arrived) {
  if (threadIdx.x != 0) return;
  while (atomicAdd(arrived, 0) != gridDim.x - 1 - blockIdx.x) {
  }
  atomicAdd(arrived, 1);
}

void poll(Dice& dice) {
  const int blocks = dice.size(3);
  const auto arrived = device_array(1);
  const auto stream = new_stream();
  call(cudaMemsetAsync(arrived.get(), 0, sizeof(int), stream.get()));
  launch(count_down, blocks, 32, stream.get(), arrived.get());
  expect(fetch(arrived.get(), 1, stream.get())[0] == blocks, "a polling block was lost");
}

__global__ void sample(cudaTextureObject_t texture, int* row) {
  row[threadIdx.x] = tex2D<int>(texture, threadIdx.x, 1);
}

void read_texture(Dice& dice) {
  const std::size_t width = dice.size(10);
  std::vector<int> pixels(2 * width);
  std::iota(pixels.begin(), pixels.end(), dice.below(1000));
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  const auto array =
      own<cudaArray>([&](cudaArray_t* made) { return cudaMallocArray(made, &format, width, 2); }, cudaFreeArray);
  const std::size_t pitch = width * sizeof(int);
  call(cudaMemcpy2DToArray(array.get(), 0, 0, pixels.data(), pitch, pitch, 2, cudaMemcpyHostToDevice));
  cudaResourceDesc resource{};
  resource.res.array.array = array.get();
  const cudaTextureDesc sampling{};
  cudaTextureObject_t handle = 0;
  const auto texture = own<cudaTextureObject_t>(
      [&](cudaTextureObject_t** made) {
        return cudaCreateTextureObject(*made = &handle, &resource, &sampling, nullptr);
      },
      [](const cudaTextureObject_t* made) { cudaDestroyTextureObject(*made); });
  const auto row = device_array(width);
  const auto stream = new_stream();
  launch(sample, 1, static_cast<int>(width), stream.get(), handle, row.get());
  expect(std::ranges::equal(fetch(row.get(), width, stream.get()), std::span(pixels).last(width)), "a texel is wrong");
}

void multiply_with_cublas(Dice& dice) {
  const auto check = [](cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    const cudaError_t fault = cudaStreamSynchronize(cudaStreamPerThread);
    if (fault != cudaSuccess) return call(fault);
    call(status == CUBLAS_STATUS_ALLOC_FAILED ? cudaErrorMemoryAllocation : cudaErrorUnknown);
  };
  const int n = dice.size(7);
  const std::size_t count = static_cast<std::size_t>(n) * n;
  const std::vector<float> twos(count, 2);
  const auto a = device_array(count), c = device_array(count);
  const auto stream = new_stream();
  cublasHandle_t made = nullptr;
  check(cublasCreate(&made));
  const std::unique_ptr<cublasContext, decltype(&cublasDestroy)> handle(made, cublasDestroy);
  call(cudaMemcpyAsync(a.get(), twos.data(), count * sizeof(float), cudaMemcpyHostToDevice, stream.get()));
  check(cublasSetStream(made, stream.get()));
  const float one = 1, zero = 0, *const operand = reinterpret_cast<float*>(a.get());
  check(cublasSgemm(made, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, operand, n, operand, n, &zero,
                    reinterpret_cast<float*>(c.get()), n));
  expect(fetch(c.get(), count, stream.get()) == std::vector(count, std::bit_cast<int>(4.0F * static_cast<float>(n))),
         "a product is wrong");
}

__device__ int descend(volatile int* above) {
  volatile int here = *above + 1;
  return here == 0 ? 0 : descend(&here) + here;
}

enum class Mistake : std::uint8_t { WriteAfar, Trap, Recurse, FreeTwice };

/// The other blocks have work to do, and the last ones wait for the one that fails.
__global__ void go_wrong(Mistake mistake, unsigned culprit, int* data) {
  if (blockIdx.x > culprit && threadIdx.x == 0)
    while (atomicAdd(data, 0) == 0) {
    }
  if (blockIdx.x != culprit || threadIdx.x != blockDim.x - 1) return;
  if (mistake == Mistake::WriteAfar) data[std::size_t{1} << 41] = 1;
  if (mistake == Mistake::Trap) __trap();
  if (mistake == Mistake::Recurse) data[1] = descend(data);
  if (mistake == Mistake::FreeTwice) free(data);
}

}  // namespace

std::span<const Job> cuda_jobs() {
  static constexpr Job kJobs[] = {{"copy across streams", copy_across_streams},
                                  {"reduce", reduce},
                                  {"replay a graph", replay_graph},
                                  {"allocate in order", allocate_in_order},
                                  {"use heap and stack", use_heap_and_stack},
                                  {"poll", poll},
                                  {"read a texture", read_texture},
                                  {"multiply with cuBLAS", multiply_with_cublas}};
  return kJobs;
}

void cause_fault(Dice& dice) {
  static constexpr std::pair<Mistake, cudaError_t> kFaults[] = {{Mistake::WriteAfar, cudaErrorIllegalAddress},
                                                                {Mistake::Trap, cudaErrorLaunchFailure},
                                                                {Mistake::Recurse, cudaErrorHardwareStackError},
                                                                {Mistake::FreeTwice, cudaErrorIllegalAddress}};
  const auto [mistake, code] = dice.one_of(kFaults);
  const int blocks = dice.size(4);
  const auto data = device_array(2);
  const auto stream = new_stream();
  call(cudaMemsetAsync(data.get(), 0, 2 * sizeof(int), stream.get()));
  launch(go_wrong, blocks, dice.size(7), stream.get(), mistake, dice.below(blocks), data.get());
  expect(cudaStreamSynchronize(stream.get()) == code, std::string("the wrong fault: ") + heddleGetLastErrorMessage());
  expect(cudaDeviceSynchronize() == code, "a fault did not last");
  throw CallFailed(code, heddleGetLastErrorMessage());
}

}  // namespace heddle::soak

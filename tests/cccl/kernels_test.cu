// CUB's block-wide and warp-wide parts, and libcu++, in kernels of our own.
#include <cooperative_groups/reduce.h>
#include <gtest/gtest.h>
#include <thrust/system/cuda/detail/core/triple_chevron_launch.h>

#include <algorithm>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cuda/annotated_ptr>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/devices>
#include <cuda/pipeline>
#include <cuda/std/chrono>
#include <cuda/std/complex>
#include <cuda/std/string_view>
#include <cuda/stream>
#include <numeric>
#include <vector>

namespace {

constexpr int kThreads = 96, kEach = 4, kCount = kThreads * kEach;

std::vector<int> input() {
  std::vector<int> numbers(kCount);
  for (int i = 0; i < kCount; ++i) numbers[i] = i * 7919 % 1009 - 500;
  return numbers;
}

std::vector<int> run(void (*kernel)(int*), int blocks = 1) {
  std::vector<int> numbers = input();
  int* data = nullptr;
  cudaMalloc(&data, kCount * sizeof(int));
  cudaMemcpy(data, numbers.data(), kCount * sizeof(int), cudaMemcpyHostToDevice);
  kernel<<<blocks, kThreads>>>(data);
  EXPECT_EQ(cudaMemcpy(numbers.data(), data, kCount * sizeof(int), cudaMemcpyDeviceToHost), cudaSuccess);
  cudaFree(data);
  return numbers;
}

__global__ void sort_and_scan(int* data) {
  using Sort = cub::BlockRadixSort<int, kThreads, kEach>;
  using Scan = cub::BlockScan<int, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Sort::TempStorage sort_storage;
  __shared__ Scan::TempStorage scan_storage;
  int own[kEach];
  cub::LoadDirectBlocked(threadIdx.x, data, own);
  Sort(sort_storage).Sort(own);
  Scan(scan_storage).InclusiveSum(own, own);
  cub::StoreDirectBlocked(threadIdx.x, data, own);
}
TEST(Cub, BlockSortAndScan) {
  std::vector<int> expected = input();
  std::ranges::sort(expected);
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  EXPECT_EQ(run(sort_and_scan), expected);
}

__global__ void add_up(int* data) {
  using Reduce = cub::BlockReduce<double, kThreads>;
  __shared__ Reduce::TempStorage storage;
  const double sum = Reduce(storage).Sum(data[kThreads + threadIdx.x]);
  if (threadIdx.x == 0) cuda::atomic_ref<int, cuda::thread_scope_device>(data[0]) += static_cast<int>(sum);
}
TEST(Cub, BlockReduceIntoAnAtomic) {
  const std::vector<int> numbers = input();
  EXPECT_EQ(run(add_up, 10)[0], numbers[0] + 10 * std::accumulate(&numbers[kThreads], &numbers[2 * kThreads], 0));
}

__global__ void reverse_after_barrier(int* data) {
  __shared__ alignas(16) int tile[kCount];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, kThreads);
  __syncthreads();
  cuda::memcpy_async(cooperative_groups::this_thread_block(), tile, data, sizeof tile, barrier);
  barrier.arrive_and_wait();
  for (int i = threadIdx.x; i < kCount; i += kThreads) data[i] = tile[kCount - 1 - i];
}

__global__ void reverse_after_pipeline(int* data) {
  __shared__ alignas(16) int tile[kCount];
  auto pipeline = cuda::make_pipeline();
  pipeline.producer_acquire();
  cuda::memcpy_async(tile + kEach * threadIdx.x, data + kEach * threadIdx.x, cuda::aligned_size_t<16>(16), pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();
  __syncthreads();
  for (int i = threadIdx.x; i < kCount; i += kThreads) data[i] = tile[kCount - 1 - i];
}

TEST(Libcudacxx, AsynchronousCopies) {
  std::vector<int> expected = input();
  std::ranges::reverse(expected);
  EXPECT_EQ(run(reverse_after_barrier), expected);
  EXPECT_EQ(run(reverse_after_pipeline), expected);
}

__global__ void square_complex_halves(int* data) {
  const cuda::annotated_ptr<int, cuda::access_property::streaming> out(data);
  const cuda::std::complex<__half> z(__half(3), __half(threadIdx.x));
  out[threadIdx.x] = static_cast<int>((z * z).real());
}
TEST(Libcudacxx, ComplexHalvesThroughAnAnnotatedPointer) { EXPECT_EQ(run(square_complex_halves)[5], -16); }

__global__ void read_clock(int* data) {
  using namespace cuda::std::chrono;
  if (threadIdx.x == 0) data[0] = duration_cast<hours>(system_clock::now().time_since_epoch()).count();
}
TEST(Libcudacxx, TheClockCountsNanosecondsSince1970) { EXPECT_NEAR(run(read_clock)[0], time(nullptr) / 3600, 48); }

TEST(Libcudacxx, DevicesHaveAttributes) {
  EXPECT_EQ(cuda::devices[0].attribute(cuda::device_attributes::warp_size), 32);
}

__global__ void allot_places(int* data) {
  namespace cg = cooperative_groups;
  __shared__ int next, most;
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  next = most = 0;
  __syncthreads();
  const int place = cg::exclusive_scan_update(warp, cuda::atomic_ref<int, cuda::thread_scope_block>(next), 2);
  cg::reduce_update_async(warp, cuda::atomic_ref<int, cuda::thread_scope_block>(most), place, cg::greater<int>());
  __syncthreads();
  data[place / 2] = next + most;
}
TEST(Libcudacxx, GroupsUpdateAtomics) {
  const auto seen = run(allot_places);
  EXPECT_EQ(std::count(seen.begin(), seen.begin() + kThreads, 4 * kThreads - 2), kThreads);
}

__global__ void store(int* place, long long value) { *place = static_cast<int>(value); }
TEST(Libcudacxx, StreamsAndEvents) {
  const cuda::stream first(cuda::device_ref(0)), second(cuda::device_ref(0));
  EXPECT_NE(first.id(), second.id());
  EXPECT_EQ(first.device().get(), 0);

  int* value = nullptr;
  cudaMallocHost(&value, sizeof(int));
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension, {.clusterDim = {1, 1, 1}}};
  const cudaLaunchConfig_t config = {1, 1, 0, first.get(), &cluster, 1};
  EXPECT_EQ(cudaLaunchKernelEx(&config, store, value, short{-7}), cudaSuccess);
  second.wait(first.record_event());
  second.sync();
  EXPECT_EQ(*value, -7);

  cluster.val.clusterDim.x = 2;
  EXPECT_EQ(cudaLaunchKernelEx(&config, store, value, 0), cudaErrorNotSupported);
  EXPECT_EQ(cudaGetLastError(), cudaErrorNotSupported);
  cudaFreeHost(value);
}

static_assert(cuda::std::string_view("heddle").size() == 6);

}  // namespace

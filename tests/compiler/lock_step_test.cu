// Kernels that lock-step code could get wrong, checked against plain loops on the host.
#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <numeric>
#include <vector>

namespace {

using Ints = std::vector<int>;

/// Runs `kernel` on a copy of `data`, and returns what it made of it.
template <class... Parameters, class... Arguments>
Ints after(void (*kernel)(int*, Parameters...), dim3 grid, dim3 block, Ints data, Arguments... arguments) {
  int* device = nullptr;
  const size_t bytes = data.size() * sizeof(int);
  cudaMalloc(&device, bytes);
  cudaMemcpy(device, data.data(), bytes, cudaMemcpyHostToDevice);
  kernel<<<grid, block>>>(device, arguments...);
  EXPECT_EQ(cudaMemcpy(data.data(), device, bytes, cudaMemcpyDeviceToHost), cudaSuccess);
  cudaFree(device);
  return data;
}

template <class Function>
Ints tabulate(int count, Function element) {
  Ints values(count);
  for (int i = 0; i < count; ++i) values[i] = element(i);
  return values;
}

Ints counting(int count) {
  return tabulate(count, [](int i) { return i; });
}

__global__ void sum_between_barriers(int* data, int count) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  int sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) sum += data[i];
  atomicAdd(&total, sum);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(&data[count], total);
}

TEST(LockStep, ABarrierWaitsForGangsThatYieldedInAGridStrideLoop) {
  for (const int count : {1, 100, 8 * 192, 8 * 192 + 1, 20011}) {
    for (const int block : {64, 50}) {
      Ints data = counting(count + 1);
      data.back() = 0;
      EXPECT_EQ(after(sum_between_barriers, 3, block, data, count).back(), count * (count - 1) / 2) << count;
    }
  }
}

__global__ void pass_the_baton_down(int* out) {
  __shared__ volatile int turn;
  if (threadIdx.x == 0) turn = blockDim.x - 1;
  __syncthreads();
  while (turn != threadIdx.x) {
  }
  out[threadIdx.x] = atomicAdd(&out[blockDim.x], 1);
  turn = threadIdx.x - 1;
}

TEST(LockStep, LanesOfOneWarpCanWaitForEachOther) {
  EXPECT_EQ(after(pass_the_baton_down, 1, 70, Ints(71)), tabulate(71, [](int i) { return i < 70 ? 69 - i : 70; }));
}

__global__ void meet_at_different_barriers(int* data, int cut) {
  __shared__ int values[96];
  const int t = threadIdx.x, own = data[t];
  if (t < cut) {
    values[t] = own + 100;
    __syncthreads();
    data[t] = values[95 - t] + own;
  } else {
    values[t] = -own;
    __syncthreads();
    data[t] = values[95 - t] * own;
  }
}

TEST(LockStep, BarriersInBothArmsCountAsOne) {
  for (const int cut : {32, 40}) {
    const auto shared = [&](int t) { return t < cut ? t + 100 : -t; };
    EXPECT_EQ(after(meet_at_different_barriers, 1, 96, counting(96), cut),
              tabulate(96, [&](int t) { return t < cut ? shared(95 - t) + t : shared(95 - t) * t; }));
  }
}

__global__ void shuffle_from_both_arms(int* data) {
  const int t = threadIdx.x;
  if (t % 2) {
    data[t] = __shfl_xor_sync(~0U, data[t] + 100, 1);
  } else {
    data[32] = 1;
    data[t] = -__shfl_xor_sync(~0U, data[t], 1);
  }
}

TEST(LockStep, AShuffleMeetsItsTwinInTheOtherArm) {
  EXPECT_EQ(after(shuffle_from_both_arms, 1, 32, counting(33)), tabulate(33, [](int t) {
              return t == 32 ? 1 : t % 2 ? t - 1 : -(t + 101);
            }));
}

__global__ void sum_rows(int* data, int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0, k = data[row];
  for (; k < data[row + 1]; ++k) sum += data[data[k] % rows] * data[k];
  data[10000 + row] = sum + k;
}

TEST(LockStep, ALoopThatRunsLaneByLaneGivesEachLaneItsResults) {
  Ints data = tabulate(10100, [](int i) { return i <= 100 ? 200 + i * i / 7 : i % 997; }), expected = data;
  for (int row = 0; row < 100; ++row) {
    expected[10000 + row] = data[row + 1];
    for (int k = data[row]; k < data[row + 1]; ++k) expected[10000 + row] += data[data[k] % 100] * data[k];
  }
  EXPECT_EQ(after(sum_rows, 2, 64, data, 100), expected);
}

__global__ void read_butterfly(int* data, int distance, int width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[256 + i] = data[i ^ distance] + 3 * data[(2 * i - (i & (distance - 1))) & 255] + 7 * data[i % width] +
                  11 * data[i / width] + 13 * data[min(i + distance, 255)];
}

TEST(LockStep, AGuessedStrideIsCheckedAtRunTime) {
  const auto initial = [](int i) { return i * i % 1009; };
  for (const int distance : {1, 8, 16, 32, 128}) {
    const int width = distance + 17;
    const auto expected = [&](int at) {
      const int i = at - 256;
      return i < 0 ? initial(at)
                   : initial(i ^ distance) + 3 * initial((2 * i - (i & (distance - 1))) & 255) +
                         7 * initial(i % width) + 11 * initial(i / width) + 13 * initial(std::min(i + distance, 255));
    };
    EXPECT_EQ(after(read_butterfly, 2, 128, tabulate(512, initial), distance, width), tabulate(512, expected));
  }
}

__global__ void number_cells(int* cells) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const int at = (threadIdx.z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x;
  cells[at] += at;
}

TEST(LockStep, EachThreadRunsOnceInAnyBlockShape) {
  for (const dim3 block :
       {dim3(32, 4), dim3(16, 6, 2), dim3(16, 3), dim3(8, 8), dim3(24, 4), dim3(1, 9), dim3(3, 5, 7)}) {
    const int count = 35 * block.x * block.y * block.z;
    EXPECT_EQ(after(number_cells, dim3(7, 5), block, Ints(count)), counting(count)) << block.x << 'x' << block.y;
  }
}

__global__ void divide(int* data, int same) {
  const int t = threadIdx.x, a = data[t], b = data[32 + t];
  data[64 + t] = a / b, data[96 + t] = a % same, data[128 + t] = unsigned(a) / unsigned(same);
}

TEST(LockStep, DivisionIsExactAtTheExtremes) {
  constexpr int kEdges[] = {INT_MAX, INT_MIN + 1, INT_MAX - 1, 49, -49, 1, -1, 3 * 715827882};
  for (const int same : kEdges) {
    Ints data = tabulate(160, [&](int i) { return kEdges[i < 32 ? i % 8 : i / 4 % 8]; }), expected = data;
    for (int t = 0; t < 32; ++t) {
      expected[64 + t] = data[t] / data[32 + t];
      expected[96 + t] = data[t] % same;
      expected[128 + t] = static_cast<int>(unsigned(data[t]) / unsigned(same));
    }
    EXPECT_EQ(after(divide, 1, 32, data, same), expected) << same;
  }
}

__global__ void write_through_table(int* data, int which) {
  __shared__ int even[64], odd[64];
  int* buffers[] = {even, odd};
  even[threadIdx.x] = odd[threadIdx.x] = 0;
  buffers[which][threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = odd[63 - threadIdx.x] - even[63 - threadIdx.x];
}

TEST(LockStep, ALocalTableCanHoldSharedAddresses) {
  EXPECT_EQ(after(write_through_table, 1, 64, counting(64), 1), tabulate(64, [](int t) { return 63 - t; }));
}

enum class Wait { Semaphore, Walk, Fence };

template <Wait kind>
__global__ void wait_for_last_thread(int* flags) {
  if (threadIdx.x == 0) {
    if constexpr (kind == Wait::Semaphore) {
      for (int old = 0; (old = *static_cast<volatile int*>(flags)) == 0 || atomicCAS(flags, old, old + 1) != old;) {
      }
    } else if constexpr (kind == Wait::Walk) {
      for (int i = 0; i < flags[2];) i += atomicAdd(&flags[i], 0) != 0;
    } else {
      while (*flags == 0) __threadfence();
    }
    flags[1] = 7;
  }
  if (threadIdx.x == blockDim.x - 1) atomicExch(flags, 1);
}

__global__ void wait_for_every_block(int* data) {
  __shared__ bool all_here;
  if (threadIdx.x == 0) atomicAdd(data, 1);
  for (bool done = false; !done;) {
    if (threadIdx.x == 0) all_here = *static_cast<volatile int*>(data) == gridDim.x;
    __syncthreads();
    done = all_here;
    __syncthreads();
  }
  atomicAdd(&data[1], 1);
}

TEST(LockStep, EveryKindOfWaitingLoopLetsOthersRun) {
  EXPECT_EQ(after(wait_for_last_thread<Wait::Semaphore>, 1, 64, {0, 0, 1}), (Ints{2, 7, 1}));
  EXPECT_EQ(after(wait_for_last_thread<Wait::Walk>, 1, 64, {0, 0, 1}), (Ints{1, 7, 1}));
  EXPECT_EQ(after(wait_for_last_thread<Wait::Fence>, 1, 64, {0, 0, 1}), (Ints{1, 7, 1}));
  EXPECT_EQ(after(wait_for_every_block, 8, 64, {0, 0}), (Ints{8, 512}));
}

__global__ void read_aligned(int* data) {
  data[64 + threadIdx.y * 16 + threadIdx.x] = *__builtin_align_down(data + threadIdx.y * 5, 16);
}

TEST(LockStep, AnIntrinsicWithNoVectorFormRunsForEachRow) {
  EXPECT_EQ(after(read_aligned, 1, dim3(16, 2), counting(96)), tabulate(96, [](int i) {
              return i < 64 ? i : i < 80 ? 0 : 4;
            }));
}

__device__ int through_large_array(int value) {
  int table[4096];
  for (int i = 0; i < 4096; ++i) table[(i + value) & 4095] = i;
  return table[0] + 4097;
}

#define SIX_TIMES(statement) statement, statement, statement, statement, statement, statement
__global__ void call_often(int* data) {
  SIX_TIMES((SIX_TIMES(data[threadIdx.x] = through_large_array(data[threadIdx.x]))));
}

TEST(LockStep, CallsDoNotAddUpTheirLocalArrays) { EXPECT_EQ(after(call_often, 1, 2, {2, 3}), (Ints{4098, 4099})); }

__global__ void sync_out_of_step(int* data) {
  if (threadIdx.x == 0) {
    __syncwarp();
    data[0] = data[1];
    if (data[2]) return;
  }
  if (threadIdx.x == 1) data[1] = 3;
  __syncwarp();
}

__global__ void shuffle_out_of_step(int* data) {
  int value = data[threadIdx.x];
  for (int turn = 0; turn < value % 2; ++turn) data[threadIdx.x] = __shfl_xor_sync(~0U, value, 1);
  data[32 + threadIdx.x] = __shfl_xor_sync(~0U, value, 2);
}

TEST(LockStep, LanesThatWereMeantToMeetButCannotAreAnError) {
  for (const auto kernel : {shuffle_out_of_step, sync_out_of_step}) {
    int* data = nullptr;
    cudaMalloc(&data, 64 * sizeof(int));
    cudaMemcpy(data, counting(64).data(), 64 * sizeof(int), cudaMemcpyHostToDevice);
    kernel<<<1, 32>>>(data);
    EXPECT_NE(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(cudaDeviceReset(), cudaSuccess);
  }
}

}  // namespace

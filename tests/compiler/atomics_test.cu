// Atomics that a gang combines, or that a worker sums privately, against the same updates made one by one.
#include <algorithm>

#include <functional>

#include "counting.hpp"

namespace {

constexpr int kThreads = 64 * 1024, kBlock = 128;

__host__ __device__ int scramble(int i, int range) { return i * 2654435761u % range; }
__device__ int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// `place` gives the element that each of the grid's turns adds to.
template <class T, class Place>
__global__ void add_at(T* sums, const int* amounts, int count, Place place) {
  for (int i = thread_number(); i < count; i += gridDim.x * blockDim.x) {
    if (i % 7 != 3) atomicAdd(&sums[place(i)], static_cast<T>(amounts[i] % 5));
  }
}

template <class T, class Place>
void check_sums(int size, Place place) {
  constexpr int kCount = 3 * kThreads + 77, kBefore = 8;
  const Counting amounts(kCount), memory((kBefore + size) * sizeof(T) / sizeof(int));
  T* sums = reinterpret_cast<T*>(memory.data());
  std::vector<T> expected(kBefore + size, 1);
  std::ranges::copy(expected, sums);
  for (int i = 0; i < kCount; ++i) expected[kBefore + place(i)] += i % 7 != 3 ? i % 5 : 0;
  add_at<<<kThreads / kBlock, kBlock>>>(sums + kBefore, amounts.data(), kCount, place);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_TRUE(std::equal(expected.begin(), expected.end(), sums)) << size;
}

TEST(Tallies, ScatteredAdditionsAllArrive) {
  for (const int size : {1, 1000, 400'000}) {
    const auto place = [size] __host__ __device__(int i) { return scramble(i, size + 8) - 8; };
    check_sums<int>(size, place);
    check_sums<double>(size, place);
  }
}

TEST(Tallies, AdditionsToNeighboursOrToOneElementAllArrive) {
  check_sums<float>(1000, [] __host__ __device__(int i) { return i % 1000; });
  check_sums<unsigned long long>(kThreads, [] __host__ __device__(int i) { return i / 100; });
}

__global__ void subtract_then_read(int* totals, const int* alias, int* seen, int turns) {
  for (int turn = 0; turn < turns; ++turn) atomicSub(&totals[thread_number()], 2);
  __syncthreads();
  seen[thread_number()] = alias[thread_number() ^ 5];
}

__global__ void add_then_overwrite(int* totals, int* alias, int turns) {
  for (int turn = 0; turn < turns; ++turn) atomicAdd(&totals[thread_number()], 1);
  alias[thread_number()] *= 2;
}

TEST(Tallies, AnAccessThroughAnotherPointerComesAfterTheUpdates) {
  constexpr int kCount = 1024;
  for (const int turns : {1, 50}) {
    const Counting totals(kCount), seen(kCount), doubled(kCount);
    subtract_then_read<<<kCount / kBlock, kBlock>>>(totals.data(), totals.data(), seen.data(), turns);
    EXPECT_EQ(seen.result(), tabulate(kCount, [&](int i) { return (i ^ 5) - 2 * turns; }));
    add_then_overwrite<<<kCount / kBlock, kBlock>>>(doubled.data(), doubled.data(), turns);
    EXPECT_EQ(doubled.result(), tabulate(kCount, [&](int i) { return 2 * (i + turns); }));
  }
}

__device__ unsigned finished_blocks;

__global__ void last_block_reads_total(int* total, const int* alias, int* out) {
  atomicAdd(total, 1);
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0 && atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1) *out = *alias;
}

TEST(Tallies, AFencePublishesTheUpdates) {
  const Counting data(2);
  last_block_reads_total<<<kThreads / kBlock, kBlock>>>(data.data(), data.data(), data.data() + 1);
  EXPECT_EQ(data.result(), std::vector(2, kThreads));
}

__global__ void take_tickets(unsigned* counter, int* tickets, unsigned limit) {
  if (threadIdx.x % 3 != 0) tickets[thread_number()] = atomicInc(counter, limit);
}

TEST(Atomics, AGangThatIncrementsOneCounterGetsEachTicketOnce) {
  constexpr int kCount = 96 * 20;
  for (const int limit : {0, 9, 100, 1 << 30}) {
    const Counting counter(1), tickets(kCount);
    take_tickets<<<20, 96>>>(reinterpret_cast<unsigned*>(counter.data()), tickets.data(), limit);
    const std::vector<int> all = tickets.result();
    std::vector<int> taken = tabulate(kCount / 3 * 2, [&](int i) { return all[i / 2 * 3 + i % 2 + 1]; });
    std::vector<int> expected = tabulate(kCount / 3 * 2, [&](int i) { return i % (limit + 1); });
    std::ranges::sort(taken);
    std::ranges::sort(expected);
    EXPECT_EQ(taken, expected) << limit;
    EXPECT_EQ(counter.result()[0], kCount / 3 * 2 % (limit + 1));
  }
}

__global__ void swap_or_not(int* data, int* old) {
  const int i = thread_number();
  old[i] = i % 4 == 3 ? atomicOr(&data[i], i % 8 == 3 ? 1 : 1 << 20) : atomicCAS(&data[i], i + (i % 4 == 0), i + i % 2);
}

TEST(Atomics, AnUpdateThatChangesNothingStillGivesTheOldValue) {
  const Counting data(256), old(256);
  std::fill_n(old.data(), 256, -1);
  swap_or_not<<<2, kBlock>>>(data.data(), old.data());
  EXPECT_EQ(old.result(), tabulate(256, std::identity()));
  EXPECT_EQ(data.result(), tabulate(256, [](int i) { return i % 8 == 7 ? i | 1 << 20 : i + (i % 4 == 1); }));
}

}  // namespace

// Atomics, and threads that wait for one another.
#include "kernel_case.hpp"

using namespace heddle::test;

namespace {

/// One of the results, as another type.
template <class T>
__device__ T* slot(long long* out, int index) {
  return reinterpret_cast<T*>(out + index);
}

}  // namespace

HEDDLE_KERNEL_CASE(lock_contended_inside_a_warp, 4, 64, 2) {
  int* lock = slot<int>(out, 1);
  auto* total = slot<volatile long long>(out, 0);
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  *total = *total + rank();
  __threadfence();
  atomicExch(lock, 0);
}

HEDDLE_KERNEL_CASE(first_warp_waits_for_the_last, 1, 96, 1) {
  __shared__ volatile int flag;
  const int t = rank();
  if (t == 0) flag = 0;
  __syncthreads();
  if (t == 95) flag = 42;
  if (t == 0) {
    while (flag == 0) {
    }
    put(out, flag);
  }
}

HEDDLE_KERNEL_CASE(block_waits_for_the_one_before, 40, 32, 40) {
  if (rank() != 0) return;
  volatile long long* totals = out;
  long long before = 1;
  if (blockIdx.x != 0) {
    do {
      before = totals[blockIdx.x - 1];
    } while (before == 0);
  }
  totals[blockIdx.x] = before + blockIdx.x;
}

HEDDLE_KERNEL_CASE(last_block_sums, 30, 64, 32) {
  __shared__ bool is_last;
  const int t = rank();
  if (t == 0) {
    out[blockIdx.x] = blockIdx.x * 3;
    __threadfence();
    is_last = atomicInc(slot<unsigned>(out, 30), gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && t < 30) atomicAdd(slot<unsigned long long>(out, 31), *slot<volatile unsigned long long>(out, t));
}

HEDDLE_KERNEL_CASE(atomics, 8, 100, 10) {
  const int i = blockIdx.x * 100 + rank();
  atomicAdd(slot<int>(out, 0), i);
  atomicSub(slot<unsigned>(out, 1), 1u);
  atomicMin(slot<long long>(out, 2), 7ll - i);
  atomicMax(slot<unsigned>(out, 3), i * 7u % 501);
  atomicInc(slot<unsigned>(out, 4), 6u);
  atomicDec(slot<unsigned>(out, 5), 6u);
  atomicOr(slot<unsigned long long>(out, 6), 1ull << i % 50);
  atomicXor(slot<int>(out, 7), i * i);
  atomicAdd(slot<float>(out, 8), 0.5f);
  atomicAdd(slot<double>(out, 9), 0.25);
}

HEDDLE_KERNEL_CASE(atomic_tickets_are_unique, 4, 100, 401) { out[1 + atomicAdd(slot<int>(out, 0), 1)] += 1; }

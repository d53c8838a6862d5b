// Threads of one warp working together.
#include <cooperative_groups.h>

#include "kernel_case.hpp"

using namespace heddle::test;

HEDDLE_KERNEL_CASE(shuffle_index, 1, 32, 32) { out[rank()] = __shfl_sync(kAllLanes, rank() * 2, rank() * 5 + 3); }
HEDDLE_KERNEL_CASE(shuffle_index_width_8, 1, 32, 32) { out[rank()] = __shfl_sync(kAllLanes, rank(), 11, 8); }
HEDDLE_KERNEL_CASE(shuffle_up_width_16, 1, 32, 32) { out[rank()] = __shfl_up_sync(kAllLanes, rank(), 3, 16); }
HEDDLE_KERNEL_CASE(shuffle_down, 1, 32, 32) { out[rank()] = __shfl_down_sync(kAllLanes, rank(), 5); }
HEDDLE_KERNEL_CASE(shuffle_xor_across_width, 1, 32, 32) { out[rank()] = __shfl_xor_sync(kAllLanes, rank(), 9, 8); }

HEDDLE_KERNEL_CASE(shuffle_double_in_2d_block, 1, dim3(12, 8), 96) {
  out[rank()] = static_cast<long long>(__shfl_xor_sync(kAllLanes, rank() + 0.5, 17) * 2);
}

HEDDLE_KERNEL_CASE(shuffle_in_both_branches, 1, 32, 32) {
  const int t = rank();
  if (t < 16) {
    out[t] = __shfl_sync(0x0000ffff, t, 15 - t);
  } else {
    out[t] = -__shfl_xor_sync(0xffff0000, t, 1);
  }
}

HEDDLE_KERNEL_CASE(votes_in_partial_warp, 1, 40, 40) {
  const int t = rank();
  const unsigned lanes = t < 32 ? kAllLanes : 0xff;
  const long long ballot = __ballot_sync(lanes, t % 3 == 0);
  const bool any = __any_sync(lanes, t == 35), all = __all_sync(lanes, t < 36);
  out[t] = ballot * 4 + any * 2 + all;
}

HEDDLE_KERNEL_CASE(match_any, 1, 32, 32) { out[rank()] = __match_any_sync(kAllLanes, rank() % 5); }

HEDDLE_KERNEL_CASE(warp_reduce, 1, 32, 3) {
  const int t = rank();
  const int sum = __reduce_add_sync(kAllLanes, t), least = __reduce_min_sync(kAllLanes, 5 - t);
  const unsigned parity = __reduce_xor_sync(kAllLanes, t * 37u);
  if (t == 0) put(out, sum, least, parity);
}

HEDDLE_KERNEL_CASE(syncwarp_exchange, 1, 64, 64) {
  __shared__ int sums[64];
  const int t = rank();
  sums[t] = t;
  for (int flips = 16; flips != 0; flips /= 2) {
    __syncwarp();
    const int other = sums[t ^ flips];
    __syncwarp();
    sums[t] += other;
  }
  out[t] = sums[t];
}

HEDDLE_KERNEL_CASE(volatile_warp_reduction, 1, 64, 1) {
  __shared__ int storage[64];
  volatile int* sums = storage;
  const int t = rank();
  sums[t] = t;
  __syncthreads();
  if (t < 32) {
#pragma unroll
    for (int distance = 32; distance != 0; distance /= 2) sums[t] = sums[t] + sums[t + distance];
  }
  if (t == 0) put(out, sums[0]);
}

HEDDLE_KERNEL_CASE(group_tiles, 1, 64, 64) {
  const auto block = cooperative_groups::this_thread_block();
  const auto tile = cooperative_groups::tiled_partition<8>(block);
  int sum = block.thread_rank();
  for (int flips = 4; flips != 0; flips /= 2) sum += tile.shfl_xor(sum, flips);
  block.sync();
  out[rank()] = sum * 100 + tile.thread_rank() * 10 + tile.meta_group_rank();
}

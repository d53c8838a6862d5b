// The main kernel of a large radix sort has warp functions whose only purpose is to keep a GPU's lanes in step. On the
// CPU they would make it run one thread at a time, twenty times as slowly, so there they are left out. No result
// depends on them: check that this still holds when CCCL's version changes.
#pragma once

// These come first, so that the macros reach no other header.
#include <cub/block/block_radix_rank.cuh>
#include <cub/block/block_store.cuh>
#include <cub/block/radix_rank_sort_operations.cuh>
#include <cub/util_ptx.cuh>
#include <cub/util_type.cuh>
#include <cuda/ptx>
#include <cuda/std/type_traits>

namespace __heddle {

/// A constant once the code is compiled for a device: only a GPU has an address space for local variables.
__device__ __forceinline__ bool runs_on_gpu() {
  char local;
  return __nvvm_isspacep_local(&local);
}

}  // namespace __heddle

#define __syncwarp(mask) (::__heddle::runs_on_gpu() ? __syncwarp(mask) : void())
#define __ballot_sync(mask, predicate) (::__heddle::runs_on_gpu() ? __ballot_sync(mask, predicate) : (mask))
#include_next <cub/agent/agent_radix_sort_onesweep.cuh>
#undef __ballot_sync
#undef __syncwarp

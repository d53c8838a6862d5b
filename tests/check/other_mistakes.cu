// Mistakes that --check=memory does not look for, marked as in memory_mistakes.cu.
#include "check/arrays.hpp"

using namespace heddle::test;

constexpr unsigned kAll = 0xffffffff;

// Uninitialised memory.

__global__ void accumulate(float* sums) {
  sums[threadIdx.x] += 1;  // sums_never_cleared: uninitialised
}
HEDDLE_CASE(sums_never_cleared) {
  const FreshArray<float> sums(32);  // sums_never_cleared: allocated
  accumulate<<<1, 32>>>(sums);
}

__global__ void count(unsigned* counter) {
  atomicAdd(counter, 1);  // counter_never_cleared: uninitialised
}
HEDDLE_CASE(counter_never_cleared) { count<<<2, 32>>>(FreshArray<unsigned>(1)); }

__global__ void double_all(const int* in, int* out) {
  const int value = in[threadIdx.x];  // copy_in_elements: uninitialised
  out[threadIdx.x] = 2 * value;
}
HEDDLE_CASE(copy_in_elements) {
  const std::vector<int> values(64, 1);
  const FreshArray<int> in(64);
  cudaMemcpy(in, values.data(), values.size(), cudaMemcpyHostToDevice);
  double_all<<<1, 64>>>(in, FreshArray<int>(64));
}

__global__ void write_interior(double* grid) {
  if (threadIdx.x > 0) grid[threadIdx.x] = 1;
}
__global__ void read_all(const double* grid, double* out) {
  const double value = grid[threadIdx.x];  // edge_carried_by_copy: uninitialised
  out[threadIdx.x] = value + 1;
}
HEDDLE_CASE(edge_carried_by_copy) {
  const FreshArray<double> first(32), second(32);
  write_interior<<<1, 32>>>(first);
  cudaMemcpy(second, first, 32 * sizeof(double), cudaMemcpyDeviceToDevice);
  read_all<<<1, 32>>>(second, first);
}

// Races.

__global__ void reverse(int* out) {
  __shared__ int tile[128];
  tile[threadIdx.x] = threadIdx.x;            // read_without_barrier: race
  const int other = tile[127 - threadIdx.x];  // read_without_barrier: race
  out[threadIdx.x] = other;
}
HEDDLE_CASE(read_without_barrier) { reverse<<<1, 128>>>(FreshArray<int>(128)); }

__global__ void sum_tiles(float* out, int tiles) {
  __shared__ float tile[64];
  float sum = 0;
  for (int t = 0; t < tiles; ++t) {
    tile[threadIdx.x] = t + threadIdx.x;  // tile_overwritten_early: race
    __syncthreads();
    for (int k = 0; k < 64; ++k) sum += tile[k];  // tile_overwritten_early: race
  }
  out[threadIdx.x] = sum;
}
HEDDLE_CASE(tile_overwritten_early) { sum_tiles<<<1, 64>>>(FreshArray<float>(64), 3); }

__global__ void sum_in_warp(int* out) {
  __shared__ volatile int partial[64];
  partial[threadIdx.x] = partial[threadIdx.x + 32] = 1;
  __syncwarp();
  for (int step = 16; step > 0; step /= 2) {
    const int other = partial[threadIdx.x + step];  // lockstep_assumed: race
    partial[threadIdx.x] += other;                  // lockstep_assumed: race
  }
  out[threadIdx.x] = partial[threadIdx.x];
}
HEDDLE_CASE(lockstep_assumed) { sum_in_warp<<<1, 32>>>(FreshArray<int>(32)); }

__global__ void plain_histogram(int* out) {
  __shared__ int bins[4];
  if (threadIdx.x < 4) bins[threadIdx.x] = 0;
  __syncthreads();
  ++bins[threadIdx.x % 4];  // increment_not_atomic: race
  __syncthreads();
  out[threadIdx.x] = bins[0];
}
HEDDLE_CASE(increment_not_atomic) { plain_histogram<<<1, 64>>>(FreshArray<int>(64)); }

__global__ void name_winner(int* out) {
  __shared__ int winner;
  winner = threadIdx.x;  // writes_of_different_values: race
  __syncthreads();
  out[threadIdx.x] = winner;
}
HEDDLE_CASE(writes_of_different_values) { name_winner<<<1, 4>>>(FreshArray<int>(4)); }

__global__ void count_in_block(int* out) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;  // cleared_beside_atomics: race
  atomicAdd(&total, 1);             // cleared_beside_atomics: race
  __syncthreads();
  out[threadIdx.x] = total;
}
HEDDLE_CASE(cleared_beside_atomics) { count_in_block<<<1, 64>>>(FreshArray<int>(64)); }

__global__ void rotate_bytes(char* out) {
  extern __shared__ char text[];
  text[threadIdx.x] = threadIdx.x;  // warp_sync_across_warps: race
  __syncwarp();
  const char next = text[(threadIdx.x + 1) % 64];  // warp_sync_across_warps: race
  out[threadIdx.x] = next;
}
HEDDLE_CASE(warp_sync_across_warps) { rotate_bytes<<<1, 64, 64>>>(FreshArray<char>(64)); }

// Barriers.

__global__ void half_wait(int* out) {
  if (threadIdx.x < 32) __syncthreads();  // barrier_in_branch: divergent-barrier
  out[threadIdx.x] = 1;
}
HEDDLE_CASE(barrier_in_branch) { half_wait<<<1, 64>>>(FreshArray<int>(64)); }

__global__ void wait_apart(int* out) {
  if (threadIdx.x % 2 == 0) {
    out[threadIdx.x] = 1;
    __syncthreads();  // barrier_in_each_branch: divergent-barrier
  } else {
    __syncthreads();  // barrier_in_each_branch: divergent-barrier
    out[threadIdx.x] = 2;
  }
}
HEDDLE_CASE(barrier_in_each_branch) { wait_apart<<<1, 64>>>(FreshArray<int>(64)); }

__global__ void stride_and_wait(int* out, int n) {
  int sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    sum += i;
    __syncthreads();  // barrier_in_uneven_loop: divergent-barrier
  }
  out[threadIdx.x] = sum;
}
HEDDLE_CASE(barrier_in_uneven_loop) { stride_and_wait<<<1, 64>>>(FreshArray<int>(64), 100); }

// Warp functions.

__global__ void vote_in_range(unsigned* out, int n) {
  unsigned votes = 0;
  if (threadIdx.x < n) votes = __ballot_sync(kAll, 1);  // full_mask_in_branch: divergent-warp-function
  out[threadIdx.x] = votes;
}
HEDDLE_CASE(full_mask_in_branch) { vote_in_range<<<1, 32>>>(FreshArray<unsigned>(32), 20); }

__global__ void shuffle_from_outside(int* out) {
  if (threadIdx.x >= 16) return;
  const int other = __shfl_sync(kAll, threadIdx.x, 20);  // source_has_left: divergent-warp-function
  out[threadIdx.x] = other;
}
HEDDLE_CASE(source_has_left) { shuffle_from_outside<<<1, 32>>>(FreshArray<int>(32)); }

__global__ void vote_unnamed(int* out) {
  const int any = __any_sync(0xffff, 1);  // caller_not_in_mask: divergent-warp-function
  out[threadIdx.x] = any;
}
HEDDLE_CASE(caller_not_in_mask) { vote_unnamed<<<1, 32>>>(FreshArray<int>(32)); }

// Branches, loops and barriers, and the memory that lives across them.
#include "kernel_case.hpp"

using namespace heddle::test;

HEDDLE_KERNEL_CASE(indices_3d, dim3(2, 3, 2), dim3(5, 3, 7), 1260) {
  const int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  out[block * 105 + rank()] =
      threadIdx.x + 10 * threadIdx.y + 100 * threadIdx.z + 1000 * blockIdx.x + 10000 * blockIdx.y + 100000 * blockIdx.z;
}

HEDDLE_KERNEL_CASE(return_before_barrier, 1, 96, 96) {
  __shared__ int squares[96];
  const int t = rank();
  if (t >= 50 + zero) return;
  squares[t] = t * t;
  __syncthreads();
  out[t] = squares[49 - t];
}

HEDDLE_KERNEL_CASE(barrier_in_nested_loops, 1, 70, 70) {
  __shared__ int posted[70];
  const int t = rank();
  int value = t;
  for (int i = 0; i < 3 + zero; ++i) {
    for (int j = 0; j <= i; ++j) {
      posted[t] = value;
      __syncthreads();
      value += posted[(t * 3 + j) % 70];
      __syncthreads();
    }
  }
  out[t] = value;
}

HEDDLE_KERNEL_CASE(barrier_in_block_uniform_branch, 4, 64, 256) {
  __shared__ int posted[64];
  const int t = rank();
  posted[t] = t + blockIdx.x;
  if (blockIdx.x & 1) {
    __syncthreads();
    out[blockIdx.x * 64 + t] = posted[63 - t];
  } else {
    out[blockIdx.x * 64 + t] = -posted[t];
  }
}

HEDDLE_KERNEL_CASE(loop_ends_on_shared_flag, 1, 100, 100) {
  __shared__ int more;
  const int t = rank();
  int value = t + 1, rounds = 0;
  do {
    __syncthreads();
    if (t == 0) more = 0;
    __syncthreads();
    if (value > 1) {
      value = value & 1 ? 3 * value + 1 : value / 2;
      more = 1;
    }
    ++rounds;
    __syncthreads();
  } while (more);
  out[t] = rounds * 10 + value;
}

HEDDLE_KERNEL_CASE(barrier_with_predicate, 1, 100, 3) {
  const int t = rank();
  const int count = __syncthreads_count(t % 3 == 0), all = __syncthreads_and(t < 99), any = __syncthreads_or(t == 77);
  if (t == 5) put(out, count, all != 0, any != 0);
}

HEDDLE_KERNEL_CASE(private_array_across_barrier, 1, 48, 48) {
  const int t = rank();
  int own[37];
  for (int i = 0; i < 37; ++i) own[(i * 5 + t) % 37] = i + t;
  __syncthreads();
  out[t] = own[(t + zero) % 37] * 100 + own[t * 7 % 37];
}

HEDDLE_KERNEL_CASE(large_private_array, 1, 256, 256) {
  const int t = rank();
  int own[4096];
  for (int i = 0; i < 4096; ++i) own[(i * 13 + t) & 4095] = i;
  __syncthreads();
  out[t] = own[(t * 11 + zero) & 4095];
}

HEDDLE_KERNEL_CASE(dynamic_shared_arrays_alias, 1, 1, 2) {
  extern __shared__ int words[];
  extern __shared__ unsigned char bytes[];
  words[1 + zero] = 0x01020304;
  __syncthreads();
  put(out, bytes[4], bytes[7]);
}

HEDDLE_KERNEL_CASE(divergent_break_and_continue, 1, 64, 64) {
  const int t = rank();
  int sum = 0;
  for (int i = 0; i < 50; ++i) {
    if ((i + t) % 7 == 0) continue;
    if (i > t) break;
    for (int j = t; j != 0; j >>= 1) {
      if (j == 5) goto done;
      sum += j;
    }
  }
done:
  out[t] = sum;
}

HEDDLE_KERNEL_CASE(irreducible_loop, 1, 32, 32) {
  const int t = rank();
  int value = t, turns = 0;
  if (t & 1) goto odd;
even:
  value = value * 3 + 1;
  ++turns;
odd:
  value += 7;
  if (value < 200 + zero) goto even;
  out[t] = value * 10 + turns;
}

HEDDLE_KERNEL_CASE(divergent_switch, 1, 32, 32) {
  const int t = rank();
  int value = 1;
  switch (t % 6) {
    case 0:
      value += 2;
      [[fallthrough]];
    case 1:
      value *= 3;
      break;
    case 3:
      return;
    case 4:
      value = -t;
      break;
    default:
      value = t;
  }
  out[t] = value;
}

HEDDLE_KERNEL_CASE(idle_lanes_do_not_divide_or_load, 1, 32, 32) {
  const int t = rank(), divisor = t % 4 + zero;
  const long long* source = divisor != 0 ? out + t : nullptr;
  if (divisor != 0) out[t] = 100 / divisor + 100 % divisor + *source;
}

HEDDLE_KERNEL_CASE(unsigned_index_wraps, 1, 32, 32) {
  __shared__ int table[256];
  const int t = rank();
  for (int k = t; k < 256; k += 32) table[k] = k;
  __syncthreads();
  const unsigned char narrow = 240 + t + zero;
  const unsigned wide = 0xfffffff0 + t + zero;
  out[t] = table[narrow] + 1000 * (wide < 256 ? table[wide] : -1);
}

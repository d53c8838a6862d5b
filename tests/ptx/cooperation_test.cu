// Instructions that touch memory, or in which threads meet.
#include <cuda_fp16.h>
#include <gmock/gmock.h>

#include <vector>

namespace {

using testing::ElementsAre;
using Words = std::vector<unsigned>;

/// Runs one block on a copy of `words`, and returns the copy.
Words run(void (*kernel)(unsigned*), dim3 block, Words words) {
  const size_t bytes = words.size() * sizeof(unsigned);
  unsigned* data = nullptr;
  cudaMalloc(&data, bytes);
  cudaMemcpy(data, words.data(), bytes, cudaMemcpyHostToDevice);
  kernel<<<1, block>>>(data);
  EXPECT_EQ(cudaMemcpy(words.data(), data, bytes, cudaMemcpyDeviceToHost), cudaSuccess);
  cudaFree(data);
  return words;
}

template <class Function>
Words table(unsigned count, Function function) {
  Words words;
  for (unsigned i = 0; i < count; ++i) words.push_back(function(i));
  return words;
}

Words counting(unsigned count) {
  return table(count, [](unsigned i) { return i; });
}

__device__ unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__global__ void special_registers(unsigned* out) {
  unsigned x, y, width, lane, mask;
  asm("mov.u32 %0, %%tid.x; mov.u32 %1, %%tid.y; mov.u32 %2, %%ntid.x;" : "=r"(x), "=r"(y), "=r"(width));
  asm("mov.u32 %0, %%laneid; mov.u32 %1, %%lanemask_le;" : "=r"(lane), "=r"(mask));
  out[y * width + x] = lane * 100 + __popc(mask);
}
TEST(Ptx, SpecialRegisters) {
  EXPECT_EQ(run(special_registers, {12, 5}, Words(60)), table(60, [](unsigned i) { return i % 32 * 101 + 1; }));
}

__global__ void loads_and_stores(unsigned* data) {
  unsigned a, b, c, d, byte;
  unsigned* own = data + 4 * threadIdx.x;
  asm volatile("ld.global.nc.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
               : "l"(own));
  asm volatile("ld.acquire.gpu.s8 %0, [%1+-4];" : "=r"(byte) : "l"(own + 1) : "memory");
  asm volatile("st.release.gpu.v2.u32 [%0], {%1, %2};" ::"l"(own), "r"(d), "r"(c) : "memory");
  asm volatile("st.global.cs.v2.u32 [%0 + %3], {%1, %2};" ::"l"(own), "r"(a + b), "r"(byte), "n"(8) : "memory");
}
TEST(Ptx, LoadsAndStores) {
  EXPECT_EQ(run(loads_and_stores, 64, counting(256)), table(256, [](unsigned i) {
              const unsigned first = i & ~3u;
              return Words{first + 3, first + 2, 2 * first + 1, unsigned(static_cast<signed char>(first))}[i % 4];
            }));
}

__global__ void wide_atomic_access(unsigned* data) {
  unsigned long long low, high;
  asm volatile("ld.relaxed.gpu.v2.u64 {%0, %1}, [%2];"
               : "=l"(low), "=l"(high)
               : "l"(data + 4 * threadIdx.x)
               : "memory");
  asm volatile("st.relaxed.gpu.v2.u64 [%2], {%1, %0};" ::"l"(low), "l"(high), "l"(data + 4 * threadIdx.x) : "memory");
}
TEST(Ptx, WideAtomicAccess) {
  EXPECT_EQ(run(wide_atomic_access, 40, counting(160)), table(160, [](unsigned i) { return i ^ 2; }));
}

__global__ void reverse_through_shared(unsigned* data) {
  __shared__ unsigned tile[64];
  unsigned address, is_shared;
  asm("{ .reg .u64 t; .reg .pred p; cvta.to.shared.u64 t, %2; cvt.u32.u64 %0, t; isspacep.shared p, %2; selp.u32 %1, "
      "1, 0, p; }"
      : "=r"(address), "=r"(is_shared)
      : "l"(tile));
  asm volatile("st.shared.u32 [%0], %1; bar.sync 0;" ::"r"(address + 4 * threadIdx.x), "r"(data[threadIdx.x])
               : "memory");
  data[threadIdx.x] = tile[63 - threadIdx.x] + static_cast<unsigned*>(__cvta_shared_to_generic(address))[5] * is_shared;
}
TEST(Ptx, SharedAddresses) {
  EXPECT_EQ(run(reverse_through_shared, 64, counting(64)), table(64, [](unsigned i) { return 68 - i; }));
}

__global__ void atomics(unsigned* data) {
  unsigned old;
  asm volatile(
      "red.global.add.u32 [%0], %1; red.release.gpu.min.s32 [%0+4], %2; red.add.f32 [%0+8], 0f3f800000;"
      "red.add.noftz.f16x2 [%0+12], %3; fence.acq_rel.gpu; membar.cta;" ::"l"(data),
      "r"(threadIdx.x), "r"(-threadIdx.x), "r"(0x40003c00)
      : "memory");
  asm volatile("atom.inc.u32 %0, [%1], 9;" : "=r"(old) : "l"(data + 4) : "memory");
  asm volatile("atom.acq_rel.sys.cas.b32 %0, [%1], 0, 7;" : "=r"(old) : "l"(data + 5) : "memory");
  atomicAdd(data + 6, old);
}
TEST(Ptx, Atomics) {
  EXPECT_THAT(run(atomics, 64, Words(7)), ElementsAre(2016, -63, 0x42800000, 0x58005400, 4, 7, 63 * 7));
}

__global__ void scan_halves_of_a_warp(unsigned* data) {
  unsigned sum = data[threadIdx.x];
  for (int step = 1; step < 16; step *= 2) {
    asm volatile("{ .reg .u32 t; .reg .pred p; shfl.sync.up.b32 t|p, %0, %1, 0x1000, -1; @p add.u32 %0, %0, t; }"
                 : "+r"(sum)
                 : "r"(step));
  }
  data[threadIdx.x] = sum;
}
TEST(Ptx, ShufflesSayWhetherTheyReach) {
  EXPECT_EQ(run(scan_halves_of_a_warp, 64, Words(64, 3)), table(64, [](unsigned i) { return 3 * (i % 16 + 1); }));
}

__global__ void collectives(unsigned* out) {
  unsigned* own = out + threadIdx.x;
  asm volatile(
      "{ .reg .pred p, q; setp.lt.u32 p, %5, 3; vote.sync.ballot.b32 %0, !p, 0xffffffff;"
      "match.any.sync.b32 %1, %6, -1; redux.sync.max.u32 %2, %5, -1; bar.red.popc.u32 %3, 0, p;"
      "match.all.sync.b32 %4|q, %5, -1; @!q activemask.b32 %4; }"
      : "=r"(own[0]), "=r"(own[32]), "=r"(own[64]), "=r"(own[96]), "=r"(own[128])
      : "r"(threadIdx.x), "r"(threadIdx.x / 8));
}
TEST(Ptx, Collectives) {
  EXPECT_EQ(run(collectives, 32, Words(160)),
            table(160, [](unsigned i) { return Words{~7u, 0xffu << i % 32 / 8 * 8, 31, 3, ~0u}[i / 32]; }));
}

__device__ __noinline__ void exit_if(bool condition) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p exit; }" ::"r"(int{condition}));
}
__global__ void odd_threads_exit(unsigned* out) {
  exit_if(threadIdx.x % 2);
  out[threadIdx.x] = 1;
}
TEST(Ptx, Exit) {
  EXPECT_EQ(run(odd_threads_exit, 40, Words(40)), table(40, [](unsigned i) { return 1 - i % 2; }));
}

__global__ void copy_and_wait(unsigned* data) {
  __shared__ alignas(16) unsigned tile[256];
  __shared__ unsigned long long barrier;
  const unsigned t = threadIdx.x, at = shared_address(&barrier);
  if (t == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(at) : "memory");
  __syncthreads();
  for (int phase = 0; phase < 3; ++phase) {
    if (phase == 1) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.commit_group; cp.async.wait_group 0;" ::"r"(
                       shared_address(tile + 4 * t)),
                   "l"(data + 4 * t), "r"(t % 5 * 4)
                   : "memory");
    }
    asm volatile(
        "{ .reg .b64 state; .reg .pred p; mbarrier.arrive.shared.b64 state, [%0];"
        "wait: mbarrier.test_wait.shared.b64 p, [%0], state; @p bra done; nanosleep.u32 20; bra wait; done: }" ::"r"(at)
        : "memory");
  }
  for (unsigned i = 4 * t; i < 4 * t + 4; ++i) data[i] = tile[255 - i];
}
TEST(Ptx, AsynchronousCopiesAndTheirBarriers) {
  EXPECT_EQ(run(copy_and_wait, 64, counting(256)),
            table(256, [](unsigned i) { return (255 - i) % 4 < (255 - i) / 4 % 5 ? 255 - i : 0; }));
}

__host__ __device__ int left_factor(unsigned row, unsigned k) { return (row * 7 + k * k) % 11; }
__host__ __device__ int right_factor(unsigned k, unsigned column) { return (k * 3 + column * column * column) % 13; }

__global__ void multiply_matrices(unsigned* product) {
  __shared__ alignas(16) __half left[16][16], right[16][8];
  const unsigned t = threadIdx.x;
  for (unsigned i = t; i < 256; i += 32) {
    left[i / 16][i % 16] = left_factor(i / 16, i % 16);
    if (i < 128) right[i / 8][i % 8] = right_factor(i / 8, i % 8);
  }
  __syncwarp();
  float d[4] = {1, 1, 1, 1};
  asm volatile(
      "{ .reg .b32 a<4>, b<2>; ldmatrix.sync.aligned.m8n8.x4.shared.b16 {a0, a1, a2, a3}, [%4];"
      "ldmatrix.sync.aligned.x2.trans.m8n8.shared.b16 {b0, b1}, [%5];"
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {a0, a1, a2, a3}, {b0, b1}, {%0, %1, %2, "
      "%3}; }"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(shared_address(&left[t % 16][t / 16 * 8])), "r"(shared_address(right[t % 16]))
      : "memory");
  for (unsigned i = 0; i < 4; ++i) product[(t / 4 + i / 2 * 8) * 8 + t % 4 * 2 + i % 2] = d[i];
}

__global__ void multiply_bytes(unsigned* product) {
  const unsigned t = threadIdx.x;
  unsigned a[2] = {}, b = 0, d[4];
  for (unsigned i = 0; i < 4; ++i) {
    for (unsigned half = 0; half < 2; ++half) a[half] |= left_factor(t / 4 + 8 * half, t % 4 * 4 + i) << 8 * i;
    b |= right_factor(t % 4 * 4 + i, t / 4) << 8 * i;
  }
  asm("mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {1, 1, 1, 1};"
      : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(b));
  for (unsigned i = 0; i < 4; ++i) product[(t / 4 + i / 2 * 8) * 8 + t % 4 * 2 + i % 2] = d[i];
}

TEST(Ptx, Matrices) {
  const Words product = table(128, [](unsigned i) {
    int sum = 1;
    for (unsigned k = 0; k < 16; ++k) sum += left_factor(i / 8, k) * right_factor(k, i % 8);
    return sum;
  });
  EXPECT_EQ(run(multiply_matrices, 32, Words(128)), product);
  EXPECT_EQ(run(multiply_bytes, 32, Words(128)), product);
}

}  // namespace

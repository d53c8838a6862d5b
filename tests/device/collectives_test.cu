// Warp functions and cooperative groups, in whole and partial warps.
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>

#include <numeric>

#include "on_device.hpp"

namespace heddle::test {
namespace {

namespace cg = cooperative_groups;

/// Runs `function(rank)` in one block, and expects what `wanted(rank)` gives.
template <class Function, class Wanted>
void check_block(int threads, Function function, Wanted wanted) {
  std::vector<int> ranks(threads);
  std::iota(ranks.begin(), ranks.end(), 0);
  using Output = decltype(wanted(0));
  const std::vector<Output> seen = on_device<Output>(ranks, function, threads);
  for (const int rank : ranks) ASSERT_EQ(seen[rank], wanted(rank)) << "in thread " << rank;
}

template <std::size_t kCount>
using Ints = std::array<long long, kCount>;

/// The sum of the numbers from `first` to `last`, `step` apart.
constexpr int series(int first, int last, int step = 1) { return (first + last) * ((last - first) / step + 1) / 2; }

TEST(Warp, ReducesOverPartOfAWarp) {
  check_block(
      40, [] __device__(int t) { return __reduce_add_sync(t % 2 ? 0xaaaaaaaa : 0x55555555, t); },
      [](int t) { return t < 32 ? series(t % 2, 30 + t % 2, 2) : series(32 + t % 2, 38 + t % 2, 2); });
}

TEST(Warp, MatchesAllSixtyFourBits) {
  check_block(
      32,
      [] __device__(int t) {
        int same = 0, different = 1;
        const unsigned all = __match_all_sync(~0u, 1.5, &same), none = __match_all_sync(~0u, t, &different);
        return Ints<5>{__match_any_sync(~0u, (t / 16ll) << 40), all, same, none, different};
      },
      [](int t) { return Ints<5>{t < 16 ? 0x0000ffff : 0xffff0000, 0xffffffff, 1, 0, 0}; });
}

TEST(Warp, FunctionsWithoutAMaskActOnTheActiveLanes) {
  check_block(
      64,
      [] __device__(int t) {
        const int neighbour = __shfl_xor(t, 1);
        return Ints<3>{neighbour, __any(t == 40), t % 32 < 8 ? __ballot(t % 2) : 0};
      },
      [](int t) { return Ints<3>{t ^ 1, t >= 32, t % 32 < 8 ? 0xaa : 0}; });
}

TEST(Warp, ShufflesAndAddsNarrowFloats) {
  check_block(
      64,
      [] __device__(int t) {
        __shared__ half totals[2];
        if (t < 2) totals[t] = 0;
        __syncthreads();
        atomicAdd(&totals[t % 2], half(t));
        __syncthreads();
        return Ints<2>{totals[t % 2], __shfl_xor_sync(~0u, nv_bfloat162(0, t), 3).y};
      },
      [](int t) { return Ints<2>{series(t % 2, 62 + t % 2, 2), t ^ 3}; });
}

TEST(Block, CountsInALoop) {
  check_block(
      100,
      [] __device__(int t) {
        int total = 0;
        for (int limit = 10; __syncthreads_or(t >= limit); limit += 10) total += __syncthreads_count(t < limit);
        return total;
      },
      [](int) { return series(10, 90, 10); });
}

TEST(Groups, TilesReduceScanAndVote) {
  check_block(
      96,
      [] __device__(int t) {
        const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
        const cg::thread_block_tile<4> tile = cg::tiled_partition<4>(warp);
        return Ints<8>{cg::reduce(warp, t, cg::greater<int>()),
                       cg::reduce(tile, t, cg::plus<int>()),
                       cg::exclusive_scan(tile, t),
                       tile.ballot(t % 4 == 1),
                       tile.meta_group_rank(),
                       warp.meta_group_size(),
                       tile.shfl(make_int3(0, 0, t), 2).z,
                       tile.shfl_down(t, 1)};
      },
      [](int t) {
        const int first = t / 4 * 4;
        return Ints<8>{t | 31,    series(first, first + 3),  series(first, t) - t, 2, t % 32 / 4, 3,
                       first + 2, std::min(t + 1, first + 3)};
      });
}

TEST(Groups, PartitionsRankTheirOwnLanes) {
  check_block(
      32,
      [] __device__(int t) {
        const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
        const cg::coalesced_group alike = cg::labeled_partition(warp, t % 4), side = cg::binary_partition(warp, t >= 5);
        return Ints<7>{alike.thread_rank(),
                       alike.meta_group_rank(),
                       cg::reduce(alike, t, cg::plus<int>()),
                       alike.ballot(t >= 16),
                       side.size(),
                       side.shfl_up(t, 1),
                       cg::tiled_partition(side, 4).thread_rank()};
      },
      [](int t) {
        return Ints<7>{t / 4,
                       t % 4,
                       series(t % 4, 28 + t % 4, 4),
                       0xf0,
                       t < 5 ? 5 : 27,
                       t == 0 || t == 5 ? t : t - 1,
                       (t < 5 ? t : t - 5) % 4};
      });
}

TEST(Groups, CoalescedThreadsShareOneAtomic) {
  check_block(
      64,
      [] __device__(int t) {
        __shared__ int next, taken[64];
        next = 0, taken[t] = 0;
        __syncthreads();
        if (t % 3 == 0) {
          const cg::coalesced_group active = cg::coalesced_threads();
          const int first = active.thread_rank() == 0 ? atomicAdd(&next, active.size()) : 0;
          atomicAdd(&taken[active.shfl(first, 0) + active.thread_rank()], 1);
        }
        __syncthreads();
        return taken[t];
      },
      [](int t) { return int{t < 22}; });
}

__device__ int sum_over(const cg::thread_group& group, int* scratch, int value) {
  const int rank = group.thread_rank();
  for (int half = group.size() / 2; half > 0; half /= 2) {
    scratch[rank] = value;
    group.sync();
    if (rank < half) value += scratch[rank + half];
    group.sync();
  }
  return rank == 0 ? value : 0;
}

TEST(Groups, OneFunctionServesBlocksAndTiles) {
  check_block(
      64,
      [] __device__(int t) {
        __shared__ int scratch[64];
        const cg::thread_block block = cg::this_thread_block();
        const int of_block = sum_over(block, scratch, t);
        return Ints<2>{of_block, sum_over(cg::tiled_partition(block, 16), scratch + t / 16 * 16, t)};
      },
      [](int t) { return Ints<2>{t == 0 ? series(0, 63) : 0, t % 16 == 0 ? series(t, t + 15) : 0}; });
}

TEST(Groups, TilesMaySpanWarps) {
  check_block(
      256,
      [] __device__(int t) {
        __shared__ cg::block_tile_memory<256> memory;
        __shared__ int scratch[256];
        const auto half = cg::tiled_partition<128>(cg::this_thread_block(memory));
        const auto quarter = cg::tiled_partition<64>(half);
        // The tiles synchronise different numbers of times, so a barrier for the block would not do.
        long long repeated = 0;
        for (int round = 0; round <= t / 64; ++round) repeated += cg::reduce(quarter, 1ll << 32, cg::plus<long long>());
        return Ints<8>{repeated >> 32,
                       quarter.meta_group_rank(),
                       half.shfl(t, 70),
                       quarter.any(t == 100) + 2 * half.all(t < 200),
                       cg::inclusive_scan(half, t),
                       cg::exclusive_scan(quarter, t, cg::greater<int>()),
                       cg::invoke_one_broadcast(
                           quarter, [](int rank) { return 2 * rank; }, t),
                       sum_over(half, scratch + t / 128 * 128, t)};
      },
      [](int t) {
        const int half = t / 128 * 128;
        return Ints<8>{64 * (t / 64 + 1), t / 64 % 2,         half + 70,    (t / 64 == 1) + 2 * (t < 128),
                       series(half, t),   t % 64 ? t - 1 : 0, t / 64 * 128, t == half ? series(t, t + 127) : 0};
      });
}

TEST(Block, HasAtomicsWithAnOrderAndAScope) {
  check_block(
      64,
      [] __device__(int t) {
        __shared__ int sum, owner;
        const cg::thread_block block = cg::this_thread_block();
        cg::invoke_one(block, [] { sum = 0, owner = -1; });
        block.barrier_wait(block.barrier_arrive());
        int expected = -1;
        __nv_atomic_add(&sum, t, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_BLOCK);
        const bool won =
            __nv_atomic_compare_exchange_n(&owner, &expected, t, false, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_ACQUIRE);
        __nv_atomic_thread_fence(__NV_ATOMIC_SEQ_CST);
        const int winners = __syncthreads_count(won);
        return Ints<2>{winners, __nv_atomic_load_n(&sum, __NV_ATOMIC_ACQUIRE)};
      },
      [](int) { return Ints<2>{1, series(0, 63)}; });
}

}  // namespace
}  // namespace heddle::test

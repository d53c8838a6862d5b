// Cooperative groups: the grid, the block, its tiles, and the lanes that happen to run together.
#pragma once
#define _COOPERATIVE_GROUPS_H_

#if defined(__cplusplus) && defined(__CUDA__)

#include "device_language.h"

/// heddlecc defines it for each kind of device.
extern "C" __device__ void __nv_heddle_grid_sync();

namespace cooperative_groups {
namespace details {

__HEDDLE_DEVICE unsigned lane() { return __nvvm_read_ptx_sreg_laneid(); }
__HEDDLE_DEVICE unsigned lanes_below() { return __nvvm_read_ptx_sreg_lanemask_lt(); }
__HEDDLE_DEVICE unsigned first_lanes(unsigned count) { return count < 32 ? (1u << count) - 1 : ~0u; }

/// Traps unless `size` is a power of two up to 32.
__HEDDLE_DEVICE unsigned checked_tile_size(unsigned size) {
  if (size > 32 || __popc(size) != 1) __trap();
  return size;
}

template <class Count>
__HEDDLE_DEVICE Count volume(dim3 extent) {
  return static_cast<Count>(extent.x) * extent.y * extent.z;
}
template <class Count>
__HEDDLE_DEVICE Count linear(dim3 index, dim3 extent) {
  return index.x + extent.x * (index.y + static_cast<Count>(extent.y) * index.z);
}

/// Moves a trivially copyable value between lanes. `move_word` is a shuffle of one word.
template <class T, class MoveWord>
__HEDDLE_DEVICE T shuffle(T value, MoveWord move_word) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(T));
#pragma unroll
  for (unsigned i = 0; i < sizeof(words) / 4; ++i) words[i] = move_word(words[i]);
  __builtin_memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

/// What all groups within a warp can do. `Group` provides `lanes()`, and `to_ranks()`, which turns a set of lanes into
/// the set of their ranks.
template <class Group>
class warp_collectives {
 public:
  __HEDDLE_DEVICE_MEMBER void sync() const { __syncwarp(self().lanes()); }
  __HEDDLE_DEVICE_MEMBER int any(int predicate) const { return __any_sync(self().lanes(), predicate); }
  __HEDDLE_DEVICE_MEMBER int all(int predicate) const { return __all_sync(self().lanes(), predicate); }
  __HEDDLE_DEVICE_MEMBER unsigned ballot(int predicate) const {
    return self().to_ranks(__ballot_sync(self().lanes(), predicate));
  }
  template <class T>
  __HEDDLE_DEVICE_MEMBER unsigned match_any(T value) const {
    return self().to_ranks(__match_any_sync(self().lanes(), value));
  }
  template <class T>
  __HEDDLE_DEVICE_MEMBER unsigned match_all(T value, int& all_equal) const {
    return self().to_ranks(__match_all_sync(self().lanes(), value, &all_equal));
  }

 private:
  __HEDDLE_DEVICE_MEMBER const Group& self() const { return static_cast<const Group&>(*this); }
};

/// A barrier in two steps. All of it happens in the second, which is no less than a program may count on.
template <class Group>
struct split_barrier {
  struct arrival_token {};

  __HEDDLE_DEVICE_MEMBER static arrival_token barrier_arrive() { return {}; }
  __HEDDLE_DEVICE_MEMBER static void barrier_wait(arrival_token&&) { Group::sync(); }
};

}  // namespace details

class thread_block : public details::split_barrier<thread_block> {
 public:
  /// Unlike `__syncthreads`, it lets a warp's threads arrive from different branches.
  __HEDDLE_DEVICE_MEMBER static void sync() { __nvvm_barrier_sync(0); }
  __HEDDLE_DEVICE_MEMBER static unsigned thread_rank() { return details::linear<unsigned>(threadIdx, blockDim); }
  __HEDDLE_DEVICE_MEMBER static unsigned num_threads() { return details::volume<unsigned>(blockDim); }
  __HEDDLE_DEVICE_MEMBER static unsigned size() { return num_threads(); }
  __HEDDLE_DEVICE_MEMBER static dim3 group_index() { return blockIdx; }
  __HEDDLE_DEVICE_MEMBER static dim3 thread_index() { return threadIdx; }
  __HEDDLE_DEVICE_MEMBER static dim3 dim_threads() { return blockDim; }
  __HEDDLE_DEVICE_MEMBER static dim3 group_dim() { return blockDim; }
};

class grid_group : public details::split_barrier<grid_group> {
  typedef unsigned long long Count;

 public:
  /// The kernel must have been launched with cudaLaunchCooperativeKernel.
  __HEDDLE_DEVICE_MEMBER static void sync() { __nv_heddle_grid_sync(); }
  __HEDDLE_DEVICE_MEMBER static bool is_valid() { return true; }
  __HEDDLE_DEVICE_MEMBER static Count block_rank() { return details::linear<Count>(blockIdx, gridDim); }
  __HEDDLE_DEVICE_MEMBER static Count thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  __HEDDLE_DEVICE_MEMBER static Count num_blocks() { return details::volume<Count>(gridDim); }
  __HEDDLE_DEVICE_MEMBER static Count num_threads() { return num_blocks() * thread_block::size(); }
  __HEDDLE_DEVICE_MEMBER static Count size() { return num_threads(); }
  __HEDDLE_DEVICE_MEMBER static dim3 block_index() { return blockIdx; }
  __HEDDLE_DEVICE_MEMBER static dim3 thread_index() {
    return dim3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                blockIdx.z * blockDim.z + threadIdx.z);
  }
  __HEDDLE_DEVICE_MEMBER static dim3 dim_threads() {
    return dim3(gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z);
  }
  __HEDDLE_DEVICE_MEMBER static dim3 dim_blocks() { return gridDim; }
  __HEDDLE_DEVICE_MEMBER static dim3 group_dim() { return gridDim; }
};

namespace details {

/// `Size` neighbouring lanes.
template <unsigned Size>
class warp_tile : public warp_collectives<warp_tile<Size>> {
 public:
  __HEDDLE_DEVICE_MEMBER static constexpr unsigned size() { return Size; }
  __HEDDLE_DEVICE_MEMBER static unsigned thread_rank() { return lane() % Size; }

#define __HEDDLE_SHUFFLE(name, Lane)                                                                  \
  template <class T>                                                                                  \
  __HEDDLE_DEVICE_MEMBER static T name(T value, Lane lane) {                                          \
    return shuffle(value, [=](unsigned word) { return __##name##_sync(lanes(), word, lane, Size); }); \
  }
  __HEDDLE_SHUFFLE(shfl, int)
  __HEDDLE_SHUFFLE(shfl_up, unsigned)
  __HEDDLE_SHUFFLE(shfl_down, unsigned)
  __HEDDLE_SHUFFLE(shfl_xor, unsigned)
#undef __HEDDLE_SHUFFLE

  __HEDDLE_DEVICE_MEMBER static unsigned lanes() { return first_lanes(Size) << first_lane(); }
  __HEDDLE_DEVICE_MEMBER static unsigned to_ranks(unsigned some_lanes) { return some_lanes >> first_lane(); }

 protected:
  template <class Parent>
  __HEDDLE_DEVICE_MEMBER static void start(const Parent&) {}

 private:
  __HEDDLE_DEVICE_MEMBER static unsigned first_lane() { return lane() & 31 & ~(Size - 1); }
};

/// Waits for `warps` whole warps. `arrivals` has counted every earlier meeting of the same warps, and nothing else.
__HEDDLE_DEVICE void meet(unsigned* arrivals, unsigned warps) {
  __threadfence_block();
  __syncwarp();
  const unsigned earlier = __shfl_sync(~0u, lane() == 0 ? atomicAdd_block(arrivals, 1) : 0, 0);
  const unsigned last = earlier | (warps - 1);
  while (static_cast<int>(*static_cast<volatile unsigned*>(arrivals) - last) <= 0) __nanosleep(0);
  __threadfence_block();
  __syncwarp();
}

/// Where a warp leaves a value for the others of its tile.
template <unsigned Words>
__HEDDLE_DEVICE_MEMBER inline unsigned* mailbox(unsigned warp) {
  __shared__ unsigned boxes[32][Words];
  return boxes[warp];
}

/// `Size` neighbouring threads of several warps, which meet through shared memory.
template <unsigned Size>
class multi_warp_tile {
 public:
  static constexpr unsigned kWarps = Size / 32;

  __HEDDLE_DEVICE_MEMBER static constexpr unsigned size() { return Size; }
  __HEDDLE_DEVICE_MEMBER static unsigned thread_rank() { return thread_block::thread_rank() % Size; }
  __HEDDLE_DEVICE_MEMBER static void sync() { meet(arrivals(), kWarps); }

  /// All threads must name the same `rank`.
  template <class T>
  __HEDDLE_DEVICE_MEMBER static T shfl(T value, unsigned rank) {
    const unsigned warp = rank % Size / 32;
    return fold(value, rank % 32, warp, warp, [](T first, T) { return first; });
  }
  __HEDDLE_DEVICE_MEMBER static int any(int predicate) {
    return fold(__any_sync(~0u, predicate), 0, 0, kWarps - 1, [](int a, int b) { return a | b; });
  }
  __HEDDLE_DEVICE_MEMBER static int all(int predicate) { return !any(!predicate); }

  /// Combines, in order, the values that lane `holder` has in the tile's warps from `first` to `last`.
  template <class T, class Operator>
  __HEDDLE_DEVICE_MEMBER static T fold(T value, unsigned holder, unsigned first, unsigned last, Operator combine) {
    constexpr unsigned kWords = (sizeof(T) + 3) / 4;
    const unsigned warp = thread_block::thread_rank() / 32, base = warp - warp % kWarps;
    if (lane() == holder) __builtin_memcpy(mailbox<kWords>(warp), &value, sizeof(T));
    sync();
    T result = value;
    for (unsigned other = first; other <= last; ++other) {
      __builtin_memcpy(static_cast<void*>(&value), mailbox<kWords>(base + other), sizeof(T));
      result = other == first ? value : static_cast<T>(combine(result, value));
    }
    sync();
    return result;
  }

  __HEDDLE_DEVICE_MEMBER static unsigned* arrivals() {
    __shared__ unsigned counts[1024 / Size];
    return counts + thread_block::thread_rank() / Size;
  }

 protected:
  /// All of `parent` takes part. An earlier tile of this size may still be using the count.
  template <class Parent>
  __HEDDLE_DEVICE_MEMBER static void start(const Parent& parent) {
    parent.sync();
    if (thread_rank() == 0) *arrivals() = 0;
    parent.sync();
  }
};

template <unsigned Size, bool = (Size > 32)>
struct tile_of_size {
  typedef warp_tile<Size> type;
};
template <unsigned Size>
struct tile_of_size<Size, true> {
  typedef multi_warp_tile<Size> type;
};

}  // namespace details

/// `Size` neighbouring threads. A tile of any parent converts to the tile whose `Parent` is void.
template <unsigned Size, class Parent = void>
class thread_block_tile;

template <unsigned Size>
class thread_block_tile<Size, void> : public details::tile_of_size<Size>::type {
  static_assert(Size != 0 && Size <= 1024 && (Size & (Size - 1)) == 0,
                "The size of a tile must be a power of two up to 1024");

 public:
  __HEDDLE_DEVICE_MEMBER thread_block_tile(unsigned rank_in_parent, unsigned parent_size)
      : meta_rank_(rank_in_parent / Size), meta_size_((parent_size + Size - 1) / Size) {}

  __HEDDLE_DEVICE_MEMBER static constexpr unsigned num_threads() { return Size; }
  __HEDDLE_DEVICE_MEMBER unsigned meta_group_rank() const { return meta_rank_; }
  __HEDDLE_DEVICE_MEMBER unsigned meta_group_size() const { return meta_size_; }

 private:
  unsigned meta_rank_, meta_size_;
};

template <unsigned Size, class Parent>
class thread_block_tile : public thread_block_tile<Size> {
 public:
  __HEDDLE_DEVICE_MEMBER explicit thread_block_tile(const Parent& parent)
      : thread_block_tile<Size>(parent.thread_rank(), parent.size()) {
    this->start(parent);
  }
};

/// Any set of a warp's lanes, ranked in the order of their numbers.
class coalesced_group : public details::warp_collectives<coalesced_group> {
 public:
  __HEDDLE_DEVICE_MEMBER explicit coalesced_group(unsigned lanes, unsigned meta_rank = 0, unsigned meta_size = 1)
      : lanes_(lanes), meta_rank_(meta_rank), meta_size_(meta_size) {}

  __HEDDLE_DEVICE_MEMBER unsigned num_threads() const { return __popc(lanes_); }
  __HEDDLE_DEVICE_MEMBER unsigned size() const { return num_threads(); }
  __HEDDLE_DEVICE_MEMBER unsigned thread_rank() const { return __popc(lanes_ & details::lanes_below()); }
  __HEDDLE_DEVICE_MEMBER unsigned meta_group_rank() const { return meta_rank_; }
  __HEDDLE_DEVICE_MEMBER unsigned meta_group_size() const { return meta_size_; }

  template <class T>
  __HEDDLE_DEVICE_MEMBER T shfl(T value, unsigned rank) const {
    const unsigned mask = lanes_, source = lane_of(rank % size());
    return details::shuffle(value, [=](unsigned word) { return __shfl_sync(mask, word, source); });
  }
  template <class T>
  __HEDDLE_DEVICE_MEMBER T shfl_up(T value, unsigned delta) const {
    return shfl(value, delta <= thread_rank() ? thread_rank() - delta : thread_rank());
  }
  template <class T>
  __HEDDLE_DEVICE_MEMBER T shfl_down(T value, unsigned delta) const {
    return shfl(value, delta < size() - thread_rank() ? thread_rank() + delta : thread_rank());
  }

  __HEDDLE_DEVICE_MEMBER unsigned lanes() const { return lanes_; }
  __HEDDLE_DEVICE_MEMBER unsigned to_ranks(unsigned some_lanes) const {
    unsigned ranks = 0;
    for (unsigned rest = lanes_, rank = 1; rest != 0; rest &= rest - 1, rank <<= 1)
      ranks |= some_lanes & rest & -rest ? rank : 0;
    return ranks;
  }
  /// The run of `count` ranks that holds the caller.
  __HEDDLE_DEVICE_MEMBER coalesced_group tile(unsigned count) const {
    const unsigned index = thread_rank() / count;
    const unsigned wanted =
        details::first_lanes(lane_of((index + 1) * count)) & ~details::first_lanes(lane_of(index * count));
    return coalesced_group(lanes_ & wanted, index, (size() + count - 1) / count);
  }

 private:
  /// Above 31 if there is no such rank.
  __HEDDLE_DEVICE_MEMBER unsigned lane_of(unsigned rank) const { return __fns(lanes_, 0, rank + 1); }

  unsigned lanes_, meta_rank_, meta_size_;
};

/// A block, or a group within one, chosen at run time.
class thread_group {
 public:
  __HEDDLE_DEVICE_MEMBER thread_group(const thread_block&) : kind_(Kind::Block), size_(thread_block::size()) {}
  template <unsigned Size>
  __HEDDLE_DEVICE_MEMBER thread_group(const details::multi_warp_tile<Size>& tile)
      : kind_(Kind::Warps), size_(Size), arrivals_(tile.arrivals()) {}
  template <class Group>
  __HEDDLE_DEVICE_MEMBER thread_group(const details::warp_collectives<Group>& group)
      : kind_(Kind::Lanes), lanes_(static_cast<const Group&>(group).lanes()), size_(lanes_.size()) {}

  __HEDDLE_DEVICE_MEMBER void sync() const {
    if (kind_ == Kind::Block) thread_block::sync();
    if (kind_ == Kind::Warps) details::meet(arrivals_, size_ / 32);
    if (kind_ == Kind::Lanes) lanes_.sync();
  }
  __HEDDLE_DEVICE_MEMBER unsigned thread_rank() const {
    if (kind_ == Kind::Lanes) return lanes_.thread_rank();
    return kind_ == Kind::Block ? thread_block::thread_rank() : thread_block::thread_rank() % size_;
  }
  __HEDDLE_DEVICE_MEMBER unsigned num_threads() const { return size_; }
  __HEDDLE_DEVICE_MEMBER unsigned size() const { return size_; }

  __HEDDLE_DEVICE_MEMBER thread_group tile(unsigned count) const {
    const unsigned from_warp_on = thread_block::size() - (thread_block::thread_rank() - details::lane());
    return (kind_ == Kind::Lanes ? lanes_ : coalesced_group(details::first_lanes(from_warp_on))).tile(count);
  }

 private:
  enum class Kind { Block, Warps, Lanes };

  Kind kind_;
  coalesced_group lanes_{0};
  unsigned size_;
  unsigned* arrivals_ = nullptr;
};

/// Older GPUs need this for tiles larger than a warp. Heddle's find their own memory.
template <unsigned MaxBlockSize = 1024>
struct block_tile_memory {};

template <unsigned MaxBlockSize>
__HEDDLE_DEVICE thread_block this_thread_block(block_tile_memory<MaxBlockSize>&) {
  return thread_block();
}
__HEDDLE_DEVICE thread_block this_thread_block() { return thread_block(); }
__HEDDLE_DEVICE grid_group this_grid() { return grid_group(); }
__HEDDLE_DEVICE thread_block_tile<1> this_thread() {
  return thread_block_tile<1>(thread_block::thread_rank(), thread_block::size());
}
__HEDDLE_DEVICE coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <unsigned Size, class Parent>
__HEDDLE_DEVICE thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<Size, Parent>(parent);
}
__HEDDLE_DEVICE thread_group tiled_partition(const thread_group& parent, unsigned size) {
  return parent.tile(details::checked_tile_size(size));
}
__HEDDLE_DEVICE coalesced_group tiled_partition(const coalesced_group& parent, unsigned size) {
  return parent.tile(details::checked_tile_size(size));
}

template <class Group>
__HEDDLE_DEVICE coalesced_group binary_partition(const Group& parent, bool side) {
  const unsigned ayes = __ballot_sync(parent.lanes(), side), noes = __ballot_sync(parent.lanes(), !side);
  const bool split = ayes != 0 && noes != 0;
  return coalesced_group(side ? ayes : noes, split && side, split ? 2 : 1);
}
template <class Group, class Label>
__HEDDLE_DEVICE coalesced_group labeled_partition(const Group& parent, Label label) {
  const unsigned alike = __match_any_sync(parent.lanes(), label), leader = __ffs(alike) - 1;
  const unsigned leaders = __ballot_sync(parent.lanes(), details::lane() == leader);
  return coalesced_group(alike, __popc(leaders & details::first_lanes(leader)), __popc(leaders));
}

/// One thread of the group makes the call.
template <class Group, class Function, class... Arguments>
__HEDDLE_DEVICE void invoke_one(const Group& group, Function&& function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(static_cast<Arguments&&>(arguments)...);
}
/// The same, and all get the result.
template <class Group, class Function, class... Arguments>
__HEDDLE_DEVICE auto invoke_one_broadcast(const Group& group, Function&& function, Arguments&&... arguments)
    -> __remove_cvref(decltype(function(static_cast<Arguments&&>(arguments)...))) {
  typedef __remove_cvref(decltype(function(static_cast<Arguments&&>(arguments)...))) Result;
  struct Bytes {
    unsigned char of[sizeof(Result)];
  } bytes = {};
  if (group.thread_rank() == 0) {
    const Result result = function(static_cast<Arguments&&>(arguments)...);
    bytes = __builtin_bit_cast(Bytes, result);
  }
  return __builtin_bit_cast(Result, group.shfl(bytes, 0));
}

template <class Group>
__HEDDLE_DEVICE void sync(const Group& group) {
  group.sync();
}
template <class Group>
__HEDDLE_DEVICE auto thread_rank(const Group& group) -> decltype(group.thread_rank()) {
  return group.thread_rank();
}
template <class Group>
__HEDDLE_DEVICE auto group_size(const Group& group) -> decltype(group.size()) {
  return group.size();
}

}  // namespace cooperative_groups

#endif

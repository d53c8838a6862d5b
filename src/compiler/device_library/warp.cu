// NVVM's warp intrinsics: shuffles, votes, matches and reductions.
#include "support.hpp"

using namespace heddle::device;

namespace {

HEDDLE_INLINE int lane() { return __nvvm_read_ptx_sreg_laneid(); }

struct Source {
  int wanted;
  bool is_in_range;

  HEDDLE_INLINE int actual() const { return is_in_range ? wanted : lane(); }
};

/// The last operand of a shuffle, decoded for the calling lane.
struct Segment {
  int bits;  ///< Those of a lane's number that select its segment.
  int first;
  int limit;  ///< A source beyond this lane is out of range, and the caller keeps its own value.

  HEDDLE_INLINE explicit Segment(int packed)
      : bits(packed >> 8 & 31), first(lane() & bits), limit(first | (packed & 31 & ~bits)) {}
  HEDDLE_INLINE Source at_most_limit(int source) const { return {source, source <= limit}; }
  HEDDLE_INLINE Source at_least_limit(int source) const { return {source, source >= limit}; }
};

HEDDLE_INLINE Source source_idx(int index, Segment segment) {
  return segment.at_most_limit(segment.first | (index & ~segment.bits));
}
HEDDLE_INLINE Source source_up(int delta, Segment segment) { return segment.at_least_limit(lane() - delta); }
HEDDLE_INLINE Source source_down(int delta, Segment segment) { return segment.at_most_limit(lane() + delta); }
HEDDLE_INLINE Source source_bfly(int flips, Segment segment) { return segment.at_most_limit(lane() ^ flips); }

template <class T, class Combine>
HEDDLE_INLINE T reduce(unsigned mask, T value, Combine combine) {
  const unsigned present = __heddle_ballot(mask, true);
  if (present == kAllLanes) {
#pragma unroll
    for (int flips = kWarpSize / 2; flips > 0; flips /= 2)
      value = combine(value, static_cast<T>(__heddle_shuffle(mask, value, lane() ^ flips)));
    return value;
  }
  T result = __heddle_shuffle(mask, value, __builtin_ctz(present));
  for (unsigned rest = present & (present - 1); rest != 0; rest &= rest - 1) {
    result = combine(result, static_cast<T>(__heddle_shuffle(mask, value, __builtin_ctz(rest))));
  }
  return result;
}

}  // namespace

extern "C" {

__device__ int __heddle_nvvm_read_ptx_sreg_warpsize() { return kWarpSize; }
__device__ unsigned __heddle_nvvm_read_ptx_sreg_nwarpid() { return 64; }
__device__ unsigned __heddle_nvvm_read_ptx_sreg_warpid() {
  const unsigned row = __nvvm_read_ptx_sreg_tid_z() * __nvvm_read_ptx_sreg_ntid_y() + __nvvm_read_ptx_sreg_tid_y();
  return (row * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x()) / kWarpSize;
}
__device__ unsigned __heddle_nvvm_read_ptx_sreg_lanemask_eq() { return 1u << lane(); }
__device__ unsigned __heddle_nvvm_read_ptx_sreg_lanemask_ge() { return kAllLanes << lane(); }
__device__ unsigned __heddle_nvvm_read_ptx_sreg_lanemask_gt() { return kAllLanes << 1 << lane(); }
__device__ unsigned __heddle_nvvm_read_ptx_sreg_lanemask_le() { return ~__heddle_nvvm_read_ptx_sreg_lanemask_gt(); }
__device__ unsigned __heddle_nvvm_read_ptx_sreg_lanemask_lt() { return ~__heddle_nvvm_read_ptx_sreg_lanemask_ge(); }
__device__ unsigned __heddle_nvvm_activemask() { return __heddle_active_mask(); }
__device__ void __heddle_nvvm_bar_warp_sync(unsigned mask) { __heddle_warp_barrier(mask); }

#define HEDDLE_SHUFFLE_OF(mode, suffix, T)                                                                          \
  __device__ T __heddle_nvvm_shfl_sync_##mode##_##suffix(unsigned mask, T value, int operand, int segment) {        \
    return bit_cast<T>(                                                                                             \
        __heddle_shuffle(mask, bit_cast<unsigned>(value), source_##mode(operand & 31, Segment(segment)).actual())); \
  }
#define HEDDLE_SHUFFLE(mode)                                                                                      \
  HEDDLE_SHUFFLE_OF(mode, i32, unsigned)                                                                          \
  HEDDLE_SHUFFLE_OF(mode, f32, float) __device__ bool __heddle_shuffle_reaches_##mode(int operand, int segment) { \
    return source_##mode(operand & 31, Segment(segment)).is_in_range;                                             \
  }

HEDDLE_SHUFFLE(idx)
HEDDLE_SHUFFLE(up)
HEDDLE_SHUFFLE(down)
HEDDLE_SHUFFLE(bfly)

__device__ unsigned __heddle_nvvm_vote_ballot_sync(unsigned mask, bool predicate) {
  return __heddle_ballot(mask, predicate);
}
__device__ bool __heddle_nvvm_vote_any_sync(unsigned mask, bool predicate) {
  return __heddle_ballot(mask, predicate) != 0;
}
__device__ bool __heddle_nvvm_vote_all_sync(unsigned mask, bool predicate) {
  return __heddle_ballot(mask, !predicate) == 0;
}
__device__ bool __heddle_nvvm_vote_uni_sync(unsigned mask, bool predicate) {
  const unsigned ayes = __heddle_ballot(mask, predicate), noes = __heddle_ballot(mask, !predicate);
  return ayes == 0 || noes == 0;
}

__device__ unsigned __heddle_nvvm_match_any_sync_i32(unsigned mask, unsigned value) {
  unsigned alike = __heddle_ballot(mask, true);
#pragma nounroll
  for (unsigned bit = 1; bit != 0; bit <<= 1) {
    const unsigned set = __heddle_ballot(mask, value & bit);
    alike &= value & bit ? set : ~set;
  }
  return alike;
}
__device__ unsigned __heddle_nvvm_match_any_sync_i64(unsigned mask, Uint64 value) {
  const unsigned low = __heddle_nvvm_match_any_sync_i32(mask, static_cast<unsigned>(value));
  return low & __heddle_nvvm_match_any_sync_i32(mask, static_cast<unsigned>(value >> 32));
}

#define HEDDLE_REDUCTION(name, T, formula)                               \
  __device__ T __heddle_nvvm_redux_sync_##name(T value, unsigned mask) { \
    return reduce(mask, value, [](T a, T b) { return formula; });        \
  }

HEDDLE_REDUCTION(add, unsigned, a + b)
HEDDLE_REDUCTION(and, unsigned, (a & b))
HEDDLE_REDUCTION(or, unsigned, a | b)
HEDDLE_REDUCTION(xor, unsigned, a ^ b)
HEDDLE_REDUCTION(min, int, a < b ? a : b)
HEDDLE_REDUCTION(max, int, a < b ? b : a)
HEDDLE_REDUCTION(umin, unsigned, a < b ? a : b)
HEDDLE_REDUCTION(umax, unsigned, a < b ? b : a)
}

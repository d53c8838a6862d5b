// Reductions over a tile or a coalesced group. Every thread gets the result.
#pragma once

#include "scan.h"

#ifdef __CUDA__

namespace cooperative_groups {

template <unsigned Size, class T, class Operator>
__HEDDLE_DEVICE auto reduce(const details::warp_tile<Size>& tile, T value, Operator combine)
    -> decltype(combine(value, value)) {
  decltype(combine(value, value)) result = value;
#pragma unroll
  for (unsigned flips = Size / 2; flips > 0; flips /= 2) result = combine(result, tile.shfl_xor(result, flips));
  return result;
}

template <unsigned Size, class T, class Operator>
__HEDDLE_DEVICE auto reduce(const details::multi_warp_tile<Size>& tile, T value, Operator combine)
    -> decltype(combine(value, value)) {
  return tile.fold(reduce(details::warp_tile<32>(), value, combine), 0, 0, tile.kWarps - 1, combine);
}

template <class T, class Operator>
__HEDDLE_DEVICE auto reduce(const coalesced_group& group, T value, Operator combine)
    -> decltype(combine(value, value)) {
  const decltype(combine(value, value)) widened = value;
  return group.shfl(inclusive_scan(group, widened, combine), group.size() - 1);
}

/// `target` is an atomic of libcu++'s. These are complete once the group has synchronised.
template <class Group, class Atomic, class T, class Operator>
__HEDDLE_DEVICE void reduce_update_async(const Group& group, Atomic&& target, T value, Operator combine) {
  const auto total = reduce(group, value, combine);
  if (group.thread_rank() == 0) details::update(target, total, combine);
}
template <class Group, class Atomic, class T, class Operator>
__HEDDLE_DEVICE auto reduce_store_async(const Group& group, Atomic&& target, T value, Operator combine)
    -> decltype(target.store(value)) {
  const auto total = reduce(group, value, combine);
  if (group.thread_rank() == 0) target.store(total);
}
template <class Group, class Target, class T, class Operator>
__HEDDLE_DEVICE void reduce_store_async(const Group& group, Target* target, T value, Operator combine) {
  const auto total = reduce(group, value, combine);
  if (group.thread_rank() == 0) *target = total;
}

}  // namespace cooperative_groups

#endif

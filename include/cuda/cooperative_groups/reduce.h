// Reductions over a tile or a coalesced group. Every thread gets the result.
#pragma once

#include "scan.h"

#ifdef __CUDA__

namespace cooperative_groups {

template <unsigned Size, class Parent, class T, class Operator>
__HEDDLE_DEVICE auto reduce(const thread_block_tile<Size, Parent>& tile, T value, Operator combine)
    -> decltype(combine(value, value)) {
  decltype(combine(value, value)) result = value;
#pragma unroll
  for (unsigned flips = Size / 2; flips > 0; flips /= 2) result = combine(result, tile.shfl_xor(result, flips));
  return result;
}

template <class T, class Operator>
__HEDDLE_DEVICE auto reduce(const coalesced_group& group, T value, Operator combine)
    -> decltype(combine(value, value)) {
  const decltype(combine(value, value)) widened = value;
  return group.shfl(inclusive_scan(group, widened, combine), group.size() - 1);
}

}  // namespace cooperative_groups

#endif

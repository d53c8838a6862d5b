// Prefix sums over a tile or a coalesced group.
#pragma once

#include "../detail/group_operators.h"

#ifdef __CUDA__

namespace cooperative_groups {

template <class Group, class T, class Operator = plus<T>>
__HEDDLE_DEVICE T inclusive_scan(const Group& group, T value, Operator combine = Operator()) {
  for (unsigned distance = 1; distance < group.size(); distance *= 2) {
    const T before = group.shfl_up(value, distance);
    if (group.thread_rank() >= distance) value = combine(before, value);
  }
  return value;
}

/// The first thread gets `T()`.
template <class Group, class T, class Operator = plus<T>>
__HEDDLE_DEVICE T exclusive_scan(const Group& group, T value, Operator combine = Operator()) {
  const T before = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() == 0 ? T() : before;
}

}  // namespace cooperative_groups

#endif

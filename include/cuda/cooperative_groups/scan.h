// Prefix sums over a tile or a coalesced group.
#pragma once

#include "../detail/group_operators.h"

#ifdef __CUDA__

namespace cooperative_groups {

namespace details {

/// The combination of the values up to a thread's own, and of those before it. The first thread has none before it.
template <class T>
struct prefixes {
  T inclusive, exclusive;
};

template <class Group, class T, class Operator>
__HEDDLE_DEVICE prefixes<T> scan(const warp_collectives<Group>& base, T value, Operator combine) {
  const Group& group = static_cast<const Group&>(base);
  for (unsigned distance = 1; distance < group.size(); distance *= 2) {
    const T before = group.shfl_up(value, distance);
    if (group.thread_rank() >= distance) value = combine(before, value);
  }
  return {value, group.shfl_up(value, 1)};
}

template <unsigned Size, class T, class Operator>
__HEDDLE_DEVICE prefixes<T> scan(const multi_warp_tile<Size>& tile, T value, Operator combine) {
  const prefixes<T> own = scan(warp_tile<32>(), value, combine);
  const unsigned warp = tile.thread_rank() / 32;
  const T before = tile.fold(own.inclusive, 31, 0, warp == 0 ? 0 : warp - 1, combine);
  if (warp == 0) return own;
  return {combine(before, own.inclusive), lane() == 0 ? before : static_cast<T>(combine(before, own.exclusive))};
}

/// Combines `value` into an atomic of libcu++'s, and returns what that held.
template <class Atomic, class T, class Operator>
__HEDDLE_DEVICE T update(Atomic& target, T value, Operator combine) {
  auto old = target.load();
  while (!target.compare_exchange_weak(old, combine(old, value))) continue;
  return old;
}

/// A scan that starts from what `target` holds, and leaves the total there.
template <class Group, class Atomic, class T, class Operator>
__HEDDLE_DEVICE prefixes<T> scan_from(const Group& group, Atomic& target, T value, Operator combine) {
  const prefixes<T> own = scan(group, value, combine);
  const unsigned last = group.size() - 1;
  const T start = group.shfl(group.thread_rank() == last ? update(target, own.inclusive, combine) : value, last);
  return {combine(start, own.inclusive),
          group.thread_rank() == 0 ? start : static_cast<T>(combine(start, own.exclusive))};
}

}  // namespace details

template <class Group, class T, class Operator = plus<T>>
__HEDDLE_DEVICE T inclusive_scan(const Group& group, T value, Operator combine = Operator()) {
  return details::scan(group, value, combine).inclusive;
}

/// The first thread gets `T()`.
template <class Group, class T, class Operator = plus<T>>
__HEDDLE_DEVICE T exclusive_scan(const Group& group, T value, Operator combine = Operator()) {
  const T before = details::scan(group, value, combine).exclusive;
  return group.thread_rank() == 0 ? T() : before;
}

template <class Group, class Atomic, class T, class Operator = plus<T>>
__HEDDLE_DEVICE T inclusive_scan_update(const Group& group, Atomic&& target, T value, Operator combine = Operator()) {
  return details::scan_from(group, target, value, combine).inclusive;
}

template <class Group, class Atomic, class T, class Operator = plus<T>>
__HEDDLE_DEVICE T exclusive_scan_update(const Group& group, Atomic&& target, T value, Operator combine = Operator()) {
  return details::scan_from(group, target, value, combine).exclusive;
}

}  // namespace cooperative_groups

#endif

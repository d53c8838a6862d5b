// Copies that a group makes together. Each thread's share is done at once, so waiting only synchronises the group.
#pragma once

#include "../cooperative_groups.h"

#ifdef __CUDA__

namespace cooperative_groups {

/// Copies the smaller of the two counts of elements.
template <class Group, class T>
__HEDDLE_DEVICE void memcpy_async(const Group& group, T* to, size_t to_count, const T* from, size_t from_count) {
  for (size_t i = group.thread_rank(); i < min(to_count, from_count); i += group.size())
    __builtin_memcpy(to + i, from + i, sizeof(T));
}

template <class Group, class T>
__HEDDLE_DEVICE void memcpy_async(const Group& group, T* to, const T* from, size_t bytes) {
  const size_t count = bytes / sizeof(T), rest = bytes % sizeof(T);
  memcpy_async(group, to, count, from, count);
  memcpy_async(group, reinterpret_cast<char*>(to + count), rest, reinterpret_cast<const char*>(from + count), rest);
}
template <class Group>
__HEDDLE_DEVICE void memcpy_async(const Group& group, void* to, const void* from, size_t bytes) {
  memcpy_async(group, static_cast<char*>(to), bytes, static_cast<const char*>(from), bytes);
}

template <class Group>
__HEDDLE_DEVICE void wait(const Group& group) {
  group.sync();
}
template <unsigned StillPending, class Group>
__HEDDLE_DEVICE void wait_prior(const Group& group) {
  group.sync();
}

}  // namespace cooperative_groups

#endif

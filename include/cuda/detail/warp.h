// Shuffles, votes, matches and reductions within a warp. Those without `_sync` act on the lanes that are active.
#pragma once

#include "../host_defines.h"

__HEDDLE_DEVICE unsigned __activemask() { return __nvvm_activemask(); }

__HEDDLE_DEVICE unsigned __ballot_sync(unsigned mask, int predicate) {
  return __nvvm_vote_ballot_sync(mask, predicate);
}
__HEDDLE_DEVICE int __all_sync(unsigned mask, int predicate) { return __nvvm_vote_all_sync(mask, predicate); }
__HEDDLE_DEVICE int __any_sync(unsigned mask, int predicate) { return __nvvm_vote_any_sync(mask, predicate); }
__HEDDLE_DEVICE int __uni_sync(unsigned mask, int predicate) { return __nvvm_vote_uni_sync(mask, predicate); }
__HEDDLE_DEVICE unsigned __ballot(int predicate) { return __ballot_sync(__activemask(), predicate); }
__HEDDLE_DEVICE int __all(int predicate) { return __all_sync(__activemask(), predicate); }
__HEDDLE_DEVICE int __any(int predicate) { return __any_sync(__activemask(), predicate); }

// The last operand of PTX's shuffle packs the bits of a lane's number that select its segment, and the lane at which
// the segment ends in the direction of the shuffle.
#define __HEDDLE_SHUFFLE_WORD(name, mode, end, Lane, T)                                                       \
  __HEDDLE_DEVICE T name##_sync(unsigned mask, T value, Lane lane, int width = 32) {                          \
    const int word = __builtin_bit_cast(int, value);                                                          \
    return __builtin_bit_cast(T, __nvvm_shfl_sync_##mode##_i32(mask, word, lane, (32 - width) << 8 | (end))); \
  }
#define __HEDDLE_SHUFFLE_PAIR(name, Lane, T)                                                           \
  __HEDDLE_DEVICE T name##_sync(unsigned mask, T value, Lane lane, int width = 32) {                   \
    const unsigned long long bits = __builtin_bit_cast(unsigned long long, value);                     \
    const unsigned long long low = name##_sync(mask, static_cast<unsigned>(bits), lane, width);        \
    const unsigned long long high = name##_sync(mask, static_cast<unsigned>(bits >> 32), lane, width); \
    return __builtin_bit_cast(T, high << 32 | low);                                                    \
  }
#define __HEDDLE_SHUFFLE(name, mode, end, Lane)                                                            \
  __HEDDLE_SHUFFLE_WORD(name, mode, end, Lane, int)                                                        \
  __HEDDLE_SHUFFLE_WORD(name, mode, end, Lane, unsigned)                                                   \
  __HEDDLE_SHUFFLE_WORD(name, mode, end, Lane, float)                                                      \
  __HEDDLE_SHUFFLE_PAIR(name, Lane, long)                                                                  \
  __HEDDLE_SHUFFLE_PAIR(name, Lane, unsigned long)                                                         \
  __HEDDLE_SHUFFLE_PAIR(name, Lane, long long)                                                             \
  __HEDDLE_SHUFFLE_PAIR(name, Lane, unsigned long long)                                                    \
  __HEDDLE_SHUFFLE_PAIR(name, Lane, double)                                                                \
  template <class T>                                                                                       \
  __HEDDLE_DEVICE auto name(T value, Lane lane, int width = 32) -> decltype(name##_sync(0, value, lane)) { \
    return name##_sync(__activemask(), value, lane, width);                                                \
  }

__HEDDLE_SHUFFLE(__shfl, idx, 31, int)
__HEDDLE_SHUFFLE(__shfl_up, up, 0, unsigned)
__HEDDLE_SHUFFLE(__shfl_down, down, 31, unsigned)
__HEDDLE_SHUFFLE(__shfl_xor, bfly, 31, int)

#define __HEDDLE_MATCH(T, Bits, suffix)                                               \
  __HEDDLE_DEVICE unsigned __match_any_sync(unsigned mask, T value) {                 \
    return __nvvm_match_any_sync_##suffix(mask, __builtin_bit_cast(Bits, value));     \
  }                                                                                   \
  __HEDDLE_DEVICE unsigned __match_all_sync(unsigned mask, T value, int* all_equal) { \
    *all_equal = __match_any_sync(mask, value) == __ballot_sync(mask, true);          \
    return *all_equal ? mask : 0;                                                     \
  }

__HEDDLE_MATCH(int, int, i32)
__HEDDLE_MATCH(unsigned, int, i32)
__HEDDLE_MATCH(float, int, i32)
__HEDDLE_MATCH(long, long, i64)
__HEDDLE_MATCH(unsigned long, long, i64)
__HEDDLE_MATCH(long long, long, i64)
__HEDDLE_MATCH(unsigned long long, long, i64)
__HEDDLE_MATCH(double, long, i64)

#define __HEDDLE_REDUCE(name, operation, T)                          \
  __HEDDLE_DEVICE T __reduce_##name##_sync(unsigned mask, T value) { \
    return __nvvm_redux_sync_##operation(value, mask);               \
  }

__HEDDLE_REDUCE(add, add, int)
__HEDDLE_REDUCE(min, min, int)
__HEDDLE_REDUCE(max, max, int)
__HEDDLE_REDUCE(add, add, unsigned)
__HEDDLE_REDUCE(min, umin, unsigned)
__HEDDLE_REDUCE(max, umax, unsigned)
__HEDDLE_REDUCE(and, and, unsigned)
__HEDDLE_REDUCE(or, or, unsigned)
__HEDDLE_REDUCE(xor, xor, unsigned)

#undef __HEDDLE_SHUFFLE_WORD
#undef __HEDDLE_SHUFFLE_PAIR
#undef __HEDDLE_SHUFFLE
#undef __HEDDLE_MATCH
#undef __HEDDLE_REDUCE

// Asynchronous copies, and the barriers in shared memory that go with them.
#include "support.hpp"

using namespace heddle::device;

namespace {

/// Reads nothing beyond the first `present` bytes of the source, and gives zeros for the rest.
template <unsigned size>
HEDDLE_INLINE void copy_or_clear(char* to, const char* from, unsigned present) {
  if (present >= size) {
    __builtin_memcpy(to, from, size);
    return;
  }
  __builtin_memset(to, 0, size);
#pragma clang loop unroll(disable)
  for (unsigned i = 0; i < size - 1; ++i) {
    if (i < present) to[i] = from[i];
  }
}

/// Its arrivals count up to where they carry into the top bit, which is the parity of the phase.
struct Barrier {
  unsigned arrivals;
  unsigned expected;
};

constexpr unsigned kPhaseBit = 1u << 31;

}  // namespace

extern "C" {

__device__ void __heddle_copy_or_clear_4(char* to, const char* from, unsigned present) {
  copy_or_clear<4>(to, from, present);
}
__device__ void __heddle_copy_or_clear_8(char* to, const char* from, unsigned present) {
  copy_or_clear<8>(to, from, present);
}
__device__ void __heddle_copy_or_clear_16(char* to, const char* from, unsigned present) {
  copy_or_clear<16>(to, from, present);
}

__device__ void __heddle_mbarrier_init(Barrier* barrier, unsigned expected) {
  *barrier = {kPhaseBit - expected, expected};
}

/// Returns the parity of the phase in which the thread arrived. One that `leaves` is not expected again.
__device__ Uint64 __heddle_mbarrier_arrive(Barrier* barrier, unsigned count, bool leaves) {
  if (leaves) __atomic_fetch_sub(&barrier->expected, count, __ATOMIC_RELAXED);
  const unsigned before = __atomic_fetch_add(&barrier->arrivals, count, __ATOMIC_ACQ_REL);
  if ((before ^ (before + count)) & kPhaseBit) {
    __atomic_fetch_add(&barrier->arrivals, kPhaseBit - __atomic_load_n(&barrier->expected, __ATOMIC_RELAXED),
                       __ATOMIC_RELAXED);
  }
  return before / kPhaseBit;
}

__device__ bool __heddle_mbarrier_has_passed(Barrier* barrier, unsigned parity) {
  return __atomic_load_n(&barrier->arrivals, __ATOMIC_ACQUIRE) / kPhaseBit != (parity & 1);
}
}

// NVVM's intrinsics for barriers, fences, time and address spaces.
#include "support.hpp"

using namespace heddle::device;

extern "C" {

// A barrier that waits for all threads is the same whatever its number.
__device__ void __heddle_nvvm_barrier_cta_sync_aligned_all(unsigned) { __heddle_barrier(); }
__device__ void __heddle_nvvm_barrier_cta_sync_all(unsigned) { __heddle_barrier(); }

__device__ unsigned __heddle_nvvm_barrier_cta_red_popc_aligned_all(unsigned, bool predicate) {
  // Taking a difference saves clearing the tally, and the third barrier which that would need.
  __shared__ unsigned tally;
  const unsigned before = tally;
  __heddle_barrier();
  __atomic_fetch_add(&tally, predicate, __ATOMIC_RELAXED);
  __heddle_barrier();
  return tally - before;
}
__device__ bool __heddle_nvvm_barrier_cta_red_or_aligned_all(unsigned barrier, bool predicate) {
  return __heddle_nvvm_barrier_cta_red_popc_aligned_all(barrier, predicate) != 0;
}
__device__ bool __heddle_nvvm_barrier_cta_red_and_aligned_all(unsigned barrier, bool predicate) {
  return __heddle_nvvm_barrier_cta_red_popc_aligned_all(barrier, !predicate) == 0;
}

__device__ void __nv_heddle_grid_sync() {
  __heddle_barrier();
  if ((__nvvm_read_ptx_sreg_tid_x() | __nvvm_read_ptx_sreg_tid_y() | __nvvm_read_ptx_sreg_tid_z()) == 0)
    __heddle_grid_barrier();
  __heddle_barrier();
}

// One worker runs the whole of a block, so within it only the compiler could reorder accesses.
__device__ void __heddle_nvvm_membar_cta() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
__device__ void __heddle_nvvm_membar_gl() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
__device__ void __heddle_nvvm_membar_sys() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

__device__ Uint64 __heddle_nvvm_read_ptx_sreg_clock64() { return __builtin_readcyclecounter(); }
__device__ unsigned __heddle_nvvm_read_ptx_sreg_clock() { return static_cast<unsigned>(__builtin_readcyclecounter()); }
__device__ unsigned __heddle_nvvm_read_ptx_sreg_clock_hi() { return __builtin_readcyclecounter() >> 32; }
__device__ Uint64 __heddle_nvvm_read_ptx_sreg_globaltimer() { return __heddle_now(); }
__device__ unsigned __heddle_nvvm_read_ptx_sreg_globaltimer_lo() { return static_cast<unsigned>(__heddle_now()); }
__device__ unsigned __heddle_nvvm_read_ptx_sreg_globaltimer_hi() { return __heddle_now() >> 32; }
/// A block is not tied to a core, so all count as being on the first multiprocessor.
__device__ unsigned __heddle_nvvm_read_ptx_sreg_smid() { return 0; }
/// A sleep may be as short as no time at all. What its caller wants is that others get to run.
__device__ void __heddle_nvvm_nanosleep(unsigned) { __heddle_poll(); }

__device__ bool __heddle_nvvm_isspacep_shared(const void* pointer) { return __heddle_is_shared(pointer); }
__device__ bool __heddle_nvvm_isspacep_global(const void* pointer) { return !__heddle_is_shared(pointer); }
// Local and constant memory are part of global memory here, and all that works on one works on the others.
__device__ bool __heddle_nvvm_isspacep_local(const void*) { return false; }
__device__ bool __heddle_nvvm_isspacep_const(const void*) { return false; }
}

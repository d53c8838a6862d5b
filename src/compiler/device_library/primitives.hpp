// What the CPU compiler implements by itself. The device library builds the rest of CUDA from these, in plain scalar
// code that is inlined into kernels and vectorised with them.
#pragma once

#define HEDDLE_PURE __attribute__((device, const, nothrow))
#define HEDDLE_EFFECT __attribute__((device, nothrow))

/// Declares a function of the host's libm as `libm_NAME`. Vector code calls libmvec's version where there is one.
#define HEDDLE_LIBM(result, name, ...) \
  extern "C" HEDDLE_PURE result libm_##name(__VA_ARGS__) asm("__heddle_libm_" #name)

// threadIdx, blockIdx, blockDim, gridDim and the lane's number stay NVVM's `read.ptx.sreg` intrinsics. LLVM's own
// intrinsics, atomics and fences are understood too.
extern "C" {

HEDDLE_EFFECT void __heddle_barrier();
HEDDLE_EFFECT void __heddle_warp_barrier(unsigned mask);
/// The `value` of lane `source`, which is below 32. Unspecified if that lane takes no part.
HEDDLE_EFFECT unsigned __heddle_shuffle(unsigned mask, unsigned value, unsigned source);
/// The lanes of `mask` that take part and whose `predicate` holds.
HEDDLE_EFFECT unsigned __heddle_ballot(unsigned mask, bool predicate);
HEDDLE_EFFECT unsigned __heddle_active_mask();

/// Whether a generic pointer points into the block's shared memory.
HEDDLE_PURE bool __heddle_is_shared(const void* pointer);
/// The start of the block's shared memory.
HEDDLE_PURE char* __heddle_shared_base();

// These go to the abi::Services of the same name.
[[noreturn]] HEDDLE_EFFECT void __heddle_fail_assertion(const char* condition, const char* file, unsigned line,
                                                        const char* function);
HEDDLE_EFFECT int __heddle_print(const char* format, const void* arguments);
HEDDLE_EFFECT void* __heddle_allocate(unsigned long bytes);
HEDDLE_EFFECT void __heddle_release(void* memory);
HEDDLE_EFFECT unsigned long long __heddle_now();
HEDDLE_EFFECT void __heddle_poll();
HEDDLE_EFFECT void __heddle_grid_barrier();
HEDDLE_EFFECT unsigned long __heddle_device_runtime(unsigned call, unsigned long thread, unsigned long value);
/// Does nothing unless `failed`.
HEDDLE_EFFECT void __heddle_check(bool failed, const void* site, const char* variable, unsigned long, unsigned long,
                                  unsigned long, unsigned long);
}

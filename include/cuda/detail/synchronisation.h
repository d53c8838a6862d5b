// Barriers, fences, sleeping and trapping. `__syncthreads` itself is a builtin of Clang's.
#pragma once

#include "../host_defines.h"

__HEDDLE_DEVICE int __syncthreads_count(int predicate) { return __nvvm_bar0_popc(predicate); }
__HEDDLE_DEVICE int __syncthreads_and(int predicate) { return __nvvm_bar0_and(predicate); }
__HEDDLE_DEVICE int __syncthreads_or(int predicate) { return __nvvm_bar0_or(predicate); }
__HEDDLE_DEVICE void __syncwarp(unsigned mask = 0xffffffff) { __nvvm_bar_warp_sync(mask); }

__HEDDLE_DEVICE void __threadfence_block() { __nvvm_membar_cta(); }
__HEDDLE_DEVICE void __threadfence() { __nvvm_membar_gl(); }
__HEDDLE_DEVICE void __threadfence_system() { __nvvm_membar_sys(); }

// Clang has no builtin for this intrinsic.
__device__ void __nanosleep(unsigned nanoseconds) __asm__("llvm.nvvm.nanosleep");

__HEDDLE_DEVICE __attribute__((noreturn)) void __trap() { __builtin_trap(); }
__HEDDLE_DEVICE void __brkpt() { __builtin_trap(); }

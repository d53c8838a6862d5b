// The part of the C library that device code has, and `new`.
#pragma once

#include "../host_defines.h"

// Without these, <cmath>'s constexpr functions would become __host__ __device__, and could not be overloaded.
#include <__clang_cuda_math_forward_declares.h>

extern "C" {
/// Clang packs the arguments and calls vprintf.
__device__ int printf(const char*, ...);
__device__ int vprintf(const char*, const char*);
__device__ void* malloc(__SIZE_TYPE__) __attribute__((nothrow, malloc));
__device__ void free(void*) __attribute__((nothrow));
__device__ void __assertfail(const char* condition, const char* file, unsigned line, const char* function,
                             __SIZE_TYPE__ character_size) __attribute__((noreturn));
}

/// What the C library's `assert` calls.
__HEDDLE_DEVICE __attribute__((noreturn)) void __assert_fail(const char* condition, const char* file, unsigned line,
                                                             const char* function) {
  __assertfail(condition, file, line, function, sizeof(char));
}

__HEDDLE_DEVICE void* memcpy(void* to, const void* from, __SIZE_TYPE__ bytes) {
  return __builtin_memcpy(to, from, bytes);
}
__HEDDLE_DEVICE void* memset(void* to, int byte, __SIZE_TYPE__ bytes) { return __builtin_memset(to, byte, bytes); }

__HEDDLE_DEVICE long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }
__HEDDLE_DEVICE long clock() { return clock64(); }

// nvcc includes all of these in every file, and programs rely on it.
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <new>

// The device's C library.
#include "support.hpp"

extern "C" {

__device__ int vprintf(const char* format, const char* arguments) { return __heddle_print(format, arguments); }
__device__ void* malloc(unsigned long bytes) { return __heddle_allocate(bytes); }
__device__ void free(void* memory) { __heddle_release(memory); }

__device__ void __assertfail(const char* condition, const char* file, unsigned line, const char* function,
                             unsigned long) {
  __heddle_fail_assertion(condition, file, line, function);
}

/// Fills the slots of pure virtual functions.
__device__ void __cxa_pure_virtual() { __builtin_trap(); }
}

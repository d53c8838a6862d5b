// A thread's asynchronous copies. Each is done at once, which leaves nothing to commit or to wait for.
#pragma once

#include "device_language.h"

#ifdef __CUDA__

/// The last `zeros` of the `bytes` are cleared instead of copied.
__HEDDLE_DEVICE void __pipeline_memcpy_async(void* to, const void* from, size_t bytes, size_t zeros = 0) {
  __builtin_memcpy(to, from, bytes - zeros);
  __builtin_memset(static_cast<char*>(to) + bytes - zeros, 0, zeros);
}
__HEDDLE_DEVICE void __pipeline_commit() {}
__HEDDLE_DEVICE void __pipeline_wait_prior(size_t) {}

#endif

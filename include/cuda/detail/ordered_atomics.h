// nvcc's `__nv_atomic_` functions, which take a memory order and a scope.
#pragma once

#include "../host_defines.h"

enum {
  __NV_ATOMIC_RELAXED = __ATOMIC_RELAXED,
  __NV_ATOMIC_CONSUME = __ATOMIC_CONSUME,
  __NV_ATOMIC_ACQUIRE = __ATOMIC_ACQUIRE,
  __NV_ATOMIC_RELEASE = __ATOMIC_RELEASE,
  __NV_ATOMIC_ACQ_REL = __ATOMIC_ACQ_REL,
  __NV_ATOMIC_SEQ_CST = __ATOMIC_SEQ_CST
};
/// A cluster is taken for the device, and a thread for its block.
enum {
  __NV_THREAD_SCOPE_THREAD = __MEMORY_SCOPE_WRKGRP,
  __NV_THREAD_SCOPE_BLOCK = __MEMORY_SCOPE_WRKGRP,
  __NV_THREAD_SCOPE_CLUSTER = __MEMORY_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_DEVICE = __MEMORY_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM = __MEMORY_SCOPE_SYSTEM
};

// These are macros because Clang's builtins want constants. The scope is the system's unless one is given.
#define __HEDDLE_SCOPED_1(name, a, order, scope, ...) __scoped_atomic_##name(a, order, scope)
#define __HEDDLE_SCOPED_2(name, a, b, order, scope, ...) __scoped_atomic_##name(a, b, order, scope)
#define __HEDDLE_SCOPED_3(name, a, b, c, order, scope, ...) __scoped_atomic_##name(a, b, c, order, scope)
#define __HEDDLE_SCOPED_5(name, a, b, c, weak, order, failure, scope, ...) \
  __scoped_atomic_##name(a, b, c, weak, order, failure, scope)
#define __HEDDLE_SCOPED_FENCE(order, scope, ...) __scoped_atomic_thread_fence(order, scope)
#define __HEDDLE_SCOPED(operands, ...) __HEDDLE_SCOPED_##operands(__VA_ARGS__, __MEMORY_SCOPE_SYSTEM, )

#define __nv_atomic_load_n(...) __HEDDLE_SCOPED(1, load_n, __VA_ARGS__)
#define __nv_atomic_load(...) __HEDDLE_SCOPED(2, load, __VA_ARGS__)
#define __nv_atomic_store_n(...) __HEDDLE_SCOPED(2, store_n, __VA_ARGS__)
#define __nv_atomic_store(...) __HEDDLE_SCOPED(2, store, __VA_ARGS__)
#define __nv_atomic_exchange_n(...) __HEDDLE_SCOPED(2, exchange_n, __VA_ARGS__)
#define __nv_atomic_exchange(...) __HEDDLE_SCOPED(3, exchange, __VA_ARGS__)
#define __nv_atomic_compare_exchange_n(...) __HEDDLE_SCOPED(5, compare_exchange_n, __VA_ARGS__)
#define __nv_atomic_compare_exchange(...) __HEDDLE_SCOPED(5, compare_exchange, __VA_ARGS__)
#define __nv_atomic_fetch_add(...) __HEDDLE_SCOPED(2, fetch_add, __VA_ARGS__)
#define __nv_atomic_fetch_sub(...) __HEDDLE_SCOPED(2, fetch_sub, __VA_ARGS__)
#define __nv_atomic_fetch_and(...) __HEDDLE_SCOPED(2, fetch_and, __VA_ARGS__)
#define __nv_atomic_fetch_or(...) __HEDDLE_SCOPED(2, fetch_or, __VA_ARGS__)
#define __nv_atomic_fetch_xor(...) __HEDDLE_SCOPED(2, fetch_xor, __VA_ARGS__)
#define __nv_atomic_fetch_min(...) __HEDDLE_SCOPED(2, fetch_min, __VA_ARGS__)
#define __nv_atomic_fetch_max(...) __HEDDLE_SCOPED(2, fetch_max, __VA_ARGS__)
#define __nv_atomic_add(...) static_cast<void>(__nv_atomic_fetch_add(__VA_ARGS__))
#define __nv_atomic_sub(...) static_cast<void>(__nv_atomic_fetch_sub(__VA_ARGS__))
#define __nv_atomic_and(...) static_cast<void>(__nv_atomic_fetch_and(__VA_ARGS__))
#define __nv_atomic_or(...) static_cast<void>(__nv_atomic_fetch_or(__VA_ARGS__))
#define __nv_atomic_xor(...) static_cast<void>(__nv_atomic_fetch_xor(__VA_ARGS__))
#define __nv_atomic_min(...) static_cast<void>(__nv_atomic_fetch_min(__VA_ARGS__))
#define __nv_atomic_max(...) static_cast<void>(__nv_atomic_fetch_max(__VA_ARGS__))
#define __nv_atomic_thread_fence(...) __HEDDLE_SCOPED(FENCE, __VA_ARGS__)

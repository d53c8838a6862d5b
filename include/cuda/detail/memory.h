// Loads and stores with cache hints, and questions about address spaces.
#pragma once

#include "../host_defines.h"

namespace __heddle {
/// Keeps a parameter out of template argument deduction.
template <class T>
struct Exactly {
  typedef T type;
};
}  // namespace __heddle

// A hint does not change what an access means, so each is a plain one.
#define __HEDDLE_LOAD(name)                  \
  template <class T>                         \
  __HEDDLE_DEVICE T name(const T* address) { \
    return *address;                         \
  }
#define __HEDDLE_STORE(name)                                                         \
  template <class T>                                                                 \
  __HEDDLE_DEVICE void name(T* address, typename __heddle::Exactly<T>::type value) { \
    *address = value;                                                                \
  }

__HEDDLE_LOAD(__ldg)
__HEDDLE_LOAD(__ldca)
__HEDDLE_LOAD(__ldcg)
__HEDDLE_LOAD(__ldcs)
__HEDDLE_LOAD(__ldlu)
__HEDDLE_STORE(__stwb)
__HEDDLE_STORE(__stcg)
__HEDDLE_STORE(__stcs)
__HEDDLE_STORE(__stwt)

__HEDDLE_DEVICE void* __nv_associate_access_property(const void* address, unsigned long long) {
  return const_cast<void*>(address);
}

#undef __HEDDLE_LOAD
#undef __HEDDLE_STORE

/// Fetches the value anew on every call.
template <class T>
__HEDDLE_DEVICE T __ldcv(const T* address) {
  typedef unsigned _BitInt(8 * sizeof(T)) __attribute__((may_alias)) Bits;
  const Bits bits = *reinterpret_cast<const volatile Bits*>(address);
  return __builtin_bit_cast(T, bits);
}

__HEDDLE_DEVICE unsigned __isGlobal(const void* pointer) { return __nvvm_isspacep_global(pointer); }
__HEDDLE_DEVICE unsigned __isShared(const void* pointer) { return __nvvm_isspacep_shared(pointer); }
__HEDDLE_DEVICE unsigned __isConstant(const void* pointer) { return __nvvm_isspacep_const(pointer); }
__HEDDLE_DEVICE unsigned __isLocal(const void* pointer) { return __nvvm_isspacep_local(pointer); }

#define __HEDDLE_ADDRESS_SPACE(name, space)                                     \
  __HEDDLE_DEVICE __SIZE_TYPE__ __cvta_generic_to_##name(const void* pointer) { \
    __SIZE_TYPE__ address;                                                      \
    __asm__("cvta.to." #space ".u64 %0, %1;" : "=l"(address) : "l"(pointer));   \
    return address;                                                             \
  }                                                                             \
  __HEDDLE_DEVICE void* __cvta_##name##_to_generic(__SIZE_TYPE__ address) {     \
    void* pointer;                                                              \
    __asm__("cvta." #space ".u64 %0, %1;" : "=l"(pointer) : "l"(address));      \
    return pointer;                                                             \
  }

__HEDDLE_ADDRESS_SPACE(global, global)
__HEDDLE_ADDRESS_SPACE(shared, shared)
__HEDDLE_ADDRESS_SPACE(constant, const)
__HEDDLE_ADDRESS_SPACE(local, local)

#undef __HEDDLE_ADDRESS_SPACE

#pragma once

#include "core/cpu_abi.hpp"

namespace heddle {

/// The best instruction set that this processor and operating system can run. It can also run those before it.
inline abi::Isa host_isa() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4")) return abi::Isa::Avx512;
  if (__builtin_cpu_supports("x86-64-v3")) return abi::Isa::Avx2;
#endif
  return abi::Isa::Baseline;
}

}  // namespace heddle

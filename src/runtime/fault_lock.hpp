#pragma once

#include "core/backend.hpp"
#include "core/fork.hpp"
#include "core/made_once.hpp"

namespace heddle::runtime {

/// A reset destroys the device's fault, which threads read without the server's lock.
inline std::mutex& fault_lock() {
  return made_once([] { return ForkSafeMutex(); });
}

inline std::optional<KernelFault> fault_of(const backend::Backend& backend) {
  if (!backend.fault()) [[likely]]
    return std::nullopt;
  const std::lock_guard lock(fault_lock());
  const KernelFault* fault = backend.fault();
  return fault ? std::optional(*fault) : std::nullopt;
}

}  // namespace heddle::runtime

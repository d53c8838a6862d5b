// The work that a stream can be given, as it is queued or recorded.
#pragma once

#include <variant>

#include "core/backend.hpp"
#include "heddle/kernel_arguments.hpp"
#include "heddle/module.hpp"

namespace heddle::runtime {

struct KernelLaunch {
  const KernelState* kernel;
  LaunchConfig config;
  std::span<const std::byte> arguments;
};

/// For a grid or block that is valid.
inline Dim3 narrowed(const Extent& extent) {
  return {static_cast<std::uint32_t>(extent.x), static_cast<std::uint32_t>(extent.y),
          static_cast<std::uint32_t>(extent.z)};
}

using HostCall = std::shared_ptr<const std::function<void(const Result<>&)>>;

/// It may be just the accesses, with nothing to do.
struct Operation {
  std::variant<std::monostate, KernelLaunch, backend::Copy, backend::Fill, HostCall, backend::NativeCall> action;
  std::span<const detail::Access> accesses;
};

struct Recording {
  class Server* server;
  std::vector<Operation> operations = {};
  /// Owns what the operations point to.
  std::vector<std::shared_ptr<const void>> storage = {};
};

}  // namespace heddle::runtime

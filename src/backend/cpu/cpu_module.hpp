#pragma once

#include "backend/cpu/executor.hpp"
#include "core/backend.hpp"

namespace heddle::cpu {

struct CpuFunction : backend::Function {
  const char* name;
  const abi::CpuKernel* code;
  std::byte* globals;
  backend::Module* module;

  /// All of a launch but its arguments.
  KernelRun plan(const backend::Launch& launch, const KernelResources& resources) const;
};

/// Picks the image's best code for this processor, and gives it its own variables.
LaunchResult<std::unique_ptr<backend::Module>> load_module(const abi::Image& image);

}  // namespace heddle::cpu

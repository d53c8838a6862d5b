// What lowering hands to the passes for each instruction set.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/launch_hints.hpp"
#include "core/image.hpp"
#include "heddle/diagnostic.hpp"

namespace heddle::compiler {

/// See abi::Kernel and abi::CpuKernel.
struct KernelInfo {
  std::string name;
  std::vector<abi::Parameter> parameters;
  std::vector<bool> passed_in_memory;  ///< Per parameter: the kernel sees its address, not its value.
  std::uint32_t argument_bytes = 0;
  std::uint32_t static_shared_bytes = 0;
  std::uint64_t fixed_shared_bytes = 0;
  std::uint32_t max_threads_per_block = 0;
  std::uint64_t private_bytes = 0;
  LaunchHints hints;
  std::optional<Diagnostic> unsupported;  ///< If set, the module holds no code for the kernel.
};

struct VariableInfo {
  std::string name;
  std::uint64_t offset, size;
};

struct ProgramInfo {
  std::vector<KernelInfo> kernels;
  std::vector<VariableInfo> variables;
  std::uint64_t globals_bytes = 0;
};

/// The function that becomes abi::CpuCode::initialize_globals.
inline constexpr const char* kGlobalsInitializer = "heddle.initialize_globals";

}  // namespace heddle::compiler

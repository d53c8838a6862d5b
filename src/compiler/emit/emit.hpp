#pragma once

#include <tl/expected.hpp>

#include "compiler/cpu_compiler.hpp"
#include "compiler/ir/llvm.hpp"
#include "compiler/ir/target.hpp"
#include "compiler/lower/program.hpp"

namespace heddle::compiler {

struct TargetObject {
  std::string bytes;
  std::vector<KernelReport> kernels;
};

/// Compiles a lowered module for one target, consuming it. The object for the first of `options.isas` also holds the
/// image. It fails only if the compiler itself is at fault.
tl::expected<TargetObject, Diagnostic> emit(llvm::Module& module, const ProgramInfo& program, const Target& target,
                                            const CpuOptions& options);

}  // namespace heddle::compiler

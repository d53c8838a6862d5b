// Finds what the CPU device cannot run.
#pragma once

#include "compiler/ir/llvm.hpp"
#include "compiler/lower/program.hpp"

namespace heddle::compiler {

/// One error for each device function or variable that is used but defined nowhere.
std::vector<Diagnostic> find_undefined_symbols(llvm::Module& module);

/// Marks each kernel that can reach an unsupported construct, and removes its code. The other kernels are unharmed.
void remove_unsupported_kernels(llvm::Module& module, ProgramInfo& program);

}  // namespace heddle::compiler

// Finds what the CPU device cannot run.
#pragma once

#include "compiler/ir/llvm.hpp"
#include "compiler/lower/program.hpp"

namespace heddle::compiler {

/// The device functions and variables that are used but defined nowhere.
llvm::SmallVector<llvm::GlobalObject*> undefined_symbols(llvm::Module& module);
/// One error for each of them.
std::vector<Diagnostic> find_undefined_symbols(llvm::Module& module);

/// Marks each kernel that can reach an unsupported construct.
void find_unsupported_kernels(llvm::Module& module, ProgramInfo& program);
/// Removes the code of the marked kernels. The other kernels are unharmed.
void remove_unsupported_kernels(llvm::Module& module, ProgramInfo& program);

}  // namespace heddle::compiler

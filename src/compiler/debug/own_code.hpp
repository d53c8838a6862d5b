#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Leaves debuggable only the program's own functions, and the library functions that may call them.
///
/// The rest, which are defined under `library_folders`, lose their debug information. They are therefore optimised, and
/// count as part of the line that calls them, so that a step does not enter `__syncthreads`.
void confine_debugging_to_own_code(llvm::Module& module, llvm::ArrayRef<std::string> library_folders);

}  // namespace heddle::compiler

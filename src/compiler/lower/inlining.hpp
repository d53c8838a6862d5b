#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Asks for every function to be inlined, since only inlined code is vectorised. The exception is a function whose
/// copies would be huge, in code or in private memory, and in which threads do not meet.
void choose_inlining(llvm::Module& module);

}  // namespace heddle::compiler

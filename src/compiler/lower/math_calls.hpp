// A math function has branches for rare arguments. Once it is inlined, LLVM can no longer move it as a whole.
#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Keeps the device library's long math functions from being inlined.
void hold_back_math(llvm::Module& module);

/// Takes calls of those functions out of loops, makes one call serve both arms of a branch, and then inlines them.
void inline_math(llvm::Module& module);

}  // namespace heddle::compiler

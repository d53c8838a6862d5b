// Where the GPU's arithmetic is defined and LLVM's is not, or where the two round differently.
#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Makes conversions to integers saturate and shifts clamp. Runs before LLVM can fold either into poison.
void define_overflow(llvm::Function& function);

/// Fuses each contractible multiply and add, and forbids any further contraction.
///
/// Choosing here, not in the code generator, makes every mode and instruction set round alike.
void fuse_multiply_add(llvm::Function& function);

}  // namespace heddle::compiler

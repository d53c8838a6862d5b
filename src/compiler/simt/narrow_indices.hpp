#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Makes the 32-bit index, and not the 64-bit value or address that follows from it, be what passes through a phi or
/// leaves a loop. Its vector takes half the registers, and its gathers half the instructions.
void narrow_indices(llvm::Function& kernel);

}  // namespace heddle::compiler

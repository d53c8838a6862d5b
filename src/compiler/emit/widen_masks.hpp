#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// For a target without mask registers: keeps lane masks as vectors of 32-bit words, which is what its comparisons
/// give and its blends take. LLVM would pack each into bytes and unpack it again.
///
/// Runs last, since LLVM's optimiser undoes it.
void widen_masks(llvm::Function& function, unsigned vector_bytes);

}  // namespace heddle::compiler

#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// For a target without mask registers: keeps lane masks as vectors of 32-bit words, which is what its comparisons
/// give and its blends take. LLVM would pack each into bytes and unpack it again.
///
/// Runs last, since LLVM's optimiser undoes it.
void widen_masks(llvm::Function& function, unsigned vector_bytes);

/// For a target with mask registers: shuffles a mask that fits none of them as bytes. LLVM takes some such shuffles for
/// extensions of 2-bit or 4-bit integers, and then aborts.
void shuffle_long_masks_as_bytes(llvm::Function& function);

}  // namespace heddle::compiler

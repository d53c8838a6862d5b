#pragma once

#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// Marks the functions that serialise_loop() makes.
inline constexpr llvm::StringLiteral kSerialLoopAttribute = "heddle-serial-loop";

/// The loops that are faster for one lane after another: each lane walks a run of memory of its own length, and does
/// little but gather, as for a row of a sparse matrix. None is inside another.
llvm::SmallVector<const llvm::Loop*> find_serial_loops(const RegionTree& kernel, const Divergence& divergence);

/// Moves a loop's `blocks`, header first, into a function, which vector code calls for each lane and inlines later.
/// The loop's results come back through new stack objects.
void serialise_loop(llvm::ArrayRef<llvm::BasicBlock*> blocks);

}  // namespace heddle::compiler

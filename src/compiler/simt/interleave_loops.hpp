#pragma once

#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// The loops in which a gang touches a short run of device memory and then jumps past what other gangs will touch,
/// as grid-stride loops and walks down a matrix's columns do.
llvm::SmallVector<const llvm::Loop*> find_skipping_loops(const RegionTree& kernel, const Divergence& divergence);

/// Makes a gang yield every few turns of `loop`, so that the block's gangs advance together and memory is walked in
/// order. A gang whose lanes have parted just goes on. Leaves the loop's analyses out of date.
void interleave_loop(llvm::BasicBlock& header, llvm::BasicBlock& latch);

}  // namespace heddle::compiler

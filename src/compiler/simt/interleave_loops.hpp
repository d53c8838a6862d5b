#pragma once

#include "compiler/simt/divergence.hpp"
#include "compiler/simt/loop_step.hpp"

namespace heddle::compiler {

/// A loop in which a gang touches a short run of device memory and then jumps past what other gangs will touch, as
/// grid-stride loops and walks down a matrix's columns do.
struct SkippingLoop {
  llvm::BasicBlock *header, *latch;
  /// It jumps far only if one of these steps is large. With none, it always does.
  llvm::SmallVector<StepFactor, 2> steps;
};

llvm::SmallVector<SkippingLoop> find_skipping_loops(const RegionTree& kernel, const Divergence& divergence);

/// Makes a gang yield every few turns of `loop`, so that the block's gangs advance together and memory is walked in
/// order. A gang whose lanes have parted just goes on. Leaves the loop's analyses out of date.
void interleave_loop(const SkippingLoop& loop);

/// Whether some loop takes a short piece of each of many rows.
bool walks_columns(const RegionTree& kernel, const Divergence& divergence);

}  // namespace heddle::compiler

#pragma once

#include "compiler/ir/flow.hpp"
#include "compiler/ir/target.hpp"
#include "compiler/simt/find_tallies.hpp"

namespace heddle::compiler {

struct ScratchSize {
  uint64_t per_block = 0, per_gang = 0;
};

/// A kernel, and how it is to run.
struct KernelPlan {
  const Regions& regions;
  Gang gang;
  const Divergence &by_gang, &by_block;
  uint64_t private_bytes;  ///< What a gang needs at GangPrivate.
  /// Run one row of threads through all the blocks before the next, so that rows of a matrix are read in order. The
  /// blocks must keep no state.
  bool sweeps_rows;
  /// Worth a second copy of the code, without masks.
  bool copies_for_full_gangs;
  llvm::ArrayRef<Tally> tallies;
};

/// Emits the run of some blocks at the insertion point: each region in turn, for each gang in turn. Registers that are
/// the same for a whole block are left as they are.
ScratchSize schedule_gangs(Builder& builder, const Target& target, const KernelPlan& plan, BlockLoop for_each_block);

}  // namespace heddle::compiler

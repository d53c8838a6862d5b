#pragma once

#include "compiler/ir/target.hpp"
#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// The innermost loops in which every lane walks a run of memory of its own, all for the same number of turns, as when
/// a thread has a row of a dense matrix.
llvm::SmallVector<const llvm::Loop*> find_run_loops(const RegionTree& kernel, const Divergence& divergence,
                                                    const Target& target);

/// Unrolls the loops with these headers, so that merge_fields() can load several turns' elements for a lane at once.
void unroll_runs(llvm::Function& kernel, llvm::ArrayRef<llvm::BasicBlock*> headers);

}  // namespace heddle::compiler

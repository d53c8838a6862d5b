// Loads and stores for a whole gang.
#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// Why the load or store `access` takes one memory operation per lane, or nothing if it usually does not.
std::optional<std::string> why_scattered(const llvm::Instruction& access, const Divergence& divergence);

/// `load` must not be uniform.
void widen_load(GangValues& values, llvm::LoadInst& load, Mask mask);

/// Stores to each field of a thread's struct in turn, by rising address, or a single store.
using StoreGroup = llvm::SmallVector<llvm::StoreInst*, 4>;

/// Groups the block's stores so that each group fills a contiguous range, if it can. A group is keyed by its last
/// store, at whose place all of it may be done.
llvm::DenseMap<llvm::StoreInst*, StoreGroup> group_stores(llvm::BasicBlock& block, const Divergence& divergence);

void widen_stores(GangValues& values, const StoreGroup& stores, Mask mask);

}  // namespace heddle::compiler

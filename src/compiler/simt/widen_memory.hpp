// Loads and stores for a whole gang.
#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// Whether a load gives `value`, or part of it, differently in each lane.
bool depends_on_memory(const llvm::Value* value, const Divergence& divergence);

/// Why the load or store `access` takes one memory operation per lane, or nothing if it usually does not.
std::optional<std::string> why_scattered(llvm::Instruction& access, const Divergence& divergence, const Target& target);

/// Prefetches the rows of an address that has a stride, and otherwise nothing.
void widen_prefetch(GangValues& values, llvm::IntrinsicInst& prefetch);

/// `load` must not be uniform.
void widen_load(GangValues& values, llvm::LoadInst& load, Mask mask);
void widen_store(GangValues& values, llvm::StoreInst& store, Mask mask);

}  // namespace heddle::compiler

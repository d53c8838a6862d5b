#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// Does a load or store that is usually contiguous, for a gang in which it is not: an index wraps round, or is clamped
/// at an edge. Most of the gang's registers are contiguous even so, and only the others gather or scatter.
///
/// Returns what was loaded, or null for a store.
llvm::Value* access_broken_row(GangValues& values, llvm::Instruction& access, Mask mask);

}  // namespace heddle::compiler

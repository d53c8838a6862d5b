#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"
#include "compiler/simt/tally_table.hpp"

namespace heddle::compiler {

/// Emits an `atomicrmw` or `cmpxchg` for a whole gang.
///
/// Lanes that update one address are combined into one update. On shared memory, which a single worker owns, the
/// update is a plain load and store; so it is where `table`, if the atomic has one, covers the address.
void widen_atomic(GangValues& values, llvm::Instruction& atomic, Mask mask, const TallyTable* table);

}  // namespace heddle::compiler

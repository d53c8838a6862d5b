#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// Emits an `atomicrmw` or `cmpxchg` for a whole gang.
///
/// Lanes that update one address are combined into one update. On shared memory, which a single worker owns, the
/// update is a plain load and store.
void widen_atomic(GangValues& values, llvm::Instruction& atomic, Mask mask);

}  // namespace heddle::compiler

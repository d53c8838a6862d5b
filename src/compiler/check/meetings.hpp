#pragma once

#include "compiler/check/sites.hpp"

namespace heddle::compiler {

/// Tests that all the threads of a block are at the same barrier, and that a warp function has the lanes that it names.
///
/// A GPU waits for no thread that has ended, and `if (i >= n) return;` counts on that. So a missing thread is only a
/// mistake if it went on to write memory in code that comes after the meeting, or if its value was asked for.
///
/// Returns the variable in which each thread counts its barriers.
llvm::AllocaInst* check_meetings(llvm::Function& kernel, llvm::ArrayRef<MemoryAccess> accesses, Sites& sites);

}  // namespace heddle::compiler

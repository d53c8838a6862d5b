#pragma once

#include "compiler/check/sites.hpp"

namespace heddle::compiler {

/// Tests each access to a shared variable against the last write and a read of the same place by other threads, unless
/// no code between the same barriers could conflict with it.
///
/// `orderings` are the kernel's own instructions that order threads, and `barriers` is each thread's count of those.
void check_races(llvm::Function& kernel, llvm::ArrayRef<MemoryAccess> accesses,
                 llvm::ArrayRef<llvm::Instruction*> orderings, llvm::AllocaInst& barriers, Sites& sites);

}  // namespace heddle::compiler

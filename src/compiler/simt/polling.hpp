#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

struct PollingLoop {
  llvm::BasicBlock *latch, *header;  ///< A loop with several latches has an entry for each.
  llvm::Instruction* read;           ///< The atomic or volatile access that decides when the loop ends.
};

/// The loops that may go round until another thread writes something. In lock-step, that thread might never run.
///
/// Loops that make their own progress are left out: compare-and-swap retries, probes, and work queues.
llvm::SmallVector<PollingLoop, 2> find_polling_loops(llvm::Function& function);

/// Makes each polling loop call Poll, and Yield if `yields`, before it goes round.
void relax_polling_loops(llvm::Function& function, bool yields);

}  // namespace heddle::compiler

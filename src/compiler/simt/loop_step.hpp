#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Roughly how far `value` moves on each turn of `loop`, or 0 if it does not move regularly. It is a guess, for
/// choosing between loop orders that are all correct.
double step_of(const llvm::Value* value, const llvm::Loop& loop);
/// Likewise, from one block to the next along x.
double step_between_blocks(const llvm::Value* value);

}  // namespace heddle::compiler

#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Roughly how far `value` moves on each turn of `loop`, or 0 if it does not move regularly. It is a guess, for
/// choosing between loop orders that are all correct.
double step_of(const llvm::Value* value, const llvm::Loop& loop, unsigned depth = 0);

}  // namespace heddle::compiler

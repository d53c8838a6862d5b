#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Roughly how far `value` moves on each turn of `loop`, or 0 if it does not move regularly. It is a guess, for
/// choosing between loop orders that are all correct.
double step_of(const llvm::Value* value, const llvm::Loop& loop);
/// A step is about `scale` times a value that is only known at run time.
struct StepFactor {
  llvm::Value* factor;
  double scale;
};
/// Nothing unless the step depends on exactly one such value.
std::optional<StepFactor> find_step_factor(const llvm::Value* value, const llvm::Loop& loop);

/// As step_of(), from one block to the next along x.
double step_between_blocks(const llvm::Value* value);

}  // namespace heddle::compiler

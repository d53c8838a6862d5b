#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

using Instructions = llvm::SmallSetVector<llvm::Instruction*, 16>;

/// Adds the instructions that compute `value` to `parts`, operands first, stopping at those that are given. False
/// unless all are arithmetic on registers and arguments, which may be done early once its flags are dropped.
bool collect_pure_parts(llvm::Value* value, llvm::function_ref<bool(llvm::Instruction*)> is_given, Instructions& parts);

}  // namespace heddle::compiler

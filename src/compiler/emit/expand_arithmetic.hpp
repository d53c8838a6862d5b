#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Makes integer division safe for any operands, as it is on a GPU and as idle lanes need. Also spells out the vector
/// divisions and saturating conversions that LLVM would otherwise do one lane at a time, and the atomic minima and
/// maxima for which it would always take a lock.
///
/// Dividing by zero gives a quotient of all ones, and leaves the dividend as the remainder.
void expand_arithmetic(llvm::Function& function);

}  // namespace heddle::compiler

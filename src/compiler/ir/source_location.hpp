#pragma once

#include "compiler/ir/llvm.hpp"
#include "heddle/diagnostic.hpp"

namespace heddle::compiler {

/// A diagnostic at the line of the user's own code that `instruction` was inlined through.
Diagnostic diagnose(const llvm::Instruction& instruction, std::string message);

}  // namespace heddle::compiler

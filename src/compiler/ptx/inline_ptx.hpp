// Inline PTX for the CPU device.
#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Replaces each `asm` statement by a call to a new function that does the same, in plain IR and calls to the device
/// library. Its shifts are C++'s, so define_overflow() must follow. A statement that cannot be translated stays.
void translate_inline_ptx(llvm::Module& module);

/// Does what has to wait until all is inlined: `exit` returns from the kernel, and the registers that pass from one
/// statement to the next become local variables.
void finish_inline_ptx(llvm::Module& module);

/// What is wrong with an `asm` statement that stayed.
std::string why_untranslated(const llvm::CallBase& statement);

}  // namespace heddle::compiler

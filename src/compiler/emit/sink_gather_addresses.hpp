#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Puts the addresses of each gather and scatter back beside it. LLVM hoists them out of loops as 64-bit pointers, and
/// uses a base with 32-bit indices only if it finds those in the same block.
void sink_gather_addresses(llvm::Function& function);

}  // namespace heddle::compiler

#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Avoids masked stores on a processor without mask registers, where one may take ten times as long as a plain store.
///
/// A constant mask stores its runs of elements, and exclusive memory is blended. Anything else goes a register at a
/// time, and plainly or not at all where the register's lanes agree: at an array's edge, only one differs.
void lower_masked_stores(llvm::Function& function, unsigned vector_bytes);

}  // namespace heddle::compiler

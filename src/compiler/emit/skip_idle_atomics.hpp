#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Most updates of a minimum, a flag or a slot that is already taken change nothing. This makes those a plain read,
/// which needs no lock and leaves the cache line shared.
void skip_idle_atomics(llvm::Function& function);

}  // namespace heddle::compiler

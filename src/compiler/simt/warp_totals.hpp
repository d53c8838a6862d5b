#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// A butterfly of `__shfl_xor_sync` leaves the same total in every lane. This takes it from the first lane, so that it
/// is known to be uniform, and what follows from it, such as a softmax's exponentials, is computed once.
void expose_warp_totals(llvm::Function& kernel);

}  // namespace heddle::compiler

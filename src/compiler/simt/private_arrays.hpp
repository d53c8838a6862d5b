#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Moves the kernel's stack objects to the memory at GangPrivate, after the `size` bytes in use, and returns the new
/// size.
///
/// An array whose accesses all have one size, and whose address goes nowhere else, is laid out as [element][lane], so
/// that a uniform index is one contiguous access. Any other object gets a whole copy per lane.
uint64_t place_private_arrays(llvm::Function& kernel, unsigned lanes, uint64_t size = 0);

}  // namespace heddle::compiler

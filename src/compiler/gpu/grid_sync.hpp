#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Defines the function behind `grid_group::sync`, if the module uses it, and returns the names of the kernels that
/// may call it. The call traps unless the kernel was launched cooperatively.
std::vector<std::string> define_grid_sync(llvm::Module& module);

}  // namespace heddle::compiler

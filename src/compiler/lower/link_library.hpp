#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Replaces NVVM's intrinsics and libdevice's functions by primitives and by the device library's definitions.
///
/// What the library lacks stays a declaration. Runs while the module still has NVPTX's triple.
llvm::Error link_library(llvm::Module& module);

}  // namespace heddle::compiler

#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Marks the variables that came from the library.
inline constexpr llvm::StringLiteral kLibraryAttribute = "heddle-library";

/// Replaces NVVM's intrinsics and libdevice's functions by primitives and by the device library's definitions.
///
/// What the library lacks stays a declaration. Runs while the module still has NVPTX's triple.
llvm::Error link_library(llvm::Module& module);

}  // namespace heddle::compiler

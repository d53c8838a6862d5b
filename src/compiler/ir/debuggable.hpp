#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

inline bool has_full_debug_info(const llvm::DICompileUnit* unit) {
  return unit->getEmissionKind() == llvm::DICompileUnit::FullDebug;
}

/// Whether any of the module was compiled with -G.
inline bool is_debuggable(const llvm::Module& module) {
  return llvm::any_of(module.debug_compile_units(), has_full_debug_info);
}

/// Such a function keeps its variables in memory and its statements in order: LLVM's optimisations pass it by, though
/// calls in it are inlined. Such a kernel runs a thread at a time.
inline bool is_debuggable(const llvm::Function& function) {
  const llvm::DISubprogram* source = function.getSubprogram();
  return source && source->getUnit() && has_full_debug_info(source->getUnit());
}

}  // namespace heddle::compiler

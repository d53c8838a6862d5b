#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// `root`, then every function that it may call, declarations included. A call through a pointer may reach any
/// function of that type whose address is taken.
llvm::SetVector<llvm::Function*> reachable_functions(llvm::Function& root);

/// Whether `call` runs device code that was not inlined.
bool calls_device_function(const llvm::CallBase& call);

}  // namespace heddle::compiler

// Turns variables into offsets from a register, so that each block, and each device, has its own.
#pragma once

#include "compiler/ir/llvm.hpp"
#include "compiler/lower/program.hpp"

namespace heddle::compiler {

/// Places `__shared__` variables after the Shared register, and records each kernel's sizes.
void place_shared_variables(llvm::Module& module, ProgramInfo& program);

/// Places `__device__` and `__constant__` variables after the Globals register, and defines kGlobalsInitializer.
void place_global_variables(llvm::Module& module, ProgramInfo& program);

inline bool is_shared_variable(const llvm::GlobalVariable& variable) { return variable.getAddressSpace() == 3; }

}  // namespace heddle::compiler

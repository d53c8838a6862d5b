// Turns variables into offsets from a register, so that each block, and each device, has its own.
#pragma once

#include "compiler/ir/llvm.hpp"
#include "compiler/lower/program.hpp"

namespace heddle::compiler {

/// Clang keeps the initial value of a local such as `int* buffers[] = {a, b}` in a constant. If that holds the address
/// of a `__shared__` variable, which differs between blocks, each function that uses it gets its own on the stack.
void localise_shared_tables(llvm::Module& module);

/// Places `__shared__` variables after the Shared register, and records each kernel's sizes.
void place_shared_variables(llvm::Module& module, ProgramInfo& program);

/// Places `__device__` and `__constant__` variables after the Globals register, and defines kGlobalsInitializer.
void place_global_variables(llvm::Module& module, ProgramInfo& program);

inline bool is_shared_variable(const llvm::GlobalVariable& variable) { return variable.getAddressSpace() == 3; }

}  // namespace heddle::compiler

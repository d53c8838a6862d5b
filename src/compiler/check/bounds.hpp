#pragma once

#include "compiler/check/sites.hpp"
#include "compiler/lower/program.hpp"

namespace heddle::compiler {

/// Tests the accesses to local variables that are at constant offsets, before splitting those variables removes them.
void check_constant_indices(llvm::Function& function, Sites& sites);

/// Tests each access for its alignment, and against the object that its address was derived from. With all checks, also
/// notes what is written and tests what is loaded. `kernel` is null for a device function.
void check_bounds(llvm::Function& function, llvm::ArrayRef<MemoryAccess> accesses, const KernelInfo* kernel,
                  abi::Checks checks, Sites& sites);

}  // namespace heddle::compiler

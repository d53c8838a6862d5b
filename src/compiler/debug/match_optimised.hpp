#pragma once

#include "compiler/ir/llvm.hpp"
#include "compiler/lower/program.hpp"

namespace heddle::compiler {

/// Makes debuggable code behave as the same code does when it is optimised, which `optimised` describes.
///
/// The same kernels are refused, and the others report the same resources, whatever their dead code holds. The same
/// products fuse with sums, the same loops wait for other threads, and warps take turns at `printf`.
void match_optimised(llvm::Module& module, ProgramInfo& program, const ProgramInfo& optimised);

}  // namespace heddle::compiler

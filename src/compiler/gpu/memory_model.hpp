// Where LLVM's NVPTX back end would access memory differently from nvcc.
#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Gives accesses the width, caching, scope and order that they have under nvcc.
///
/// Requires that nothing has been inlined: CUDA's atomics and hinted loads are plain accesses in the headers, which the
/// CPU shares, and are known here by their functions' names.
void adopt_cuda_memory_model(llvm::Module& module);

}  // namespace heddle::compiler

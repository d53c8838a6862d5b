#pragma once

#include <tl/expected.hpp>

#include "compiler/ir/ir_dump.hpp"
#include "compiler/ir/llvm.hpp"
#include "compiler/lower/program.hpp"
#include "core/check_abi.hpp"

namespace heddle::compiler {

/// Turns Clang's NVPTX module into optimised scalar code for one thread, the same for every instruction set.
///
/// Afterwards a kernel has no parameters, everything that can be inlined is, and CUDA's execution model appears only
/// as primitives. A debuggable module needs `optimised`, the result for a copy that is not.
tl::expected<ProgramInfo, std::vector<Diagnostic>> lower(llvm::Module& module, const llvm::Triple& triple,
                                                         const llvm::DataLayout& layout, abi::Checks checks,
                                                         IrDump& dump, const ProgramInfo* optimised = nullptr);

}  // namespace heddle::compiler

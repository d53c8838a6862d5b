#pragma once

#include "compiler/lower/lower.hpp"

namespace heddle::compiler {

/// As `lower`, for a module that was compiled with -G. It accepts the same modules, but leaves the functions that are
/// defined outside `library_folders` unoptimised, and with every variable described.
tl::expected<ProgramInfo, std::vector<Diagnostic>> lower_for_debugger(llvm::Module& module, const llvm::Triple& triple,
                                                                      const llvm::DataLayout& layout, IrDump& dump,
                                                                      llvm::ArrayRef<std::string> library_folders);

}  // namespace heddle::compiler

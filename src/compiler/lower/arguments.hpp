// How kernels receive their arguments, and device functions the block's context.
#pragma once

#include "compiler/ir/llvm.hpp"
#include "compiler/lower/program.hpp"

namespace heddle::compiler {

/// Lays out the kernel's parameters, and gives each thread its own copy of a struct passed by value.
///
/// LLVM later drops a copy that is only read, which keeps the struct's fields uniform.
KernelInfo describe_kernel(llvm::Function& kernel);

/// Replaces `kernel` by a function of the same name that reads its arguments from the Arguments register.
void unpack_arguments(llvm::Function& kernel, const KernelInfo& info);

/// Gives every function but the kernels the Context register as an extra first parameter.
void pass_context(llvm::Module& module);

inline bool is_kernel(const llvm::Function& function) {
  return function.getCallingConv() == llvm::CallingConv::PTX_Kernel && !function.isDeclaration();
}

}  // namespace heddle::compiler

#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Replaces the primitives that remain in `function` by uses of the abi::BlockContext that is its first parameter.
void bind_context(llvm::Function& function);

/// Makes a function that was not inlined stop the kernel unless the stack has `callee_bytes` to spare.
void guard_stack(llvm::Function& function, uint64_t callee_bytes);

/// A generous estimate of the stack that the function needs for itself.
uint64_t estimate_stack_bytes(const llvm::Function& function);

}  // namespace heddle::compiler

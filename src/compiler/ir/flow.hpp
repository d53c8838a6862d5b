// Structured control flow and variables for code that is being appended to a function.
#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

using Emit = llvm::function_ref<void()>;

/// Emits a loop over blocks around what it is given.
using BlockLoop = llvm::function_ref<void(Emit)>;

enum class Odds { Even, Likely, Unlikely };

llvm::BasicBlock* new_block(Builder& builder, const llvm::Twine& name = "");

/// Stack space in the function's entry block. Variables that are only loaded and stored become registers later.
llvm::AllocaInst* new_variable(Builder& builder, llvm::Type* type);
/// A new variable, set to `value` at the insertion point.
llvm::AllocaInst* new_variable(Builder& builder, llvm::Value* value);
llvm::Value* load_variable(Builder& builder, llvm::AllocaInst* variable);

/// A constant `condition` emits only the arm that is taken.
void emit_if(Builder& builder, llvm::Value* condition, Emit then, Emit otherwise = nullptr, Odds odds = Odds::Even);

/// Runs `body` until it returns false.
void emit_do_while(Builder& builder, llvm::function_ref<llvm::Value*()> body);

/// Runs `body` for 0, `step`, ... below the unsigned `end`, which must be positive.
void emit_for(Builder& builder, llvm::Value* end, unsigned step, llvm::function_ref<void(llvm::Value*)> body);

inline constexpr int64_t kCacheLineBytes = 64, kPageBytes = 4096;

llvm::CallInst* emit_prefetch(Builder& builder, llvm::Value* address, bool to_write);

llvm::Value* offset_by(Builder& builder, llvm::Value* pointer, int64_t bytes);

}  // namespace heddle::compiler

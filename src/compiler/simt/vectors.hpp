// Small operations on vectors, and on aggregates of them.
#pragma once

#include "compiler/ir/aggregates.hpp"

namespace heddle::compiler {

/// `type` for a whole gang: an aggregate keeps its structure, and each scalar in it becomes a vector.
llvm::Type* widen(llvm::Type* type, unsigned lanes);

llvm::Value* slice(Builder& builder, llvm::Value* vector, unsigned first, unsigned count);
llvm::Value* concatenate(Builder& builder, llvm::ArrayRef<llvm::Value*> vectors);
/// The vector whose lane k is lane `source(k)` of `vector`.
llvm::Value* permute(Builder& builder, llvm::Value* vector, unsigned count,
                     llvm::function_ref<unsigned(unsigned)> source);
/// 0, `stride`, 2 * `stride`, ...
llvm::Constant* steps(llvm::Type* element, unsigned count, int64_t stride = 1);

}  // namespace heddle::compiler

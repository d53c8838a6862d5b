// Structs and arrays, taken member by member. Anything else is its own one member, with an empty path.
#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

using MemberPath = llvm::ArrayRef<unsigned>;

void for_each_member(llvm::Type* type, llvm::function_ref<void(MemberPath)> visit);
/// A value of `type` whose members come from `member`.
llvm::Value* assemble(Builder& builder, llvm::Type* type, llvm::function_ref<llvm::Value*(MemberPath)> member);
llvm::Value* member_of(Builder& builder, llvm::Value* value, MemberPath path);

}  // namespace heddle::compiler

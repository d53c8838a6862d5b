// Access to abi::BlockContext from generated code.
#pragma once

#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"
#include "core/cpu_abi.hpp"

namespace heddle::compiler {

inline llvm::Value* context_field(Builder& builder, size_t offset) {
  return offset_by(builder, read_register(builder, Primitive::Context), static_cast<int64_t>(offset));
}

inline llvm::Value* load_context_pointer(Builder& builder, size_t offset) {
  return builder.CreateLoad(builder.getPtrTy(), context_field(builder, offset));
}

/// Tells the back end, and functions that were not inlined, which thread is running.
inline void publish_thread_index(Builder& builder, llvm::ArrayRef<llvm::Value*> index) {
  for (const auto& [axis, value] : llvm::enumerate(index)) {
    builder.CreateStore(value, context_field(builder, offsetof(abi::BlockContext, thread_index) + 4 * axis));
  }
}

/// Calls the member of abi::Services at `offset`, with the context before `arguments`.
inline llvm::Value* call_service(Builder& builder, size_t offset, llvm::Type* result,
                                 llvm::ArrayRef<llvm::Value*> arguments = {}) {
  llvm::SmallVector<llvm::Value*> all{read_register(builder, Primitive::Context)};
  llvm::append_range(all, arguments);
  const auto types = llvm::map_to_vector(all, [](llvm::Value* argument) { return argument->getType(); });
  llvm::Value* services = load_context_pointer(builder, offsetof(abi::BlockContext, services));
  llvm::Value* service =
      builder.CreateLoad(builder.getPtrTy(), offset_by(builder, services, static_cast<int64_t>(offset)));
  return builder.CreateCall(llvm::FunctionType::get(result, types, false), service, all);
}

}  // namespace heddle::compiler

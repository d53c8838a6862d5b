#include "compiler/ir/flow.hpp"

namespace heddle::compiler {

using namespace llvm;

BasicBlock* new_block(Builder& builder, const Twine& name) {
  return BasicBlock::Create(builder.getContext(), name, builder.GetInsertBlock()->getParent());
}

AllocaInst* new_variable(Builder& builder, Type* type) {
  BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  const Align alignment = std::min(entry.getDataLayout().getPrefTypeAlign(type), Align(64));
  return new AllocaInst(type, 0, nullptr, alignment, "", entry.begin());
}

AllocaInst* new_variable(Builder& builder, Value* value) {
  AllocaInst* variable = new_variable(builder, value->getType());
  builder.CreateAlignedStore(value, variable, variable->getAlign());
  return variable;
}

Value* load_variable(Builder& builder, AllocaInst* variable) {
  return builder.CreateAlignedLoad(variable->getAllocatedType(), variable, variable->getAlign());
}

void emit_if(Builder& builder, Value* condition, Emit then, Emit otherwise, Odds odds) {
  if (auto* constant = dyn_cast<ConstantInt>(condition)) {
    if (const Emit taken = constant->isOne() ? then : otherwise) taken();
    return;
  }
  BasicBlock* then_block = new_block(builder, "then");
  BasicBlock* else_block = otherwise ? new_block(builder, "else") : nullptr;
  BasicBlock* end = new_block(builder, "endif");
  MDBuilder metadata(builder.getContext());
  MDNode* weights = odds == Odds::Even     ? nullptr
                    : odds == Odds::Likely ? metadata.createBranchWeights(200, 1)
                                           : metadata.createBranchWeights(1, 200);
  builder.CreateCondBr(condition, then_block, else_block ? else_block : end, weights);
  for (const auto& [block, emit] : {std::pair(then_block, then), std::pair(else_block, otherwise)}) {
    if (!block) continue;
    builder.SetInsertPoint(block);
    emit();
    builder.CreateBr(end);
  }
  builder.SetInsertPoint(end);
}

void emit_do_while(Builder& builder, function_ref<Value*()> body) {
  BasicBlock* loop = new_block(builder, "loop");
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  Value* again = body();
  BasicBlock* end = new_block(builder, "endloop");
  builder.CreateCondBr(again, loop, end);
  builder.SetInsertPoint(end);
}

void emit_for(Builder& builder, Value* end, unsigned step, function_ref<void(Value*)> body) {
  AllocaInst* counter = new_variable(builder, ConstantInt::get(end->getType(), 0));
  emit_do_while(builder, [&] {
    Value* index = load_variable(builder, counter);
    body(index);
    Value* next = builder.CreateAdd(index, ConstantInt::get(end->getType(), step), "", true, true);
    builder.CreateStore(next, counter);
    return builder.CreateICmpULT(next, end);
  });
}

CallInst* emit_prefetch(Builder& builder, Value* address, bool to_write) {
  constexpr unsigned kIntoNearestCache = 3, kData = 1;
  return builder.CreateIntrinsic(
      builder.getVoidTy(), Intrinsic::prefetch,
      {address, builder.getInt32(to_write ? 1 : 0), builder.getInt32(kIntoNearestCache), builder.getInt32(kData)});
}

Value* offset_by(Builder& builder, Value* pointer, int64_t bytes) {
  return bytes == 0 ? pointer : builder.CreatePtrAdd(pointer, builder.getInt64(bytes));
}

}  // namespace heddle::compiler

#include "compiler/emit/skip_idle_atomics.hpp"

#include <llvm/Transforms/Utils/LowerAtomic.h>

namespace heddle::compiler {

using namespace llvm;

namespace {

Value* peek(Builder& builder, Value* address, Type* type, Align alignment) {
  LoadInst* seen = builder.CreateAlignedLoad(type, address, alignment);
  seen->setAtomic(AtomicOrdering::Monotonic);
  return seen;
}

/// `unchanged` stands for the atomic's result unless it `changes` something.
void perform_if(Instruction* atomic, Value* changes, Value* unchanged) {
  BasicBlock* before = atomic->getParent();
  Instruction* locked = SplitBlockAndInsertIfThen(changes, atomic->getIterator(), /*Unreachable=*/false);
  PHINode* result = Builder(atomic).CreatePHI(atomic->getType(), 2);
  atomic->replaceAllUsesWith(result);
  atomic->moveBefore(locked->getIterator());
  result->addIncoming(unchanged, before);
  result->addIncoming(atomic, atomic->getParent());
}

void skip_if_idle(AtomicRMWInst* update) {
  using enum AtomicRMWInst::BinOp;
  if (!is_contained({Min, Max, UMin, UMax, And, Or}, update->getOperation()) ||
      update->getOrdering() != AtomicOrdering::Monotonic || update->isVolatile()) {
    return;
  }
  Builder builder(update);
  Value* seen = peek(builder, update->getPointerOperand(), update->getType(), update->getAlign());
  Value* next =
      buildAtomicRMWValue(update->getOperation(), builder, seen, builder.CreateFreeze(update->getValOperand()));
  perform_if(update, builder.CreateICmpNE(next, seen), seen);
}

void skip_if_idle(AtomicCmpXchgInst* swap) {
  Type* type = swap->getCompareOperand()->getType();
  if (swap->getMergedOrdering() != AtomicOrdering::Monotonic || swap->isVolatile() || type->getScalarSizeInBits() > 64)
    return;
  Builder builder(swap);
  Value* seen = peek(builder, swap->getPointerOperand(), type, swap->getAlign());
  Value* matches = builder.CreateICmpEQ(seen, builder.CreateFreeze(swap->getCompareOperand()));
  Value* changes =
      builder.CreateAnd(matches, builder.CreateICmpNE(seen, builder.CreateFreeze(swap->getNewValOperand())));
  Value* pair = builder.CreateInsertValue(PoisonValue::get(swap->getType()), seen, 0);
  perform_if(swap, changes, builder.CreateInsertValue(pair, matches, 1));
}

}  // namespace

void skip_idle_atomics(Function& function) {
  for (AtomicRMWInst* update : collect<AtomicRMWInst>(function)) skip_if_idle(update);
  for (AtomicCmpXchgInst* swap : collect<AtomicCmpXchgInst>(function)) skip_if_idle(swap);
}

}  // namespace heddle::compiler

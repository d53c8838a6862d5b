#include "compiler/emit/lower_masked_stores.hpp"

#include "compiler/ir/flow.hpp"
#include "compiler/simt/exclusive_memory.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// The first and the number of the lanes that are on, if that is known and they are side by side.
std::optional<std::pair<unsigned, unsigned>> known_run(Mask mask) {
  const auto* lanes = dyn_cast<Constant>(mask.lanes());
  if (!lanes) return std::nullopt;
  uint64_t bits = 0;
  for (unsigned lane = 0; lane < mask.size(); ++lane)
    bits |= uint64_t{lanes->getAggregateElement(lane)->isOneValue()} << lane;
  unsigned first = 0, count = 0;
  return bits == 0 || isShiftedMask_64(bits, first, count) ? std::optional(std::pair(first, count)) : std::nullopt;
}

void store_register(Builder& builder, Value* stored, Value* address, Mask mask, bool is_exclusive) {
  const auto plain = [&](Value* value, Value* at) { builder.CreateAlignedStore(value, at, Align(1)); };
  if (const auto run = known_run(mask)) {
    const auto [first, count] = *run;
    if (count > 0)
      plain(slice(builder, stored, first, count),
            builder.CreateConstGEP1_32(stored->getType()->getScalarType(), address, first));
  } else if (is_exclusive) {
    plain(mask.blend(builder, stored, builder.CreateAlignedLoad(stored->getType(), address, Align(1))), address);
  } else {
    const auto masked = [&] { builder.CreateMaskedStore(stored, address, Align(1), mask.lanes()); };
    emit_if(
        builder, mask.all(builder), [&] { plain(stored, address); },
        [&] { emit_if(builder, mask.any(builder), masked); });
  }
}

/// LLVM would make a masked store of one that puts back some of what was there.
void keep_blends(Function& function) {
  for (StoreInst* store : collect<StoreInst>(function)) {
    const auto* blend = dyn_cast<SelectInst>(store->getValueOperand());
    if (!blend || !blend->getType()->isVectorTy()) continue;
    for (Value* choice : drop_begin(blend->operands())) {
      auto* old = dyn_cast<LoadInst>(choice);
      if (old && old->getPointerOperand() == store->getPointerOperand()) old->setVolatile(true);
    }
  }
}

}  // namespace

void lower_masked_stores(Function& function, unsigned vector_bytes) {
  for (IntrinsicInst* store : collect<IntrinsicInst>(function)) {
    if (store->getIntrinsicID() != Intrinsic::masked_store) continue;
    Value *stored = store->getArgOperand(0), *address = store->getArgOperand(1);
    const Mask mask(store->getArgOperand(2));
    const auto bytes =
        static_cast<unsigned>(function.getDataLayout().getTypeStoreSize(stored->getType()->getScalarType()));

    BasicBlock* before = store->getParent();
    BasicBlock* after = before->splitBasicBlock(store);
    before->getTerminator()->eraseFromParent();
    Builder builder(before);
    builder.SetCurrentDebugLocation(store->getDebugLoc());
    for (unsigned first = 0; first < mask.size(); first += vector_bytes / bytes) {
      const unsigned count = std::min(mask.size() - first, vector_bytes / bytes);
      store_register(builder, slice(builder, stored, first, count), offset_by(builder, address, int64_t{first} * bytes),
                     Mask(slice(builder, mask.lanes(), first, count)), store->hasMetadata(kExclusiveMetadata));
    }
    builder.CreateBr(after);
    store->eraseFromParent();
    MergeBlockIntoPredecessor(after);
  }
  keep_blends(function);
}

}  // namespace heddle::compiler

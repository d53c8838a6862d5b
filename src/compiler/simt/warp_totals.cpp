#include "compiler/simt/warp_totals.hpp"

#include "compiler/ir/primitive.hpp"
#include "core/cpu_abi.hpp"

namespace heddle::compiler {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

Value* without_cast(Value* value) { return isa<BitCastInst>(value) ? cast<BitCastInst>(value)->getOperand(0) : value; }

/// The last step of a butterfly.
struct Butterfly {
  CallInst* shuffle = nullptr;
  /// Lanes whose numbers differ only in these bits have the same value.
  uint64_t bits = 0;
};

Butterfly find_butterfly(Value* value) {
  auto* step = dyn_cast<Instruction>(value);
  const bool has_two_operands =
      isa<BinaryOperator>(value) || (isa<IntrinsicInst>(value) && cast<CallInst>(value)->arg_size() == 2);
  if (!has_two_operands || !step->isCommutative()) return {};
  for (const unsigned side : {0U, 1U}) {
    Value *own = step->getOperand(side), *other = without_cast(step->getOperand(1 - side)), *lane = nullptr;
    if (primitive_of(other) != Primitive::Shuffle) continue;
    auto* shuffle = cast<CallInst>(other);
    const APInt* flipped = nullptr;
    if (match(shuffle->getArgOperand(0), m_AllOnes()) && without_cast(shuffle->getArgOperand(1)) == without_cast(own) &&
        match(shuffle->getArgOperand(2), m_Xor(m_Value(lane), m_Power2(flipped))) &&
        primitive_of(lane) == Primitive::WarpLane) {
      return {shuffle, find_butterfly(own).bits | flipped->getZExtValue()};
    }
  }
  return {};
}

}  // namespace

void expose_warp_totals(Function& kernel) {
  for (Instruction* total : collect(kernel)) {
    const auto [shuffle, bits] = find_butterfly(total);
    // The last step may have sunk into an arm that only some lanes take.
    if (bits != abi::kWarpSize - 1 || shuffle->getParent() != total->getParent()) continue;
    const SmallVector<Use*> uses(make_pointer_range(total->uses()));
    Builder builder(total->getNextNode());
    Value* word = builder.CreateBitCast(total, shuffle->getType());
    Value* first =
        builder.CreateCall(shuffle->getCalledFunction(), {shuffle->getArgOperand(0), word, builder.getInt32(0)});
    first = builder.CreateBitCast(first, total->getType());
    for (Use* use : uses) use->set(first);
  }
}

}  // namespace heddle::compiler

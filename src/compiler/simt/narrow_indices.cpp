#include "compiler/simt/narrow_indices.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

bool is_extension(const Value* value) { return isa<SExtInst, ZExtInst>(value) && value->getType()->isIntegerTy(64); }

void narrow(PHINode* phi) {
  const auto* first = dyn_cast<CastInst>(phi->getIncomingValue(0));
  const bool extends_all = first && all_of(phi->incoming_values(), [&](const Value* incoming) {
                             const auto* other = dyn_cast<CastInst>(incoming);
                             return is_extension(incoming) && other->getOpcode() == first->getOpcode() &&
                                    other->getSrcTy() == first->getSrcTy();
                           });
  if (!extends_all) return;
  Builder builder(phi);
  PHINode* index = builder.CreatePHI(first->getSrcTy(), phi->getNumIncomingValues());
  for (const auto& [incoming, block] : zip(phi->incoming_values(), phi->blocks()))
    index->addIncoming(cast<CastInst>(incoming)->getOperand(0), block);
  builder.SetInsertPoint(phi->getParent()->getFirstInsertionPt());
  Instruction* extended = builder.Insert(first->clone());
  extended->setOperand(0, index);
  for (Value* incoming : phi->incoming_values()) extended->andIRFlags(incoming);
  replace(phi, extended);
}

}  // namespace

void narrow_indices(Function& kernel) {
  for (PHINode* phi : collect<PHINode>(kernel)) {
    if (phi->getNumIncomingValues() > 0) narrow(phi);
  }
  const DominatorTree dominators(kernel);
  const LoopInfo loops(dominators);
  // An address comes before the extension that it uses, which then has a use outside the loop too.
  for (BasicBlock* block : post_order(&kernel)) {
    const Loop* loop = loops.getLoopFor(block);
    if (!loop) continue;
    for (Instruction& value : reverse(*block)) {
      const auto is_inside = [&](const Value* operand) { return !loop->isLoopInvariant(operand); };
      if (!is_extension(&value) && !(isa<GetElementPtrInst>(value) && count_if(value.operands(), is_inside) == 1))
        continue;
      for (Use& use : make_early_inc_range(value.uses())) {
        auto* user = cast<Instruction>(use.getUser());
        if (isa<PHINode>(user) || loop->contains(user)) continue;
        Instruction* copy = value.clone();
        copy->insertBefore(user->getIterator());
        use.set(copy);
      }
    }
  }
}

}  // namespace heddle::compiler

#include "compiler/emit/sink_gather_addresses.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

void sink(Use& use) {
  auto *source = dyn_cast<Instruction>(use), *user = cast<Instruction>(use.getUser());
  if (!isa_and_nonnull<GetElementPtrInst, SExtInst, ZExtInst>(source) || !source->getType()->isVectorTy()) return;
  if (source->getParent() != user->getParent()) {
    source = source->clone();
    source->insertBefore(user->getIterator());
    use.set(source);
  }
  if (isa<GetElementPtrInst>(source)) for_each(source->operands(), sink);
}

}  // namespace

void sink_gather_addresses(Function& function) {
  for (IntrinsicInst* call : collect<IntrinsicInst>(function)) {
    if (call->getIntrinsicID() == Intrinsic::masked_gather) sink(call->getArgOperandUse(0));
    if (call->getIntrinsicID() == Intrinsic::masked_scatter) sink(call->getArgOperandUse(1));
  }
}

}  // namespace heddle::compiler

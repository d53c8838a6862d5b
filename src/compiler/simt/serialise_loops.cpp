#include "compiler/simt/serialise_loops.hpp"

#include <llvm/Transforms/Utils/CodeExtractor.h>

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/loop_step.hpp"
#include "compiler/simt/widen_memory.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

// Rough cycles per lane and turn.
constexpr double kScalarInstruction = 0.3, kScalarBranch = 1, kVectorInstruction = 0.05, kScatteredAccess = 1.5;
/// The share of lanes still running on a typical turn of a divergent loop.
constexpr double kBusyLanes = 0.5;

constexpr double kLargestElement = 16;

bool is_faster_serially(const Loop& loop, const Divergence& divergence) {
  double scalar = 0, vector = 0;
  bool walks_own_run = false;
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& instruction : *block) {
      const Primitive primitive = primitive_of(&instruction);
      const bool is_pure_call = isa<IntrinsicInst>(instruction) || primitive == Primitive::Libm;
      if ((isa<CallInst>(instruction) && !is_pure_call) || instruction.isVolatile()) return false;
      if (isa<PHINode, GetElementPtrInst, SExtInst, ZExtInst>(instruction)) continue;
      const Value* address = getLoadStorePointerOperand(&instruction);
      const bool is_scattered = address && why_scattered(instruction, divergence);
      // One lane on its own would skip through memory that the gang reads in order.
      if (address && !is_scattered && divergence[address].stride != 0) return false;
      const double step = is_scattered ? step_of(address, loop) : 0;
      walks_own_run |= step > 0 && step <= kLargestElement;
      vector += is_scattered ? kScatteredAccess : kVectorInstruction;
      scalar += instruction.isTerminator() && instruction.getNumSuccessors() > 1 ? kScalarBranch : kScalarInstruction;
    }
  }
  return walks_own_run && scalar < vector / kBusyLanes;
}

}  // namespace

SmallVector<const Loop*> find_serial_loops(const RegionTree& kernel, const Divergence& divergence) {
  SmallVector<const Loop*> found;
  for (const BasicBlock* header : kernel.order()) {
    const Loop* loop = kernel.entered(header).loop;
    if (!loop || any_of(found, [&](const Loop* outer) { return outer->contains(loop); })) continue;
    if (divergence.is_divergent(loop) && is_faster_serially(*loop, divergence)) found.push_back(loop);
  }
  return found;
}

void serialise_loop(ArrayRef<BasicBlock*> blocks) {
  Function& kernel = *blocks.front()->getParent();
  Function* loop = CodeExtractor(blocks).extractCodeRegion(CodeExtractorAnalysisCache(kernel));
  if (!loop) return;
  loop->addFnAttr(Attribute::AlwaysInline);
  loop->addFnAttr(kSerialLoopAttribute);
  for (IntrinsicInst* marker : collect<IntrinsicInst>(kernel)) {
    if (marker->isLifetimeStartOrEnd()) marker->eraseFromParent();
  }
}

}  // namespace heddle::compiler

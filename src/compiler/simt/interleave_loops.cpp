#include "compiler/simt/interleave_loops.hpp"

#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/simt/divide_once.hpp"
#include "compiler/simt/exclusive_memory.hpp"
#include "compiler/simt/loop_step.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// The processor prefetches across shorter jumps by itself.
constexpr double kPageBytes = 4096;

/// Enough turns to pay for saving the gang's state, and few enough streams for the processor to follow.
constexpr unsigned kTurnsPerYield = 8;

bool skips(const Instruction& access, const Loop& loop, const Divergence& divergence) {
  const Value* address = getLoadStorePointerOperand(&access);
  if (!address || is_exclusive(address)) return false;
  const Shape shape = divergence[address];
  return shape.has_bases() && shape.stride != 0 && std::abs(shape.stride) <= 32 && step_of(address, loop) >= kPageBytes;
}

bool is_cut(const Instruction& instruction) {
  return is_contained({Primitive::Barrier, Primitive::Yield}, primitive_of(&instruction));
}

}  // namespace

SmallVector<const Loop*> find_skipping_loops(const RegionTree& kernel, const Divergence& divergence) {
  SmallVector<const Loop*> found;
  for (const BasicBlock* header : kernel.order()) {
    const Loop* loop = kernel.entered(header).loop;
    if (!loop) continue;
    bool gains = false, is_already_cut = false;
    for (const BasicBlock* block : loop->blocks()) {
      is_already_cut |= any_of(*block, is_cut);
      const Loop* own = kernel.loop_of(block);
      while (own != loop && starts_quotient_loop(*own->getHeader())) own = own->getParentLoop();
      gains |=
          own == loop && any_of(*block, [&](const Instruction& access) { return skips(access, *loop, divergence); });
    }
    // After a yield, the lanes would no longer be known to share their quotients.
    bool takes_quotients = false;
    for (const Loop* outer = loop; outer; outer = outer->getParentLoop())
      takes_quotients |= starts_quotient_loop(*outer->getHeader());
    if (gains && !is_already_cut && !takes_quotients) found.push_back(loop);
  }
  return found;
}

void interleave_loop(BasicBlock& header, BasicBlock& latch) {
  BasicBlock* counting = SplitBlockPredecessors(&header, &latch, ".count");
  BasicBlock* going_round = counting->splitBasicBlock(counting->getTerminator());
  Builder builder(&header, header.begin());
  PHINode* turns = builder.CreatePHI(builder.getInt32Ty(), 2);

  counting->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(counting);
  BasicBlock *due = new_block(builder, "due"), *yielding = new_block(builder, "yield");
  Value* taken = builder.CreateAdd(turns, builder.getInt32(1));
  builder.CreateCondBr(builder.CreateICmpEQ(taken, builder.getInt32(kTurnsPerYield)), due, going_round);
  builder.SetInsertPoint(due);
  builder.CreateCondBr(call_primitive(builder, Primitive::WholeGang), yielding, going_round);
  builder.SetInsertPoint(yielding);
  call_primitive(builder, Primitive::Yield);
  builder.CreateBr(going_round);

  builder.SetInsertPoint(going_round->getTerminator());
  PHINode* since_yield = builder.CreatePHI(builder.getInt32Ty(), 3);
  const auto restart_except = [&](PHINode* count, BasicBlock* counted, Value* value) {
    for (BasicBlock* from : predecessors(count->getParent()))
      count->addIncoming(from == counted ? value : builder.getInt32(0), from);
  };
  restart_except(since_yield, counting, taken);
  restart_except(turns, going_round, since_yield);
}

}  // namespace heddle::compiler

#include "compiler/simt/interleave_loops.hpp"

#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/simt/divide_once.hpp"
#include "compiler/simt/exclusive_memory.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Enough turns to pay for saving the gang's state, and few enough streams for the processor to follow.
constexpr unsigned kTurnsPerYield = 8;

/// The processor prefetches across jumps of less than a page by itself.
bool skips(const Instruction& access, const Loop& loop, const Divergence& divergence, double least = kPageBytes) {
  const Value* address = getLoadStorePointerOperand(&access);
  if (!address || is_exclusive(address)) return false;
  const Shape shape = divergence[address];
  return shape.has_bases() && shape.stride != 0 && std::abs(shape.stride) <= 32 && step_of(address, loop) >= least;
}

bool is_cut(const Instruction& instruction) {
  return is_contained({Primitive::Barrier, Primitive::Yield}, primitive_of(&instruction));
}

SmallVector<StepFactor, 2> find_steps(ArrayRef<const Value*> addresses, const Loop& loop,
                                      const Divergence& divergence) {
  SmallVector<StepFactor, 2> steps;
  for (const Value* address : addresses) {
    const std::optional<StepFactor> step = find_step_factor(address, loop);
    if (!step || !step->factor->getType()->isIntegerTy() || !divergence[step->factor].is_uniform()) return {};
    steps.push_back(*step);
  }
  return steps;
}

/// 0, which the count of turns does not reach, if the loop turns out to take short steps.
Value* turns_per_yield(Builder& builder, ArrayRef<StepFactor> steps) {
  Value* is_far = builder.getInt1(steps.empty());
  for (const auto& [factor, scale] : steps) {
    Value* least = builder.getInt64(static_cast<uint64_t>(kPageBytes / scale));
    is_far = builder.CreateOr(
        builder.CreateICmpUGE(builder.CreateZExtOrTrunc(builder.CreateFreeze(factor), least->getType()), least),
        is_far);
  }
  return builder.CreateSelect(is_far, builder.getInt32(kTurnsPerYield), builder.getInt32(0));
}

}  // namespace

SmallVector<SkippingLoop> find_skipping_loops(const RegionTree& kernel, const Divergence& divergence) {
  SmallVector<SkippingLoop> found;
  for (const BasicBlock* header : kernel.order()) {
    const Loop* loop = kernel.entered(header).loop;
    if (!loop) continue;
    SmallVector<const Value*> addresses;
    bool is_already_cut = false;
    for (const BasicBlock* block : loop->blocks()) {
      is_already_cut |= any_of(*block, is_cut);
      const Loop* own = kernel.loop_of(block);
      while (own != loop && starts_quotient_loop(*own->getHeader())) own = own->getParentLoop();
      for (const Instruction& access : *block) {
        if (own == loop && skips(access, *loop, divergence)) addresses.push_back(getLoadStorePointerOperand(&access));
      }
    }
    // After a yield, the lanes would no longer be known to share their quotients.
    bool takes_quotients = false;
    for (const Loop* outer = loop; outer; outer = outer->getParentLoop())
      takes_quotients |= starts_quotient_loop(*outer->getHeader());
    if (!addresses.empty() && !is_already_cut && !takes_quotients)
      found.push_back({loop->getHeader(), loop->getLoopLatch(), find_steps(addresses, *loop, divergence)});
  }
  return found;
}

bool walks_columns(const RegionTree& kernel, const Divergence& divergence) {
  return any_of(instructions(kernel.function()), [&](const Instruction& access) {
    const Loop* loop = kernel.loop_of(access.getParent());
    return loop && skips(access, *loop, divergence, 4 * kCacheLineBytes);
  });
}

void interleave_loop(const SkippingLoop& loop) {
  BasicBlock& header = *loop.header;
  BasicBlock* counting = SplitBlockPredecessors(&header, loop.latch, ".count");
  BasicBlock* going_round = counting->splitBasicBlock(counting->getTerminator());
  Builder builder(&header, header.begin());
  PHINode* turns = builder.CreatePHI(builder.getInt32Ty(), 2);

  counting->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(counting);
  BasicBlock *due = new_block(builder, "due"), *yielding = new_block(builder, "yield");
  Value* taken = builder.CreateAdd(turns, builder.getInt32(1));
  builder.CreateCondBr(builder.CreateICmpEQ(taken, turns_per_yield(builder, loop.steps)), due, going_round);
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

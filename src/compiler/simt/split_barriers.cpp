#include "compiler/simt/split_barriers.hpp"

#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/simt/region_tree.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

using Blocks = SmallPtrSet<BasicBlock*, 16>;

constexpr unsigned kMostRecomputedInstructions = 24;

BasicBlock* block_of_use(const Use& use) {
  auto* phi = dyn_cast<PHINode>(use.getUser());
  return phi ? phi->getIncomingBlock(use) : cast<Instruction>(use.getUser())->getParent();
}

/// The blocks at whose start `value` is needed for `uses`.
template <class Uses>
Blocks live_in_blocks(const Instruction& value, Uses&& uses) {
  Blocks live;
  SmallVector<BasicBlock*> pending;
  for (const Use& use : uses) pending.push_back(block_of_use(use));
  while (!pending.empty()) {
    BasicBlock* block = pending.pop_back_val();
    if (block != value.getParent() && live.insert(block).second) append_range(pending, predecessors(block));
  }
  return live;
}

class Rematerialiser {
 public:
  explicit Rematerialiser(ArrayRef<BasicBlock*> resumes) : resumes_(resumes) {}

  void run(Function& kernel) {
    // Users come before their operands, so that a chain moves as a whole.
    for (BasicBlock* block : post_order(&kernel)) {
      for (Instruction& value : make_early_inc_range(reverse(*block))) {
        if (!is_free(&value) && !is_cheap_address(value)) continue;
        SmallDenseMap<BasicBlock*, Instruction*> copies;
        for (Use& use : make_early_inc_range(value.uses())) {
          if (!crosses_barrier(value, use)) continue;
          Instruction*& copy = copies[block_of_use(use)];
          if (!copy) {
            copy = value.clone();
            copy->insertBefore(block_of_use(use)->getFirstInsertionPt());
          }
          use.set(copy);
        }
      }
    }
  }

 private:
  bool crosses_barrier(const Instruction& value, const Use& use) const {
    const Blocks live = live_in_blocks(value, ArrayRef(use));
    return any_of(resumes_, [&](BasicBlock* resume) { return live.contains(resume); });
  }

  /// A loop's counter crosses the barriers in its loop anyway, and mostly as one scalar.
  static bool is_counter(Instruction& value) {
    auto* phi = dyn_cast<PHINode>(&value);
    BinaryOperator* change = nullptr;
    Value *start = nullptr, *step = nullptr;
    return phi && matchSimpleRecurrence(phi, change, start, step) && isa<Constant>(start) && isa<Constant>(step) &&
           phi->getType()->isIntegerTy();
  }

  /// Whether a few quick instructions give `value` from registers, arguments and counters alone.
  static bool is_free(Value* value) {
    SmallSetVector<Value*, 16> parts;
    parts.insert(value);
    for (size_t next = 0; next < parts.size(); ++next) {
      auto* part = dyn_cast<Instruction>(parts[next]);
      if (!part || is_register(primitive_of(part)) || (next > 0 && is_counter(*part))) continue;
      const bool is_argument =
          part->hasMetadata(LLVMContext::MD_invariant_load) && points_into(part->getOperand(0), Primitive::Arguments);
      const bool is_quick =
          !part->getType()->isFloatingPointTy() &&
          (isa<CastInst, GetElementPtrInst, ICmpInst, SelectInst, FreezeInst, MinMaxIntrinsic, SaturatingInst>(part) ||
           (isa<BinaryOperator>(part) && (!part->isIntDivRem() || isa<Constant>(part->getOperand(1)))));
      if (!is_argument && !is_quick) return false;
      for (Value* operand : part->operands()) {
        if (!isa<Constant>(operand)) parts.insert(operand);
      }
      if (parts.size() > kMostRecomputedInstructions) return false;
    }
    return true;
  }

  /// An index is half the size of the address that it gives, and keeps its stride more surely.
  static bool is_cheap_address(Instruction& value) {
    return isa<GetElementPtrInst, SExtInst, ZExtInst>(value) &&
           count_if(value.operands(), [](Value* operand) { return !is_free(operand); }) <= 1;
  }

  ArrayRef<BasicBlock*> resumes_;
};

Function* clone_region(Function& kernel, BasicBlock* start, ArrayRef<AllocaInst*> parameters) {
  const auto types = map_to_vector(parameters, [](AllocaInst* slot) { return slot->getAllocatedType(); });
  Function* region = Function::Create(FunctionType::get(Type::getVoidTy(kernel.getContext()), types, false),
                                      GlobalValue::ExternalLinkage, kernel.getName() + ".region", kernel.getParent());
  Builder builder(BasicBlock::Create(kernel.getContext(), "", region));
  ValueToValueMapTy copies;
  for (Instruction& slot : kernel.getEntryBlock()) {
    if (isa<AllocaInst>(slot)) copies[&slot] = builder.Insert(slot.clone());
  }
  for (const auto& [slot, parameter] : zip(parameters, region->args())) builder.CreateStore(&parameter, copies[slot]);

  SmallVector<BasicBlock*> blocks;
  for (BasicBlock* block : depth_first(start)) {
    copies[block] = blocks.emplace_back(CloneBasicBlock(block, copies, "", region));
  }
  builder.CreateBr(blocks.front());
  for (BasicBlock* block : blocks) {
    for (PHINode& phi : block->phis()) {
      phi.removeIncomingValueIf([&](unsigned index) { return !copies.count(phi.getIncomingBlock(index)); }, false);
    }
  }
  remapInstructionsInBlocks(blocks, copies);
  return region;
}

/// A failed assertion never comes back, but letting it seem to lets the other lanes count as having stayed together.
void reconverge_dead_ends(Function& region) {
  for (UnreachableInst* end : collect<UnreachableInst>(region)) {
    BasicBlock* block = end->getParent();
    for (Instruction& instruction : *block) {
      auto* call = dyn_cast<CallInst>(&instruction);
      if (!call || !call->doesNotReturn()) continue;
      call->removeFnAttr(Attribute::NoReturn);
      if (Function* callee = call->getCalledFunction()) callee->removeFnAttr(Attribute::NoReturn);
    }
    BasicBlock* before = block->getSinglePredecessor();
    if (!before || before->getTerminator()->getNumSuccessors() != 2) continue;
    BasicBlock* other =
        before->getTerminator()->getSuccessor(before->getTerminator()->getSuccessor(0) == block ? 1 : 0);
    for (PHINode& phi : other->phis()) phi.addIncoming(phi.getIncomingValueForBlock(before), block);
    ReplaceInstWithInst(end, BranchInst::Create(other));
  }
}

}  // namespace

SmallVector<Function*> split_barriers(Function& kernel) {
  removeUnreachableBlocks(kernel);
  // The entry block is kept for the slots, which each region has afresh.
  BasicBlock* start = kernel.getEntryBlock().splitBasicBlock(kernel.getEntryBlock().begin());
  SmallVector<CallInst*> barriers;
  SmallVector<BasicBlock*> resumes;
  SmallVector<bool> are_yields;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&kernel)) {
    for (Instruction& instruction : *block) {
      const Primitive primitive = primitive_of(&instruction);
      if (primitive == Primitive::Barrier || primitive == Primitive::Yield) {
        barriers.push_back(cast<CallInst>(&instruction));
        are_yields.push_back(primitive == Primitive::Yield);
      }
    }
  }
  for (CallInst* barrier : barriers) resumes.push_back(barrier->getParent()->splitBasicBlock(barrier->getNextNode()));
  if (!barriers.empty()) Rematerialiser(resumes).run(kernel);

  MapVector<Instruction*, SmallVector<size_t>> crossed_barriers;
  for (Instruction& value : instructions(kernel)) {
    const Blocks live = live_in_blocks(value, value.uses());
    for (const auto& [index, resume] : enumerate(resumes)) {
      if (live.contains(resume)) crossed_barriers[&value].push_back(index);
    }
  }
  SmallVector<SmallVector<AllocaInst*>> parameters(barriers.size());
  for (const auto& [value, indices] : crossed_barriers) {
    AllocaInst* slot = DemoteRegToStack(*value);
    for (const size_t index : indices) parameters[index].push_back(slot);
  }
  for (const auto& [index, barrier] : enumerate(barriers)) {
    Builder builder(barrier);
    SmallVector<Value*> arguments{builder.getInt32(index + 1)};
    for (AllocaInst* slot : parameters[index]) arguments.push_back(builder.CreateLoad(slot->getAllocatedType(), slot));
    call_primitive(builder, Primitive::Suspend, arguments);
    ReplaceInstWithInst(barrier->getParent()->getTerminator(), ReturnInst::Create(kernel.getContext()));
    barrier->eraseFromParent();
  }

  SmallVector<Function*> regions{clone_region(kernel, start, {})};
  for (const auto& [resume, slots, is_yield] : zip(resumes, parameters, are_yields)) {
    regions.push_back(clone_region(kernel, resume, slots));
    if (is_yield) regions.back()->addFnAttr(kAfterYieldAttribute);
  }
  kernel.eraseFromParent();
  run_llvm_passes(regions,
                  "mem2reg,early-cse,loop-mssa(licm),early-cse,simplifycfg<no-speculate-blocks>,adce,lower-switch");
  for (Function* region : regions) reconverge_dead_ends(*region);
  run_llvm_passes(regions, kCanonicalControlFlow);
  return regions;
}

}  // namespace heddle::compiler

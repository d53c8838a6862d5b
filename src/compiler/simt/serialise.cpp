#include "compiler/simt/serialise.hpp"

#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/loop_step.hpp"
#include "compiler/simt/pure_parts.hpp"
#include "compiler/simt/widen_memory.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

// Rough cycles per lane and turn.
constexpr double kScalarInstruction = 0.3, kScalarBranch = 1, kVectorInstruction = 0.05, kScatteredAccess = 1.5;
constexpr double kScalarInput = 0.5, kSlowFactor = 15;
/// The share of lanes still running on a typical turn of a divergent loop.
constexpr double kBusyLanes = 0.5;

constexpr double kLargestElement = 16;

bool is_scattered(Instruction& instruction, const Divergence& divergence, const Target& target) {
  return isa<LoadInst, StoreInst>(instruction) && why_scattered(instruction, divergence, target);
}

/// Rough cycles for each thread, either way.
struct Cost {
  double scalar = 0, vector = 0;
  bool is_possible = true;

  void add(Instruction& instruction, const Divergence& divergence, const Target& target) {
    if (primitive_of(&instruction) == Primitive::Check) return;
    const bool is_pure_call = isa<IntrinsicInst>(instruction) || primitive_of(&instruction) == Primitive::Libm;
    // Vector code needs no atomics in shared memory.
    const bool is_shared_atomic =
        isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) && points_into(instruction.getOperand(0), Primitive::Shared);
    // A gang updates a counter once for all its lanes, and each update may have to fetch it from another core.
    const bool updates_counter = isa<AtomicRMWInst>(instruction) && divergence[instruction.getOperand(0)].is_uniform();
    is_possible &= (!isa<CallInst>(instruction) || is_pure_call) && !instruction.isVolatile() && !is_shared_atomic &&
                   !updates_counter;
    if (isa<PHINode, GetElementPtrInst, SExtInst, ZExtInst>(instruction)) return;
    const double weight = is_slow(instruction) ? kSlowFactor : 1;
    vector += is_scattered(instruction, divergence, target) ? kScatteredAccess : weight * kVectorInstruction;
    scalar +=
        instruction.isTerminator() && instruction.getNumSuccessors() > 1 ? kScalarBranch : weight * kScalarInstruction;
  }
};

bool is_faster_serially(const Loop& loop, const Divergence& divergence, const Target& target) {
  Cost cost;
  bool walks_own_run = false;
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& instruction : *block) {
      cost.add(instruction, divergence, target);
      const Value* address = getLoadStorePointerOperand(&instruction);
      if (is_scattered(instruction, divergence, target)) {
        const double step = step_of(address, loop);
        walks_own_run |= step > 0 && step <= kLargestElement;
      } else if (address && divergence[address].stride != 0 && !loop.isLoopInvariant(address)) {
        return false;  // One lane on its own would skip through memory that the gang reads in order.
      }
    }
  }
  // Neighbours agree, or nearly, on a length that follows from their indices.
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  const bool length_is_data = any_of(exiting, [&](BasicBlock* block) {
    return depends_on_memory(cast<BranchInst>(block->getTerminator())->getCondition(), divergence);
  });
  return cost.is_possible && walks_own_run && cost.scalar < cost.vector / (length_is_data ? kBusyLanes : 1);
}

/// A test of a thread's place in the grid, which nearly all threads pass.
bool is_bounds_check(Value* condition) {
  Instructions parts;
  return collect_pure_parts(
             condition, [](Instruction*) { return false; }, parts) &&
         any_of(parts, [](Instruction* part) {
           return is_contained({Primitive::BlockX, Primitive::BlockY}, primitive_of(part));
         });
}

/// For a block that only some lanes run, and whose results all go to memory.
bool is_faster_serially(BasicBlock& block, Value* condition, const Divergence& divergence, const Target& target) {
  Cost cost{.scalar = kScalarBranch};
  SmallPtrSet<const Value*, 8> inputs;
  for (Instruction& instruction : block) {
    if (isa<PHINode>(instruction) || instruction.isUsedOutsideOfBlock(&block)) return false;
    if (primitive_of(&instruction) == Primitive::Check) return false;
    cost.add(instruction, divergence, target);
    for (const Value* operand : instruction.operands()) {
      const auto* source = dyn_cast<Instruction>(operand);
      if (source && source->getParent() != &block && !divergence[source].is_uniform()) inputs.insert(source);
    }
  }
  const double scalar = cost.scalar + inputs.size() * kScalarInput;
  return cost.is_possible && block.getSingleSuccessor() &&
         scalar < cost.vector / (is_bounds_check(condition) ? 1 : kBusyLanes);
}

}  // namespace

bool is_slow(const Instruction& instruction) {
  return primitive_of(&instruction) == Primitive::Libm || instruction.isIntDivRem() ||
         instruction.getOpcode() == Instruction::FDiv ||
         PatternMatch::match(&instruction, PatternMatch::m_Intrinsic<Intrinsic::sqrt>());
}

SmallVector<SerialCode> find_serial_code(const RegionTree& kernel, const Divergence& divergence, const Target& target) {
  SmallVector<SerialCode> found;
  for (BasicBlock* block : kernel.order()) {
    if (any_of(found, [&](const SerialCode& outer) { return is_contained(outer, block); })) continue;
    const RegionTree::Node& node = kernel.entered(block);
    if (node.loop) {
      if (divergence.is_divergent(node.loop) && is_faster_serially(*node.loop, divergence, target))
        found.emplace_back(node.loop->getBlocks());
    } else if (node.is_arm) {
      const auto* branch = cast<BranchInst>(block->getUniquePredecessor()->getTerminator());
      if (branch->isConditional() && !divergence[branch->getCondition()].is_uniform() &&
          is_faster_serially(*block, branch->getCondition(), divergence, target))
        found.push_back({block});
    }
  }
  return found;
}

void serialise(const SerialCode& blocks) {
  Function& kernel = *blocks.front()->getParent();
  Function* code = CodeExtractor(blocks).extractCodeRegion(CodeExtractorAnalysisCache(kernel));
  if (!code) return;

  code->addFnAttr(kSerialAttribute);
  for (IntrinsicInst* marker : collect<IntrinsicInst>(kernel)) {
    if (marker->isLifetimeStartOrEnd()) marker->eraseFromParent();
  }
}

void inline_serial_code(Module& module) {
  for (Function& code : make_early_inc_range(module)) {
    if (!code.hasFnAttribute(kSerialAttribute)) continue;
    InlineFunctionInfo unused;
    for (User* call : make_early_inc_range(code.users())) InlineFunction(*cast<CallInst>(call), unused);
    code.eraseFromParent();
  }
}

}  // namespace heddle::compiler

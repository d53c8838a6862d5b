#include "compiler/simt/fix_distances.hpp"

#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/simt/pure_parts.hpp"
#include "compiler/simt/split_barriers.hpp"

namespace heddle::compiler {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

constexpr unsigned kLargestRegion = 160;

bool doubles_or_halves(Value* value) {
  return match(value, m_CombineOr(m_Shift(m_Value(), m_One()), m_SDiv(m_Value(), m_SpecificInt(2)))) ||
         match(value, m_Shl(m_Power2(), m_Value()));
}

bool is_probably_power_of_two(Value* value, const Regions& regions) {
  const auto* parameter = dyn_cast<Argument>(value);
  if (!parameter) return match(value, m_Shl(m_Power2(), m_Value()));
  // The change may be made in an earlier region, and passed on.
  SmallSetVector<const Argument*, 4> parameters;
  parameters.insert(parameter);
  for (size_t next = 0; next < parameters.size(); ++next) {
    for (const RegionTree& region : regions) {
      for (CallInst* call : collect<CallInst>(region.function())) {
        if (primitive_of(call) != Primitive::Suspend ||
            &regions[next_region(*call)].function() != parameters[next]->getParent())
          continue;
        Value* passed = passed_for(*call, *parameters[next]);
        const auto* phi = dyn_cast<PHINode>(passed);
        if (doubles_or_halves(passed) || (phi && any_of(phi->incoming_values(), doubles_or_halves))) return true;
        if (const auto* earlier = dyn_cast<Argument>(passed)) parameters.insert(earlier);
      }
    }
  }
  return false;
}

bool decides_an_address(Instruction& index) {
  SmallSetVector<Instruction*, 16> users;
  users.insert(&index);
  for (size_t next = 0; next < users.size(); ++next) {
    for (User* user : users[next]->users()) {
      if (getLoadStorePointerOperand(user) == users[next]) return true;
      if (isa<BinaryOperator, CastInst, GetElementPtrInst>(user)) users.insert(cast<Instruction>(user));
    }
  }
  return false;
}

bool is_given(Instruction*) { return false; }

}  // namespace

Value* find_distance(const Regions& regions, const RegionTree& region, const Divergence& divergence) {
  if (region.function().getInstructionCount() > kLargestRegion) return nullptr;
  for (BinaryOperator* index : collect<BinaryOperator>(region.function())) {
    Value *counter = index->getOperand(0), *distance = index->getOperand(1);
    if (index->isCommutative() && divergence[counter].is_uniform()) std::swap(counter, distance);
    const bool is_butterfly = index->isBitwiseLogicOp() && index->getOpcode() != Instruction::Or;
    if (!is_butterfly && !index->isIntDivRem() && index->getOpcode() != Instruction::Mul) continue;
    if (!divergence[counter].is_affine() || divergence[counter].stride == 0 || isa<Constant>(distance) ||
        !divergence[distance].is_uniform()) {
      continue;
    }
    const bool is_mask = match(distance, m_Add(m_Value(distance), m_AllOnes()));
    match(distance, m_Shl(m_Value(distance), m_One()));
    const bool is_likely = (is_butterfly && (is_mask || index->getOpcode() == Instruction::Xor)) ||
                           is_probably_power_of_two(distance, regions);
    Instructions parts;
    if (is_likely && !isa<Constant>(distance) && collect_pure_parts(distance, is_given, parts) &&
        decides_an_address(*index))
      return distance;
  }
  return nullptr;
}

void fix_distance(Function& region, Value* distance, unsigned limit) {
  Instructions parts;
  collect_pure_parts(distance, is_given, parts);
  BasicBlock& entry = region.getEntryBlock();
  BasicBlock* start = entry.splitBasicBlock(entry.begin());
  for (Instruction* part : parts) {
    part->moveBefore(entry.getTerminator()->getIterator());
    part->dropPoisonGeneratingAnnotations();
  }
  const SmallVector<BasicBlock*> blocks(make_pointer_range(drop_begin(region)));
  entry.getTerminator()->eraseFromParent();
  Builder builder(&entry);
  SwitchInst* choice = builder.CreateSwitch(builder.CreateFreeze(distance), start);
  for (unsigned power = 1; power < limit; power *= 2) {
    ConstantInt* known = ConstantInt::get(cast<IntegerType>(distance->getType()), power);
    ValueToValueMapTy copies;
    copies[distance] = known;
    const auto own = map_to_vector(blocks, [&](BasicBlock* block) {
      BasicBlock* copy = CloneBasicBlock(block, copies, "", &region);
      copies[block] = copy;
      return copy;
    });
    remapInstructionsInBlocks(own, copies);
    choice->addCase(known, own.front());
  }
  run_llvm_passes(&region, "instsimplify,simplifycfg<no-speculate-blocks>,adce");
  run_llvm_passes(&region, kCanonicalControlFlow);
}

}  // namespace heddle::compiler

#include "compiler/simt/argument_test.hpp"

#include <llvm/Analysis/ConstantFolding.h>

#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/simt/pure_parts.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

std::optional<Instructions> parts_from_arguments(Value* value) {
  Instructions parts;
  const bool is_fixed = collect_pure_parts(
                            value, [](Instruction*) { return false; }, parts) &&
                        all_of(parts, [](Instruction* part) {
                          return primitive_of(part) == Primitive::None || primitive_of(part) == Primitive::Arguments;
                        });
  return is_fixed ? std::optional(std::move(parts)) : std::nullopt;
}

}  // namespace

bool follows_from_arguments(Value* value) { return parts_from_arguments(value).has_value(); }

void ArgumentTest::require(ArrayRef<ArgumentCondition> conditions) {
  Builder builder(kernel_.getContext());
  if (!result_ && !conditions.empty()) {
    Function* test =
        Function::Create(FunctionType::get(builder.getInt32Ty(), builder.getPtrTy(), false),
                         GlobalValue::ExternalLinkage, kernel_.getName() + ".accepts", kernel_.getParent());
    result_ = ReturnInst::Create(kernel_.getContext(), builder.getInt32(1),
                                 BasicBlock::Create(kernel_.getContext(), "", test));
  }
  for (const ArgumentCondition& condition : conditions) {
    builder.SetInsertPoint(result_);
    ValueToValueMapTy copies;
    for (Instruction* part : parts_from_arguments(condition.value).value_or(Instructions())) {
      if (primitive_of(part) == Primitive::Arguments) {
        copies[part] = function()->getArg(0);
        continue;
      }
      Instruction* copy = builder.Insert(part->clone());
      copy->setDebugLoc({});
      copy->dropUnknownNonDebugMetadata();
      copy->dropPoisonGeneratingAnnotations();
      RemapInstruction(copy, copies, RF_NoModuleLevelChanges);
      copies[part] = copy;
    }
    Value* holds = builder.CreateICmp(condition.predicate, copies[condition.value], condition.bound);
    result_->setOperand(0,
                        builder.CreateAnd(builder.CreateZExt(holds, builder.getInt32Ty()), result_->getReturnValue()));
  }
}

void fold_constants(Function& kernel) {
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&kernel)) {
    for (Instruction& instruction : make_early_inc_range(*block)) {
      if (instruction.isIntDivRem() && PatternMatch::match(instruction.getOperand(1), PatternMatch::m_Zero())) {
        const bool wants_quotient = is_contained({Instruction::SDiv, Instruction::UDiv}, instruction.getOpcode());
        replace(&instruction,
                wants_quotient ? Constant::getAllOnesValue(instruction.getType()) : instruction.getOperand(0));
      } else if (Constant* constant = instruction.mayHaveSideEffects()
                                          ? nullptr
                                          : ConstantFoldInstruction(&instruction, kernel.getDataLayout())) {
        replace(&instruction, constant);
      }
    }
  }
}

SmallVector<ArgumentCondition> find_conditions(Function& kernel, ArrayRef<KnownArgument> known) {
  const DataLayout& layout = kernel.getDataLayout();
  SmallVector<ArgumentCondition> conditions;
  for (LoadInst* load : collect<LoadInst>(kernel)) {
    const auto* argument = find_if(known, [&](const KnownArgument& candidate) {
      return candidate.offset == argument_offset(load) && candidate.bytes == layout.getTypeStoreSize(load->getType());
    });
    if (!load->getType()->isIntegerTy() || argument == known.end()) continue;
    conditions.push_back(
        {load, CmpInst::ICMP_EQ, ConstantInt::getSigned(load->getType(), argument->value, /*ImplicitTrunc=*/true)});
  }
  return conditions;
}

}  // namespace heddle::compiler

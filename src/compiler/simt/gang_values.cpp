#include "compiler/simt/gang_values.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/VectorUtils.h>

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

bool is_signed_operation(const Instruction& instruction) {
  if (const auto* clamp = dyn_cast<MinMaxIntrinsic>(&instruction)) return clamp->isSigned();
  return isa<SExtInst>(instruction) || match(&instruction, m_Intrinsic<Intrinsic::abs>()) ||
         is_contained({Instruction::SDiv, Instruction::SRem, Instruction::AShr}, instruction.getOpcode());
}

/// Constants are folded at once, so that a shuffle's pattern is known when the shuffle is emitted.
Value* folded(Value* value) {
  auto* instruction = dyn_cast<Instruction>(value);
  Constant* constant = instruction ? ConstantFoldInstruction(instruction, instruction->getDataLayout()) : nullptr;
  if (!constant) return value;
  instruction->eraseFromParent();
  return constant;
}

}  // namespace

bool has_vector_form(const Instruction& instruction, const Divergence& divergence) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  if (!call) return !instruction.mayReadOrWriteMemory();
  if (is_register(primitive_of(call))) return true;
  const Intrinsic::ID id = call->getIntrinsicID();
  return isTriviallyScalarizable(id, nullptr) && all_of(call->args(), [&](const Use& argument) {
           return !isVectorIntrinsicWithScalarOpAtArg(id, argument.getOperandNo(), nullptr) ||
                  divergence[argument].is_uniform();
         });
}

void GangValues::compute(Instruction& instruction) {
  if (compute_register(instruction)) return;
  const Shape shape = divergence[&instruction];
  Forms forms = !shape.has_bases()                  ? Forms()
                : shape.rule == Shape::Rule::Decide ? decide_bases(instruction, shape)
                                                    : compute_bases(instruction, shape);
  if (!shape.is_affine()) {
    forms.is_deferred = shape.has_bases() || is_worth_deferring(instruction);
    if (!forms.is_deferred) forms.vector = widen_instruction(instruction);
  }
  forms_[&instruction] = std::move(forms);
}

bool GangValues::compute_register(Instruction& instruction) {
  const Primitive which = primitive_of(&instruction);
  Forms forms;
  if (which >= Primitive::ThreadX && which <= Primitive::ThreadZ) {
    const unsigned axis = static_cast<unsigned>(which) - static_cast<unsigned>(Primitive::ThreadX);
    if (gang.is_linear) forms.vector = position_.thread[axis];
    for (unsigned row = 0; !gang.is_linear && row < rows_of(divergence[&instruction]); ++row) {
      const unsigned lane = row * gang.row_lanes;
      forms.bases.push_back(
          advance(position_.thread[axis], std::array{lane % gang.width, lane / gang.width, 0U}[axis]));
    }
  } else if (which == Primitive::WarpLane || which == Primitive::GangLane) {
    for (unsigned row = 0; row < gang.rows(); ++row) forms.bases.push_back(builder.getInt32(row * gang.row_lanes));
  } else if (which == Primitive::GangPrivate) {
    forms.bases = {position_.private_memory};
  } else {
    return false;
  }
  forms_[&instruction] = std::move(forms);
  return true;
}

Value* GangValues::thread_index_vector(unsigned axis) {
  if (gang.is_linear) return position_.thread[axis];
  Value* offsets = permute(builder, steps(builder.getInt32Ty(), gang.lanes), gang.lanes,
                           [&](unsigned lane) { return std::array{lane % gang.width, lane / gang.width, 0U}[axis]; });
  return builder.CreateAdd(builder.CreateVectorSplat(gang.lanes, position_.thread[axis]), offsets);
}

GangValues::Forms GangValues::compute_bases(Instruction& instruction, Shape shape) {
  Forms forms;
  forms.holds = builder.getTrue();
  const auto require = [&](Value* condition) { forms.holds = builder.CreateAnd(condition, forms.holds); };
  for (Value* operand : instruction.operands()) {
    if (!divergence[operand].is_affine()) require(forms_.at(operand).holds);
  }
  // An idle lane or row may overflow where no running thread does.
  const auto apply_wrapping = [&](function_ref<Value*(Value*)> operand) {
    Value* result = apply(instruction, operand);
    if (auto* copy = dyn_cast<Instruction>(result); copy && !shape.is_uniform())
      copy->dropPoisonGeneratingAnnotations();
    return result;
  };
  for (unsigned row = 0; row < rows_of(shape); ++row) {
    Value* first = nullptr;
    if (shape.rule == Shape::Rule::Add) {
      first = builder.CreateAdd(base(instruction.getOperand(0), row), base(instruction.getOperand(1), row));
    } else if (shape.rule == Shape::Rule::Extend) {
      first = wide_base(instruction.getOperand(0), row, instruction.getType(),
                        isa<SExtInst>(instruction) || instruction.hasNonNeg());
    } else {
      first = apply_wrapping([&](Value* operand) { return base(operand, row); });
    }
    forms.bases.push_back(first);
    if (shape.rule != Shape::Rule::Check) continue;
    for (Value* operand : instruction.operands()) {
      if (divergence[operand].stride != 0) require(does_not_wrap(operand, row, is_signed_operation(instruction)));
    }
    if (isa<CastInst>(instruction)) continue;
    for (Value* bits : instruction.operands()) {
      // A mask with holes might spare the first and last lanes alone.
      if (instruction.getOpcode() == Instruction::And && divergence[bits].is_uniform() && !isa<Constant>(bits))
        require(builder.CreateIsNull(builder.CreateAnd(builder.CreateNot(scalar(bits)), gang.row_lanes - 1)));
    }
    Value* last = apply_wrapping([&](Value* operand) { return last_of(operand, row); });
    require(builder.CreateICmpEQ(last, advance(first, shape.stride * (gang.row_lanes - 1))));
  }
  return forms;
}

GangValues::Forms GangValues::decide_bases(Instruction& instruction, Shape shape) {
  Value* condition = instruction.getOperand(0);
  // A selection keeps the stride only on a side that has it.
  const auto is_regular = [&](bool outcome) -> Value* {
    Value* all_agree = surely(condition, outcome);
    Value* chosen = isa<SelectInst>(instruction) ? instruction.getOperand(outcome ? 1 : 2) : nullptr;
    if (!all_agree || (chosen && divergence[chosen].stride != shape.stride)) return builder.getFalse();
    return chosen ? builder.CreateAnd(all_agree, holds(chosen)) : all_agree;
  };
  Value* is_true = is_regular(true);
  Forms forms{.holds = builder.CreateOr(is_true, is_regular(false))};
  for (unsigned row = 0; row < rows_of(shape); ++row) {
    forms.bases.push_back(
        apply(instruction, [&](Value* operand) { return operand == condition ? is_true : base(operand, row); }));
    if (auto* copy = dyn_cast<Instruction>(forms.bases.back())) copy->dropPoisonGeneratingAnnotations();
  }
  return forms;
}

Value* GangValues::wide_base(Value* value, unsigned row, Type* type, bool is_signed, unsigned depth) {
  const ShapeTable::Proof proof = divergence.shapes().prove_extension(value, is_signed, depth);
  if (proof != ShapeTable::Proof::Operands) {
    return builder.CreateIntCast(base(value, row), type, is_signed || proof == ShapeTable::Proof::Signed);
  }
  auto* operation = cast<BinaryOperator>(value);
  Value* left = wide_base(operation->getOperand(0), row, type, is_signed, depth + 1);
  Value* right = wide_base(operation->getOperand(1), row, type, is_signed, depth + 1);
  return builder.CreateBinOp(operation->getOpcode() == Instruction::Or ? Instruction::Add : operation->getOpcode(),
                             left, right);
}

Value* GangValues::last_of(Value* value, unsigned row) {
  return advance(base(value, row), divergence[value].stride * (gang.row_lanes - 1));
}

Value* GangValues::does_not_wrap(Value* value, unsigned row, bool is_signed) {
  const Shape shape = divergence[value];
  const int64_t span = shape.stride * (gang.row_lanes - 1);
  if (shape.stride == 0 || (shape.stride > 0 && static_cast<unsigned>(bit_width<uint64_t>(span)) <= shape.zero_bits)) {
    return builder.getTrue();
  }
  const CmpInst::Predicate in_order = shape.stride > 0 ? CmpInst::ICMP_ULT : CmpInst::ICMP_UGT;
  return builder.CreateICmp(is_signed ? ICmpInst::getSignedPredicate(in_order) : in_order, base(value, row),
                            last_of(value, row));
}

Value* GangValues::surely(Value* condition, bool outcome) {
  if (divergence[condition].is_affine()) {
    Value* all = builder.getTrue();
    for (unsigned row = 0; row < rows_of(divergence[condition]); ++row) {
      all = builder.CreateAnd(builder.CreateICmpEQ(base(condition, row), builder.getInt1(outcome)), all);
    }
    return builder.CreateFreeze(all);
  }
  Value *left = nullptr, *right = nullptr;
  if (match(condition, m_Not(m_Value(left)))) return surely(left, !outcome);
  const bool is_and = match(condition, m_LogicalAnd(m_Value(left), m_Value(right)));
  if (is_and || match(condition, m_LogicalOr(m_Value(left), m_Value(right)))) {
    Value *first = surely(left, outcome), *second = surely(right, outcome);
    if (!first || !second) return nullptr;
    return is_and == outcome ? builder.CreateAnd(first, second) : builder.CreateOr(first, second);
  }
  auto* comparison = dyn_cast<ICmpInst>(condition);
  if (!comparison) return nullptr;
  left = comparison->getOperand(0), right = comparison->getOperand(1);
  CmpInst::Predicate predicate = outcome ? comparison->getPredicate() : comparison->getInversePredicate();
  if (divergence[left].stride == 0) {
    std::swap(left, right);
    predicate = CmpInst::getSwappedPredicate(predicate);
  }
  const Shape counter = divergence[left], bound = divergence[right];
  if (!counter.has_bases() || !bound.has_bases() || bound.stride != 0 || predicate == CmpInst::ICMP_EQ) return nullptr;

  Value* all = builder.CreateAnd(holds(left), holds(right));
  for (unsigned row = 0; row < std::max(rows_of(counter), rows_of(bound)); ++row) {
    Value *low = base(left, row), *high = last_of(left, row), *limit = base(right, row);
    if (counter.stride < 0) std::swap(low, high);
    Value* passes =
        predicate == CmpInst::ICMP_NE
            ? builder.CreateOr(builder.CreateICmpUGT(low, limit), builder.CreateICmpULT(high, limit))
            : builder.CreateICmp(predicate, ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate) ? high : low, limit);
    all = builder.CreateAnd(builder.CreateAnd(passes, does_not_wrap(left, row, CmpInst::isSigned(predicate))), all);
  }
  return builder.CreateFreeze(all);
}

Value* GangValues::base(Value* value, unsigned row) {
  if (!isa<Instruction, Argument>(value)) return value;
  const auto& bases = forms_.at(value).bases;
  return bases[bases.size() == 1 ? 0 : row];
}

Value* GangValues::holds(Value* value) {
  Value* test = divergence[value].kind == Shape::Kind::Likely ? forms_.at(value).holds : builder.getTrue();
  return isa<Constant>(test) ? test : builder.CreateFreeze(test);
}

Instruction* GangValues::deferred(Value* value) const {
  const auto found = forms_.find(value);
  return found != forms_.end() && found->second.is_deferred ? cast<Instruction>(value) : nullptr;
}

bool GangValues::is_worth_deferring(Instruction& instruction) const {
  // A gather or a loop over lanes wants the 32-bit index, and a branch may get by on surely().
  if (isa<GetElementPtrInst>(instruction)) return true;
  if (isa<SExtInst, ZExtInst>(instruction)) return instruction.getType()->isIntegerTy(64);
  return instruction.getType()->isIntegerTy(1) && all_of(instruction.operands(), [&](Value* operand) {
           return divergence[operand].has_bases() || deferred(operand);
         });
}

Value* GangValues::vector(Value* value) {
  const Shape shape = divergence[value];
  if (shape.is_uniform()) {
    return assemble(builder, widen(value->getType(), gang.lanes), [&](MemberPath path) {
      return builder.CreateVectorSplat(gang.lanes, member_of(builder, scalar(value), path));
    });
  }
  const Forms& forms = forms_.at(value);
  if (shape.is_affine()) return spread(forms.bases, shape.stride);
  if (forms.address) return builder.CreateAlignedLoad(kept_type(value), forms.address, Align(1));
  if (!forms.is_deferred || forms.built_in == builder.GetInsertBlock()) return forms.vector;
  Value* built = widen_instruction(*cast<Instruction>(value));
  forms_[value].built_in = builder.GetInsertBlock();
  return forms_[value].vector = built;
}

Value* GangValues::spread(ArrayRef<Value*> bases, int64_t stride) {
  Type* type = bases.front()->getType();
  SmallVector<Value*> rows;
  for (unsigned row = 0; row < gang.rows(); ++row) {
    Value* start = bases[bases.size() == 1 ? 0 : row];
    if (row > 0 && bases.size() == 1) {
      rows.push_back(rows.front());
    } else if (type->isPointerTy()) {
      rows.push_back(builder.CreatePtrAdd(start, steps(builder.getInt64Ty(), gang.row_lanes, stride)));
    } else {
      Value* splat = builder.CreateVectorSplat(gang.row_lanes, start);
      rows.push_back(stride == 0 ? splat : builder.CreateAdd(splat, steps(type, gang.row_lanes, stride)));
    }
  }
  return concatenate(builder, rows);
}

Value* GangValues::widen_instruction(Instruction& instruction) {
  Type* type = widen(instruction.getType(), gang.lanes);
  if (auto* call = dyn_cast<CallInst>(&instruction)) {
    const Intrinsic::ID id = call->getIntrinsicID();
    const auto arguments = map_to_vector(call->args(), [&](Use& argument) {
      return isVectorIntrinsicWithScalarOpAtArg(id, argument.getOperandNo(), nullptr) ? scalar(argument)
                                                                                      : vector(argument);
    });
    return folded(builder.CreateIntrinsic(type, id, arguments));
  }
  if (auto* select = dyn_cast<SelectInst>(&instruction); select && type->isAggregateType()) {
    Value *condition = vector(select->getCondition()), *on = vector(select->getTrueValue()),
          *off = vector(select->getFalseValue());
    return assemble(builder, type, [&](MemberPath path) {
      return builder.CreateSelect(condition, member_of(builder, on, path), member_of(builder, off, path));
    });
  }
  Value *low = nullptr, *high = nullptr;
  if (match(&instruction, m_c_Or(m_Shl(m_ZExt(m_Value(high)), m_SpecificInt(32)), m_ZExt(m_Value(low)))) &&
      instruction.getType()->isIntegerTy(64) && low->getType()->isIntegerTy(32) && high->getType()->isIntegerTy(32)) {
    // The two fields of a `float2`.
    return builder.CreateBitCast(
        builder.CreateShuffleVector(vector(low), vector(high), createInterleaveMask(gang.lanes, 2)), type);
  }
  Instruction* wide = instruction.clone();
  wide->mutateType(type);
  wide->dropUnknownNonDebugMetadata();
  for (Use& operand : wide->operands()) {
    const bool may_be_scalar = isa<GetElementPtrInst>(wide) || (isa<SelectInst>(wide) && operand.getOperandNo() == 0);
    operand = may_be_scalar && divergence[operand].is_uniform() ? scalar(operand) : vector(operand);
  }
  wide->setDebugLoc({});
  return folded(builder.Insert(wide));
}

Value* GangValues::apply(Instruction& instruction, function_ref<Value*(Value*)> operand) {
  Instruction* copy = instruction.clone();
  for (Use& use : copy->operands()) use = operand(use);
  copy->setDebugLoc({});
  // Scopes of __restrict__ speak of one thread, and a vector holds many.
  copy->dropUnknownNonDebugMetadata({LLVMContext::MD_invariant_load, LLVMContext::MD_range});
  return folded(builder.Insert(copy));
}

Value* GangValues::advance(Value* value, Value* distance) {
  if (value->getType()->isPointerTy()) return builder.CreatePtrAdd(value, distance);
  return builder.CreateAdd(value, builder.CreateSExtOrTrunc(distance, value->getType()));
}

Value* GangValues::advance(Value* value, int64_t distance) {
  return distance == 0 ? value : advance(value, builder.getInt64(distance));
}

Type* GangValues::kept_type(const Value* merged) const {
  const Shape shape = divergence[merged];
  if (!shape.is_affine()) return widen(merged->getType(), gang.lanes);
  return shape.per_row ? ArrayType::get(merged->getType(), gang.rows()) : merged->getType();
}

Value* GangValues::kept_form(const Value* merged, Value* incoming) {
  const Shape shape = divergence[merged];
  if (!shape.is_affine()) return vector(incoming);
  if (!shape.per_row) return base(incoming, 0);
  return assemble(builder, kept_type(merged), [&](MemberPath row) { return base(incoming, row.front()); });
}

void GangValues::restore(const Value* merged, Value* kept) {
  const Shape shape = divergence[merged];
  Forms forms;
  if (shape.is_affine()) {
    for (unsigned row = 0; row < rows_of(shape); ++row) {
      forms.bases.push_back(shape.per_row ? builder.CreateExtractValue(kept, row) : kept);
    }
  } else if (shape.has_bases()) {
    forms.vector = builder.CreateFreeze(kept);
    for (unsigned row = 0; row < rows_of(shape); ++row) {
      forms.bases.push_back(builder.CreateExtractElement(forms.vector, row * gang.row_lanes));
    }
    Value* agrees = builder.CreateICmpEQ(forms.vector, spread(forms.bases, shape.stride));
    forms.holds = builder.CreateAndReduce(agrees);
  } else {
    forms.vector = kept;
  }
  forms_[merged] = std::move(forms);
}

void GangValues::restore_from(const Value* merged, Value* address) {
  if (divergence[merged].has_bases()) {
    restore(merged, builder.CreateAlignedLoad(kept_type(merged), address, Align(1)));
  } else {
    forms_[merged] = {.address = address};
  }
}

AllocaInst* GangValues::temporary(Type* type, unsigned index) {
  AllocaInst*& space = temporaries_[{type, index}];
  if (!space) {
    space = new_variable(builder, type);
    space->setAlignment(Align(64));
  }
  return space;
}

}  // namespace heddle::compiler

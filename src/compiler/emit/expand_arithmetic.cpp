#include "compiler/emit/expand_arithmetic.hpp"

#include <llvm/Analysis/VectorUtils.h>

#include <cmath>

namespace heddle::compiler {

using namespace llvm;

namespace {

// A double holds any 32-bit quotient closely enough. Moving the dividend half a unit away from zero keeps the
// reciprocal's rounding from carrying an exact quotient below its integer.
Value* divide_as_doubles(Builder& builder, Value* dividend, Value* divisor, bool is_signed) {
  const auto to_double = [&](Value* value) {
    Type* type = value->getType()->getWithNewType(builder.getDoubleTy());
    return is_signed ? builder.CreateSIToFP(value, type) : builder.CreateUIToFP(value, type);
  };
  Value* numerator = to_double(dividend);
  Value* quotient = nullptr;
  if (divisor->getType()->isVectorTy()) {
    quotient = builder.CreateFDiv(numerator, to_double(divisor));
  } else {
    Value* half = ConstantFP::get(numerator->getType(), 0.5);
    if (is_signed) half = builder.CreateCopySign(half, numerator);
    Value* reciprocal = builder.CreateFDiv(ConstantFP::get(builder.getDoubleTy(), 1), to_double(divisor));
    quotient = builder.CreateFMul(
        builder.CreateFAdd(numerator, half),
        builder.CreateVectorSplat(cast<VectorType>(dividend->getType())->getElementCount(), reciprocal));
  }
  return is_signed ? builder.CreateFPToSI(quotient, dividend->getType())
                   : builder.CreateFPToUI(quotient, dividend->getType());
}

void expand_division(BinaryOperator* operation) {
  const bool is_signed = is_contained({Instruction::SDiv, Instruction::SRem}, operation->getOpcode());
  const bool wants_remainder = is_contained({Instruction::SRem, Instruction::URem}, operation->getOpcode());
  if (isSafeToSpeculativelyExecute(operation)) return;
  Builder builder(operation);
  Type* type = operation->getType();
  Value* dividend = builder.CreateFreeze(operation->getOperand(0));
  Value* same_divisor = type->isVectorTy() ? getSplatValue(operation->getOperand(1)) : nullptr;
  Value* divisor = builder.CreateFreeze(same_divisor ? same_divisor : operation->getOperand(1));
  const auto widened = [&](Value* value) {
    return same_divisor ? builder.CreateVectorSplat(cast<VectorType>(type)->getElementCount(), value) : value;
  };

  Value* is_zero = builder.CreateIsNull(divisor);
  Value* negates =
      is_signed ? builder.CreateIsNull(builder.CreateNot(divisor)) : Constant::getNullValue(is_zero->getType());
  Value* safe =
      builder.CreateSelect(builder.CreateOr(is_zero, negates), ConstantInt::get(divisor->getType(), 1), divisor);
  Value* quotient =
      type->isVectorTy() && type->getScalarSizeInBits() <= 32
          ? divide_as_doubles(builder, dividend, safe, is_signed)
          : builder.CreateBinOp(is_signed ? Instruction::SDiv : Instruction::UDiv, dividend, widened(safe));
  if (is_signed) quotient = builder.CreateSelect(negates, builder.CreateNeg(dividend), quotient);
  replace(operation, wants_remainder ? builder.CreateSub(dividend, builder.CreateMul(quotient, widened(divisor)))
                                     : builder.CreateSelect(is_zero, Constant::getAllOnesValue(type), quotient));
}

void expand_conversion(IntrinsicInst* conversion) {
  Value* number = conversion->getArgOperand(0);
  if (number->getType()->getScalarSizeInBits() < 32) return;
  Builder builder(conversion);
  Type* type = conversion->getType();
  const unsigned bits = type->getScalarSizeInBits();
  const bool is_signed = conversion->getIntrinsicID() == Intrinsic::fptosi_sat;
  const double above = std::ldexp(1.0, static_cast<int>(bits) - (is_signed ? 1 : 0));
  const auto constant = [&](double value) { return ConstantFP::get(number->getType(), value); };

  // The comparison fails for NaN, which thereby gets the lowest value, and then zero.
  Value* lowest = constant(is_signed ? -above : 0);
  Value* raised = builder.CreateSelect(builder.CreateFCmpOGT(number, lowest), number, lowest);
  Value* result = is_signed ? builder.CreateFPToSI(raised, type) : builder.CreateFPToUI(raised, type);
  Constant* highest = ConstantInt::get(type, is_signed ? APInt::getSignedMaxValue(bits) : APInt::getMaxValue(bits));
  result = builder.CreateSelect(builder.CreateFCmpOGE(number, constant(above)), highest, result);
  if (is_signed)
    result = builder.CreateSelect(builder.CreateFCmpORD(number, number), result, Constant::getNullValue(type));
  replace(conversion, result);
}

}  // namespace

void expand_arithmetic(Function& function) {
  for (Instruction* instruction : collect(function)) {
    if (instruction->isIntDivRem()) {
      expand_division(cast<BinaryOperator>(instruction));
    } else if (auto* call = dyn_cast<IntrinsicInst>(instruction); call && call->getType()->isVectorTy()) {
      if (is_contained({Intrinsic::fptosi_sat, Intrinsic::fptoui_sat}, call->getIntrinsicID())) expand_conversion(call);
    }
  }
}

}  // namespace heddle::compiler

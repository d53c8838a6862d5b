#include "compiler/lower/arithmetic.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

void saturate(CastInst* conversion) {
  Builder builder(conversion);
  Type* type = conversion->getType();
  // The GPU converts to 32 bits and then truncates.
  Type* converted = type->getScalarSizeInBits() < 32 ? type->getWithNewBitWidth(32) : type;
  const auto id = isa<FPToSIInst>(conversion) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat;
  replace(conversion, builder.CreateTrunc(builder.CreateIntrinsic(converted, id, conversion->getOperand(0)), type));
}

bool is_within_width(Value* amount) {
  const unsigned width = amount->getType()->getScalarSizeInBits();
  return PatternMatch::match(amount, PatternMatch::m_SpecificInt_ICMP(ICmpInst::ICMP_ULT, APInt(width, width)));
}

void clamp(Instruction* shift) {
  Builder builder(shift);
  Type* type = shift->getType();
  Value *value = shift->getOperand(0), *amount = shift->getOperand(1);
  Constant* most = ConstantInt::get(type, type->getScalarSizeInBits() - 1);
  if (shift->getOpcode() == Instruction::AShr) {
    replace(shift, builder.CreateAShr(value, builder.CreateBinaryIntrinsic(Intrinsic::umin, amount, most)));
    return;
  }
  Value* shifted = builder.CreateBinOp(cast<BinaryOperator>(shift)->getOpcode(), value, amount);
  replace(shift, builder.CreateSelect(builder.CreateICmpULE(amount, most), shifted, Constant::getNullValue(type)));
}

Instruction* contractible_product(Value* value) {
  auto* product = dyn_cast<Instruction>(value);
  if (!product || product->getOpcode() != Instruction::FMul || !product->hasAllowContract()) return nullptr;
  // Two lanes that exchange their products must get the same sum.
  return any_of(product->users(), IsaPred<BitCastInst>) ? nullptr : product;
}

void fuse(BinaryOperator* sum) {
  Instruction* left = contractible_product(sum->getOperand(0));
  Instruction* right = contractible_product(sum->getOperand(1));
  if (!left && !right) return;
  // Prefer the product that then disappears.
  const bool use_left = left && (!right || left->hasOneUse() || !right->hasOneUse());
  Instruction* product = use_left ? left : right;
  Value *factor = product->getOperand(0), *addend = sum->getOperand(use_left ? 1 : 0);
  Builder builder(sum);
  if (sum->getOpcode() == Instruction::FSub) {
    Value*& negated = use_left ? addend : factor;
    negated = builder.CreateFNeg(negated);
  }
  replace(sum, builder.CreateIntrinsic(sum->getType(), Intrinsic::fmuladd, {factor, product->getOperand(1), addend}));
}

}  // namespace

void define_overflow(Function& function) {
  for (Instruction* instruction : collect(function)) {
    if (isa<FPToSIInst, FPToUIInst>(instruction)) {
      saturate(cast<CastInst>(instruction));
    } else if (instruction->isShift() && !is_within_width(instruction->getOperand(1))) {
      clamp(instruction);
    }
  }
}

void fuse_multiply_add(Function& function) {
  for (BinaryOperator* sum : collect<BinaryOperator>(function)) {
    if (is_contained({Instruction::FAdd, Instruction::FSub}, sum->getOpcode()) && sum->hasAllowContract()) fuse(sum);
  }
  for (Instruction& instruction : instructions(function)) {
    if (isa<FPMathOperator>(instruction)) instruction.setHasAllowContract(false);
  }
}

}  // namespace heddle::compiler

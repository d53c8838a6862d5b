// Moves, and arithmetic and logic on integers and predicates.
#include "compiler/ptx/step.hpp"

namespace heddle::compiler::ptx {

using namespace llvm;

namespace {

/// `a + b` or `a - b`, through the carry flag as the instruction asks.
///
/// A GPU subtracts by adding the complement, so after a subtraction the flag is set if nothing was borrowed.
Value* add(Step& step, Value* a, Value* b, bool subtracts) {
  Builder& builder = step.builder;
  if (step.take("sat"))
    return builder.CreateBinaryIntrinsic(subtracts ? Intrinsic::ssub_sat : Intrinsic::sadd_sat, a, b);
  const bool carries_in = step.name().ends_with("c"), carries_out = step.take("cc");
  if (!carries_in && !carries_out) return subtracts ? builder.CreateSub(a, b) : builder.CreateAdd(a, b);

  const Register flag = step.names.carry_flag();
  Value* carry =
      carries_in ? static_cast<Value*>(builder.CreateLoad(flag.type, flag.storage)) : builder.getInt1(subtracts);
  Value* partial = builder.CreateAdd(a, subtracts ? builder.CreateNot(b) : b);
  Value* sum = builder.CreateAdd(partial, builder.CreateZExt(carry, a->getType()));
  if (carries_out) {
    builder.CreateStore(builder.CreateOr(builder.CreateICmpULT(partial, a), builder.CreateICmpULT(sum, partial)),
                        flag.storage);
  }
  return sum;
}

Value* add_or_subtract(Step& step, Type type) {
  Value* a = step.source(type);
  return add(step, a, step.source(type), step.name().starts_with("sub"));
}

Value* multiply(Step& step, Type type) {
  Builder& builder = step.builder;
  const StringRef part = step.take_one({"lo", "hi", "wide"});
  const unsigned factor_bits = step.name().ends_with("24") ? 24 : type.bits;
  IntegerType* wide = builder.getIntNTy(part == "lo" ? type.bits : 2 * type.bits);
  const auto factor = [&] {
    Value* value = step.source(type);
    if (const unsigned spare = type.bits - factor_bits) {
      value = builder.CreateBinOp(type.is_signed() ? Instruction::AShr : Instruction::LShr,
                                  builder.CreateShl(value, spare), builder.getIntN(type.bits, spare));
    }
    return builder.CreateIntCast(value, wide, type.is_signed());
  };
  Value* a = factor();
  Value* product = builder.CreateMul(a, factor());
  if (part == "hi")
    product =
        builder.CreateTrunc(builder.CreateLShr(product, 2 * factor_bits - type.bits), builder.getIntNTy(type.bits));
  if (step.name().starts_with("mul")) return product;
  return add(step, product, step.source({type.kind, product->getType()->getIntegerBitWidth()}), false);
}

/// define_overflow() later gives a shift by the whole width its meaning.
Value* shift(Step& step, Type type) {
  Builder& builder = step.builder;
  Value* value = step.source(type);
  Value* amount = builder.CreateBinaryIntrinsic(Intrinsic::umin, step.source(kWord), builder.getInt32(type.bits));
  const auto operation = step.name() == "shl" ? Instruction::Shl
                         : type.is_signed()   ? Instruction::AShr
                                              : Instruction::LShr;
  return builder.CreateBinOp(operation, value, builder.CreateZExtOrTrunc(amount, value->getType()));
}

template <Instruction::BinaryOps if_unsigned, Instruction::BinaryOps if_signed = if_unsigned>
Value* binary(Step& step, Type type) {
  Value* a = step.source(type);
  return step.builder.CreateBinOp(type.is_signed() ? if_signed : if_unsigned, a, step.source(type));
}

template <Intrinsic::ID if_unsigned, Intrinsic::ID if_signed>
Value* extreme(Step& step, Type type) {
  Value* a = step.source(type);
  return step.builder.CreateBinaryIntrinsic(type.is_signed() ? if_signed : if_unsigned, a, step.source(type));
}

template <Intrinsic::ID id>
Value* unary(Step& step, Type type) {
  Value* a = step.source(type);
  if (id == Intrinsic::abs || id == Intrinsic::ctlz)
    return step.builder.CreateBinaryIntrinsic(id, a, step.builder.getFalse());
  return step.builder.CreateUnaryIntrinsic(id, a);
}

Value* move(Step& step, Type type) { return step.source(type); }
Value* negate(Step& step, Type type) { return step.builder.CreateNeg(step.source(type)); }
Value* complement(Step& step, Type type) { return step.builder.CreateNot(step.source(type)); }
Value* is_zero(Step& step, Type type) { return step.builder.CreateIsNull(step.source(type)); }

}  // namespace

bool translate_integer(Step& step) {
  const auto compute = StringSwitch<Value* (*)(Step&, Type)>(step.name())
                           .Case("mov", move)
                           .Cases({"add", "addc", "sub", "subc"}, add_or_subtract)
                           .Cases({"mul", "mad", "madc", "mul24", "mad24"}, multiply)
                           .Case("div", binary<Instruction::UDiv, Instruction::SDiv>)
                           .Case("rem", binary<Instruction::URem, Instruction::SRem>)
                           .Case("min", extreme<Intrinsic::umin, Intrinsic::smin>)
                           .Case("max", extreme<Intrinsic::umax, Intrinsic::smax>)
                           .Case("abs", unary<Intrinsic::abs>)
                           .Case("neg", negate)
                           .Case("and", binary<Instruction::And>)
                           .Case("or", binary<Instruction::Or>)
                           .Case("xor", binary<Instruction::Xor>)
                           .Case("not", complement)
                           .Case("cnot", is_zero)
                           .Cases({"shl", "shr"}, shift)
                           .Case("popc", unary<Intrinsic::ctpop>)
                           .Case("clz", unary<Intrinsic::ctlz>)
                           .Case("brev", unary<Intrinsic::bitreverse>)
                           .Default(nullptr);
  if (!compute || (compute != move && step.has_real_type())) return false;
  const Type type = step.take_type();
  if (step.name().ends_with("24") && type.bits != 32) step.refuse();
  const Operand& result = step.take_operand();
  step.write(result, compute(step, type), type.is_signed() && compute != is_zero);
  return true;
}

}  // namespace heddle::compiler::ptx

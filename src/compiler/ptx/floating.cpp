// Floating-point arithmetic, and conversions. Half and bfloat16 compute as `float`, and round once.
#include "compiler/ptx/step.hpp"

namespace heddle::compiler::ptx {

using namespace llvm;

namespace {

enum class Rounding { Nearest, TowardsZero, Down, Up };

/// `suffix` is "i" for the modifiers that round to a whole number.
std::optional<Rounding> take_rounding(Step& step, const std::string& suffix = "") {
  for (const auto [index, name] : enumerate(std::array{"rn", "rz", "rm", "rp"})) {
    if (step.take(name + suffix)) return static_cast<Rounding>(index);
  }
  return std::nullopt;
}

const char* library_suffix(Rounding rounding) {
  return std::array{"_rn", "_rz", "_rd", "_ru"}[static_cast<size_t>(rounding)];
}

const char* library_name(Type type) {
  if (type.is_narrow()) return type.kind == Type::Kind::Half ? "half" : "bfloat16";
  if (type.is_real()) return type.bits == 32 ? "float" : "double";
  if (type.bits == 64) return type.is_signed() ? "ll" : "ull";
  return type.is_signed() ? "int" : "uint";
}

/// Replaces a denormal scalar by the zero of its sign.
Value* flush_denormal(Step& step, Value* value, Type type) {
  Builder& builder = step.builder;
  const unsigned exponent_bits = type.bits == 64 ? 11 : type.kind == Type::Kind::Half ? 5 : 8;
  Value* bits = builder.CreateBitCast(value, builder.getIntNTy(type.bits));
  Value* exponent = builder.CreateAnd(bits, APInt::getBitsSet(type.bits, type.bits - 1 - exponent_bits, type.bits - 1));
  Value* zero = builder.CreateBitCast(builder.CreateAnd(bits, APInt::getSignMask(type.bits)), value->getType());
  return builder.CreateSelect(builder.CreateIsNull(exponent), zero, value);
}

/// The modifiers that any floating-point instruction may have.
struct Finish {
  Type type;
  Rounding rounding;
  bool flushes, saturates, rectifies;

  Finish(Step& step, Type type)
      : type(type),
        rounding(take_rounding(step).value_or(Rounding::Nearest)),
        flushes(step.take("ftz")),
        saturates(step.take("sat")),
        rectifies(step.take("relu")) {}

  /// Makes a scalar of `type` from a `float` or `double`.
  Value* operator()(Step& step, Value* real) const {
    Builder& builder = step.builder;
    Constant *zero = ConstantFP::get(real->getType(), 0), *one = ConstantFP::get(real->getType(), 1);
    if (rectifies) real = builder.CreateSelect(builder.CreateFCmpOLE(real, zero), zero, real);
    if (saturates) {
      real = builder.CreateSelect(builder.CreateFCmpOGT(real, zero),
                                  builder.CreateSelect(builder.CreateFCmpOLT(real, one), real, one), zero);
    }
    if (type.is_narrow())
      real = step.call(Twine("__heddle_float2") + library_name(type) + library_suffix(rounding), real);
    return flushes ? flush_denormal(step, real, type) : real;
  }
};

Value* extreme(Step& step, Value* a, Value* b, bool keeps_nan) {
  Builder& builder = step.builder;
  Value* chosen = step.call("__nv_f" + step.name() + (a->getType()->isFloatTy() ? "f" : ""), {a, b});
  // Equal operands differ at most in the sign of a zero, and -0 counts as the lesser.
  llvm::Type* bits = builder.getIntNTy(a->getType()->getScalarSizeInBits());
  Value* merged = builder.CreateBinOp(step.name() == "min" ? Instruction::Or : Instruction::And,
                                      builder.CreateBitCast(a, bits), builder.CreateBitCast(b, bits));
  chosen = builder.CreateSelect(builder.CreateFCmpOEQ(a, b), builder.CreateBitCast(merged, a->getType()), chosen);
  return keeps_nan ? builder.CreateSelect(builder.CreateFCmpUNO(a, b), ConstantFP::getNaN(a->getType()), chosen)
                   : chosen;
}

Value* compute(Step& step, ArrayRef<Value*> x, const Finish& finish, bool keeps_nan) {
  Builder& builder = step.builder;
  const StringRef name = step.name();
  const bool is_float = x[0]->getType()->isFloatTy();
  if (name == "neg") return builder.CreateFNeg(x[0]);
  if (name == "abs") return builder.CreateUnaryIntrinsic(Intrinsic::fabs, x[0]);
  if (name == "copysign") return builder.CreateCopySign(x[1], x[0]);
  if (name == "min" || name == "max") return extreme(step, x[0], x[1], keeps_nan);
  if (name == "rsqrt") return step.call(is_float ? "__nv_rsqrtf" : "__nv_rsqrt", x);
  const StringRef approximation = StringSwitch<StringRef>(name)
                                      .Case("ex2", "__nv_exp2f")
                                      .Case("lg2", "__nv_fast_log2f")
                                      .Case("sin", "__nv_fast_sinf")
                                      .Case("cos", "__nv_fast_cosf")
                                      .Case("tanh", "__nv_tanhf")
                                      .Default("");
  if (!approximation.empty()) {
    if (!is_float) step.refuse();
    return step.call(approximation, x);
  }
  if (finish.type.is_narrow() && finish.rounding != Rounding::Nearest) step.refuse();
  const char* suffix = library_suffix(finish.rounding);
  if (x.size() < 3) return step.call((is_float ? "__nv_f" : "__nv_d") + name + suffix, x);
  if (finish.type.is_narrow()) return step.call("__heddle_fma_to_odd", x);
  return step.call(Twine(is_float ? "__nv_fmaf" : "__nv_fma") + suffix, x);
}

void arithmetic(Step& step, unsigned arity) {
  Builder& builder = step.builder;
  const Type type = step.take_type();
  if (!type.is_real()) step.refuse();
  const Finish finish(step, type);
  const bool keeps_nan = step.take("NaN");
  step.take_any({"approx", "full"});  // The exact result is within any error bound.
  const Operand& result = step.take_operand();
  Step::Values sources;
  while (sources.size() < arity) sources.push_back(step.source(type));

  Value* whole = nullptr;
  for (unsigned element = 0; element < type.count; ++element) {
    const Step::Values x = map_to_vector<4>(sources, [&](Value* source) {
      if (type.count > 1) source = builder.CreateTrunc(builder.CreateLShr(source, 16 * element), builder.getInt16Ty());
      return widen(step, source, type, finish.flushes);
    });
    Value* part =
        reinterpret(builder, finish(step, compute(step, x, finish, keeps_nan)), type.in(builder.getContext()));
    whole = whole ? builder.CreateOr(whole, builder.CreateShl(part, 16)) : part;
  }
  step.write(result, whole);
}

Value* to_integer(Step& step, Type to, Type from) {
  Builder& builder = step.builder;
  Value* value = step.source(from);
  bool saturates = step.take("sat");
  if (from.is_real()) {
    const std::optional<Rounding> rounding = take_rounding(step, "i");
    if (!rounding) step.refuse("needs one of .rni, .rzi, .rmi, .rpi");
    value = widen(step, value, from, step.take("ftz"));
    value = step.call(
        Twine(from.bits == 64 ? "__nv_double2" : "__nv_float2") + library_name(to) + library_suffix(*rounding), value);
    from = {to.kind, std::max(to.bits, 32u)};
    saturates = true;
  }
  if (saturates && from.is_signed() && (!to.is_signed() || to.bits < from.bits)) {
    const APInt least = to.is_signed() ? APInt::getSignedMinValue(to.bits).sext(from.bits) : APInt::getZero(from.bits);
    value = builder.CreateBinaryIntrinsic(Intrinsic::smax, value, builder.getInt(least));
  }
  if (const unsigned digits = to.bits - to.is_signed(); saturates && digits < from.bits - from.is_signed()) {
    value = builder.CreateBinaryIntrinsic(from.is_signed() ? Intrinsic::smin : Intrinsic::umin, value,
                                          builder.getInt(APInt::getLowBitsSet(from.bits, digits)));
  }
  return builder.CreateIntCast(value, builder.getIntNTy(to.bits), from.is_signed());
}

/// The next operand as what `finish` wants: rounded to a `float` or `double`, or fit to be rounded to 16 bits.
Value* to_real(Step& step, Type from, const Finish& finish) {
  Builder& builder = step.builder;
  const Type to = finish.type;
  Value* value = step.source(from);
  if (from.is_real()) {
    value = widen(step, value, from, finish.flushes && from.bits == 32);
    if (const std::optional<Rounding> rounding = take_rounding(step, "i")) {
      constexpr Intrinsic::ID kToWhole[] = {Intrinsic::rint, Intrinsic::trunc, Intrinsic::floor, Intrinsic::ceil};
      value = builder.CreateUnaryIntrinsic(kToWhole[static_cast<size_t>(*rounding)], value);
    }
    if (to.bits == 64) return builder.CreateFPExt(value, builder.getDoubleTy());
    if (from.bits < 64) return value;
  } else {
    value = builder.CreateIntCast(value, builder.getIntNTy(std::max(from.bits, 32u)), from.is_signed());
  }
  const std::string source = library_name(from);
  if (to.is_narrow()) return step.call("__heddle_" + source + "_to_odd", value);
  const bool is_exact = to.bits == 64 && from.bits < 64;
  return step.call(
      "__nv_" + source + "2" + library_name(to) + library_suffix(is_exact ? Rounding::Nearest : finish.rounding),
      value);
}

void convert(Step& step) {
  Builder& builder = step.builder;
  if (step.has("tf32")) return translate_by_library(step);
  const Type to = step.take_type(), from = step.take_type();
  if (from.count > 1 || !is_contained({8u, 16u, 32u, 64u}, from.bits) || !is_contained({8u, 16u, 32u, 64u}, to.bits))
    step.refuse();
  const Operand& result = step.take_operand();
  if (!to.is_real()) return step.write(result, to_integer(step, to, from), to.is_signed());
  const Finish finish(step, to);
  // In a conversion, `.ftz` concerns only `float`.
  Finish finish_result = finish;
  finish_result.flushes &= to.bits == 32;
  Value* value = finish_result(step, to_real(step, from, finish));
  if (to.count > 1) {
    Value* low = builder.CreateZExt(finish_result(step, to_real(step, from, finish)), builder.getInt32Ty());
    value = builder.CreateOr(builder.CreateShl(builder.CreateZExt(value, low->getType()), 16), low);
  }
  step.write(result, value);
}

}  // namespace

Value* widen(Step& step, Value* value, Type type, bool flushes) {
  if (flushes) value = flush_denormal(step, value, type);
  return type.is_narrow() ? step.call(Twine("__heddle_") + library_name(type) + "2float", value) : value;
}

bool translate_floating(Step& step) {
  const unsigned arity = StringSwitch<unsigned>(step.name())
                             .Cases({"neg", "abs", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh"}, 1)
                             .Cases({"add", "sub", "mul", "div", "min", "max", "copysign"}, 2)
                             .Cases({"fma", "mad"}, 3)
                             .Default(0);
  if (step.name() == "cvt") {
    convert(step);
  } else if (arity != 0 && step.has_real_type()) {
    arithmetic(step, arity);
  } else {
    return false;
  }
  return true;
}

}  // namespace heddle::compiler::ptx

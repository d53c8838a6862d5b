// The video instructions: integer arithmetic on chosen bytes or halves of words, one at a time or all at once.
#include "compiler/ptx/step.hpp"

namespace heddle::compiler::ptx {

using namespace llvm;

namespace {

/// An operand such as `r.b3210`, taken apart.
struct Selection {
  Operand operand;
  /// The width of the parts, and their numbers, lowest first.
  unsigned bits;
  SmallVector<unsigned, 4> parts;
};

class Video {
 public:
  /// `count` is how many parts the instruction works on.
  Video(Step& step, StringRef operation, unsigned count)
      : step_(step),
        builder_(step.builder),
        operation_(operation),
        count_(count),
        exact_(builder_.getIntNTy(count == 1 ? 34 : 32)),
        is_signed_(operation != "vset" && step.take_type().is_signed()) {}

  void translate() {
    const bool a_is_signed = step_.take_type().is_signed(), b_is_signed = step_.take_type().is_signed();
    if (operation_ == "vset") mode_ = step_.take_one({"eq", "ne", "lt", "le", "gt", "ge"});
    if (operation_.starts_with("vsh")) mode_ = step_.take_one({"clamp", "wrap"});
    const bool saturates = step_.take("sat");
    const StringRef secondary = count_ == 1 ? step_.take_any({"add", "min", "max"}) : step_.take_any({"add"});

    // Several parts are numbered across both sources, and a single part within its own.
    const Selection d = select(0, count_ == 1 ? 1 : 0), a = select(0, count_),
                    b = select(count_ == 1 ? 0 : count_, count_);
    Value *first = step_.read(a.operand, kWord), *second = step_.read(b.operand, kWord);
    Value* result = secondary.empty() && d.bits == 32 ? builder_.getInt32(0) : step_.source(kWord);
    for (const unsigned place : d.parts) {
      if (place >= 32 / d.bits) step_.refuse("selects a part that its result lacks");
      const unsigned index = count_ == 1 ? 0 : place;
      Value* value = compute(part(first, second, a, index, a_is_signed),
                             part(count_ == 1 ? second : first, second, b, index, b_is_signed));
      if (saturates) value = saturate(value, d.bits);
      result = secondary.empty() ? merge(result, value, d.bits, place) : combine(secondary, result, value);
    }
    step_.write(d.operand, result, is_signed_);
  }

 private:
  /// Takes the next operand. Without a selector it means the parts from `first` on. `wanted` is 0 for any number.
  Selection select(unsigned first, unsigned wanted) {
    Selection selection = {step_.take_operand(), 32 / count_, to_vector<4>(seq(first, first + count_))};
    const auto [name, selector] = StringRef(selection.operand.name).rsplit('.');
    if (!selector.starts_with("b") && !selector.starts_with("h")) return selection;
    selection.bits = selector.front() == 'b' ? 8 : 16;
    selection.parts =
        map_to_vector<4>(reverse(selector.drop_front()), [](char digit) -> unsigned { return digit - '0'; });
    const unsigned available = (count_ == 1 ? 32 : 64) / selection.bits;
    if ((wanted != 0 && selection.parts.size() != wanted) || (count_ != 1 && selection.bits != 32 / count_) ||
        any_of(selection.parts, [&](unsigned part) { return part >= available; })) {
      step_.refuse("cannot select '." + selector + "'");
    }
    selection.operand.name = name.str();
    return selection;
  }

  Value* part(Value* low, Value* high, const Selection& selection, unsigned index, bool is_signed) {
    const unsigned start = selection.parts[index] * selection.bits;
    Value* shifted = builder_.CreateLShr(start < 32 ? low : high, start % 32);
    return builder_.CreateIntCast(builder_.CreateTrunc(shifted, builder_.getIntNTy(selection.bits)), exact_, is_signed);
  }

  Value* constant(int64_t value) const { return ConstantInt::getSigned(exact_, value); }
  Value* least(Value* a, Value* b) { return builder_.CreateBinaryIntrinsic(Intrinsic::smin, a, b); }
  Value* most(Value* a, Value* b) { return builder_.CreateBinaryIntrinsic(Intrinsic::smax, a, b); }

  Value* compute(Value* a, Value* b) {
    if (operation_ == "vadd") return builder_.CreateAdd(a, b);
    if (operation_ == "vsub") return builder_.CreateSub(a, b);
    if (operation_ == "vmin") return least(a, b);
    if (operation_ == "vmax") return most(a, b);
    if (operation_ == "vabsdiff")
      return builder_.CreateBinaryIntrinsic(Intrinsic::abs, builder_.CreateSub(a, b), builder_.getFalse());
    if (operation_ == "vavrg") {
      Value* sum = builder_.CreateAdd(a, b);
      return builder_.CreateAShr(builder_.CreateAdd(sum, builder_.CreateZExt(builder_.CreateIsNotNeg(sum), exact_)), 1);
    }
    if (operation_ == "vset") {
      const auto relation = StringSwitch<CmpInst::Predicate>(mode_)
                                .Case("eq", CmpInst::ICMP_EQ)
                                .Case("ne", CmpInst::ICMP_NE)
                                .Case("lt", CmpInst::ICMP_SLT)
                                .Case("le", CmpInst::ICMP_SLE)
                                .Case("gt", CmpInst::ICMP_SGT)
                                .Default(CmpInst::ICMP_SGE);
      return builder_.CreateZExt(builder_.CreateICmp(relation, a, b), exact_);
    }
    Value* amount = mode_ == "clamp" ? least(b, constant(32)) : builder_.CreateAnd(b, 31);
    return operation_ == "vshl" ? builder_.CreateShl(a, amount) : builder_.CreateAShr(a, amount);
  }

  Value* saturate(Value* value, unsigned bits) {
    const int64_t range = int64_t{1} << bits, lowest = is_signed_ ? -range / 2 : 0;
    return least(most(value, constant(lowest)), constant(lowest + range - 1));
  }

  Value* merge(Value* word, Value* value, unsigned bits, unsigned place) {
    const APInt field = APInt::getBitsSet(32, place * bits, (place + 1) * bits);
    Value* moved = builder_.CreateShl(builder_.CreateTrunc(value, word->getType()), place * bits);
    return builder_.CreateOr(builder_.CreateAnd(word, ~field), builder_.CreateAnd(moved, field));
  }

  Value* combine(StringRef operation, Value* word, Value* value) {
    Value* other = builder_.CreateIntCast(word, exact_, is_signed_);
    Value* combined = operation == "add"   ? builder_.CreateAdd(value, other)
                      : operation == "min" ? least(value, other)
                                           : most(value, other);
    return builder_.CreateTrunc(combined, word->getType());
  }

  Step& step_;
  Builder& builder_;
  const StringRef operation_;
  const unsigned count_;
  /// Signed, and as wide as PTX's intermediate results.
  IntegerType* const exact_;
  const bool is_signed_;
  /// The relation of a comparison, or how a shift limits its amount.
  StringRef mode_;
};

}  // namespace

bool translate_video(Step& step) {
  StringRef operation = step.name();
  const unsigned count = operation.consume_back("4") ? 4 : operation.consume_back("2") ? 2 : 1;
  const bool exists = is_contained({"vadd", "vsub", "vabsdiff", "vmin", "vmax", "vset"}, operation) ||
                      (count == 1 ? is_contained({"vshl", "vshr"}, operation) : operation == "vavrg");
  if (exists) Video(step, operation, count).translate();
  return exists;
}

}  // namespace heddle::compiler::ptx

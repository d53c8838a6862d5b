// Comparisons and selections.
#include "compiler/ptx/step.hpp"

namespace heddle::compiler::ptx {

using namespace llvm;

namespace {

struct Relation {
  StringLiteral name;
  CmpInst::Predicate of_reals, of_unsigned = CmpInst::BAD_ICMP_PREDICATE;
};

constexpr Relation kRelations[] = {
    {"eq", CmpInst::FCMP_OEQ, CmpInst::ICMP_EQ},
    {"ne", CmpInst::FCMP_ONE, CmpInst::ICMP_NE},
    {"lt", CmpInst::FCMP_OLT, CmpInst::ICMP_ULT},
    {"le", CmpInst::FCMP_OLE, CmpInst::ICMP_ULE},
    {"gt", CmpInst::FCMP_OGT, CmpInst::ICMP_UGT},
    {"ge", CmpInst::FCMP_OGE, CmpInst::ICMP_UGE},
    {"lo", CmpInst::FCMP_OLT, CmpInst::ICMP_ULT},
    {"ls", CmpInst::FCMP_OLE, CmpInst::ICMP_ULE},
    {"hi", CmpInst::FCMP_OGT, CmpInst::ICMP_UGT},
    {"hs", CmpInst::FCMP_OGE, CmpInst::ICMP_UGE},
    {"equ", CmpInst::FCMP_UEQ},
    {"neu", CmpInst::FCMP_UNE},
    {"ltu", CmpInst::FCMP_ULT},
    {"leu", CmpInst::FCMP_ULE},
    {"gtu", CmpInst::FCMP_UGT},
    {"geu", CmpInst::FCMP_UGE},
    {"num", CmpInst::FCMP_ORD},
    {"nan", CmpInst::FCMP_UNO},
};

/// What `setp` writes to its two predicates.
std::pair<Value*, Value*> compare(Step& step) {
  Builder& builder = step.builder;
  const Type type = step.take_type();
  const auto* relation = find_if(kRelations, [&](const Relation& it) { return step.take(it.name); });
  if (relation == std::end(kRelations) || type.count > 1) step.refuse();
  Value *a = step.source(type), *b = step.source(type), *holds = nullptr;
  if (type.is_real()) {
    const bool flushes = step.take("ftz");
    a = widen(step, a, type, flushes);
    holds = builder.CreateFCmp(relation->of_reals, a, widen(step, b, type, flushes));
  } else {
    const CmpInst::Predicate predicate = relation->of_unsigned;
    if (predicate == CmpInst::BAD_ICMP_PREDICATE) step.refuse();
    holds = builder.CreateICmp(type.is_signed() ? ICmpInst::getSignedPredicate(predicate) : predicate, a, b);
  }
  Value* fails = builder.CreateNot(holds);
  const StringRef logic = step.take_any({"and", "or", "xor"});
  if (logic.empty()) return {holds, fails};
  const auto operation = logic == "and" ? Instruction::And : logic == "or" ? Instruction::Or : Instruction::Xor;
  Value* other = step.source(kPredicate);
  return {builder.CreateBinOp(operation, holds, other), builder.CreateBinOp(operation, fails, other)};
}

Value* set(Step& step) {
  const Type type = step.take_type();
  if (type.is_narrow()) step.refuse();
  llvm::Type* result = type.in(step.builder.getContext());
  Value* holds = compare(step).first;
  return type.is_real() ? step.builder.CreateUIToFP(holds, result) : step.builder.CreateSExt(holds, result);
}

Value* select(Step& step) {
  Builder& builder = step.builder;
  const Type type = step.take_type();
  Value *a = step.source(type), *b = step.source(type);
  if (step.name() == "selp") return builder.CreateSelect(step.source(kPredicate), a, b);
  const Type sign_type = step.take_type();
  if (sign_type.count > 1) step.refuse();
  Value* sign = step.source(sign_type);
  if (!sign_type.is_real()) return builder.CreateSelect(builder.CreateIsNotNeg(sign), a, b);
  sign = widen(step, sign, sign_type, step.take("ftz"));
  return builder.CreateSelect(builder.CreateFCmpOGE(sign, Constant::getNullValue(sign->getType())), a, b);
}

Value* classify(Step& step) {
  const StringRef name = step.take_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  const FPClassTest classes = StringSwitch<FPClassTest>(name)
                                  .Case("finite", fcFinite)
                                  .Case("infinite", fcInf)
                                  .Case("number", ~fcNan)
                                  .Case("notanumber", fcNan)
                                  .Case("normal", fcNormal | fcZero)
                                  .Default(fcSubnormal);
  const Type type = step.take_type();
  if (type.kind != Type::Kind::Float) step.refuse();
  return step.builder.createIsFPClass(step.source(type), classes);
}

}  // namespace

bool translate_comparison(Step& step) {
  if (!is_contained({"setp", "set", "selp", "slct", "testp"}, step.name())) return false;
  const Operand& result = step.take_operand();
  if (step.name() == "setp") {
    const auto [first, second] = compare(step);
    step.write_pair(result, first, second);
  } else {
    step.write(result, step.name() == "set" ? set(step) : step.name() == "testp" ? classify(step) : select(step));
  }
  return true;
}

}  // namespace heddle::compiler::ptx

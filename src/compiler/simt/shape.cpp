#include "compiler/simt/shape.hpp"

#include <llvm/IR/GetElementPtrTypeIterator.h>

#include "compiler/ir/primitive.hpp"

namespace heddle::compiler {

using namespace llvm;
using Kind = Shape::Kind;
using Rule = Shape::Rule;

namespace {

/// Larger strides are of no use for memory, and keeping below this keeps the arithmetic here from overflowing.
constexpr int64_t kLargestStride = int64_t{1} << 24;

Shape with_rule(Shape shape, Rule rule) {
  shape.rule = rule;
  return shape;
}

Shape checked(int64_t stride, bool has_edges = true) {
  return {.kind = Kind::Likely, .rule = Rule::Check, .stride = stride, .has_edges = has_edges};
}

std::optional<int64_t> small_constant(const Value* value) {
  const auto* constant = dyn_cast<ConstantInt>(value);
  const std::optional<int64_t> number = constant ? constant->getValue().trySExtValue() : std::nullopt;
  return number && *number <= kLargestStride && *number >= -kLargestStride ? number : std::nullopt;
}

/// It follows its operand up to some bound. LLVM makes these of `x > 0 ? x - 1 : 0` and the like.
bool is_clamp(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  return isa<MinMaxIntrinsic>(instruction) ||
         (call && is_contained({Intrinsic::usub_sat, Intrinsic::abs}, call->getIntrinsicID()));
}

Shape register_shape(Primitive which, const std::optional<Gang>& gang) {
  const bool is_per_thread =
      which <= Primitive::ThreadZ || which == Primitive::WarpLane || which == Primitive::GangLane;
  if (!gang) return is_per_thread || which == Primitive::GangPrivate ? Shape::varying() : Shape::affine(0);
  if (gang->is_linear && which <= Primitive::ThreadZ) return Shape::varying();
  const unsigned row_bits = Log2_32(gang->row_lanes);
  switch (which) {
    case Primitive::ThreadX:
      return Shape::affine(1, row_bits, gang->row_lanes < gang->width);
    case Primitive::ThreadY:
      return Shape::affine(0, 0, gang->height() > 1);
    case Primitive::WarpLane:
    case Primitive::GangLane:
      return Shape::affine(1, row_bits, gang->rows() > 1);
    case Primitive::BlockDimX:
      return Shape::affine(0, gang->is_ragged ? 0 : Log2_32(gang->width));
    default:
      return Shape::affine(0);
  }
}

unsigned zero_bits_of(const Instruction& instruction, const ShapeTable& shapes) {
  const auto bits = [&](unsigned index) -> unsigned { return shapes[instruction.getOperand(index)].zero_bits; };
  const auto amount = [&] { return small_constant(instruction.getOperand(1)); };
  switch (instruction.getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Or:
    case Instruction::Xor:
      return std::min(bits(0), bits(1));
    case Instruction::And:
      return std::max(bits(0), bits(1));
    case Instruction::Mul:
      return bits(0) + bits(1);
    case Instruction::Shl:
      return bits(0) + std::max<int64_t>(amount().value_or(0), 0);
    case Instruction::LShr:
    case Instruction::AShr:
      return std::max<int64_t>(bits(0) - amount().value_or(64), 0);
    case Instruction::Trunc:
    case Instruction::SExt:
    case Instruction::ZExt:
    case Instruction::Freeze:
      return bits(0);
    case Instruction::Select:
      return std::min(bits(1), bits(2));
    default:
      return 0;
  }
}

}  // namespace

Shape join(Shape a, Shape b) {
  if (a.kind == Kind::Unknown || b.kind == Kind::Unknown)
    return with_rule(a.kind == Kind::Unknown ? b : a, Rule::Apply);
  if (!a.has_bases() || !b.has_bases() || a.stride != b.stride) return Shape::varying();
  return {std::max(a.kind, b.kind),           Rule::Apply, a.per_row || b.per_row,
          std::min(a.zero_bits, b.zero_bits), a.stride,    a.has_edges || b.has_edges};
}

void expose_quotients(Function& kernel) {
  using namespace PatternMatch;
  for (BinaryOperator* masking : collect<BinaryOperator>(kernel)) {
    Value* dividend = nullptr;
    const APInt *amount = nullptr, *mask = nullptr;
    if (!match(masking, m_BitwiseLogic(m_LShr(m_Value(dividend), m_APInt(amount)), m_APInt(mask)))) continue;
    if (masking->getOpcode() == Instruction::Xor) continue;
    const unsigned cleared = masking->getOpcode() == Instruction::And ? mask->countr_zero() : mask->countr_one();
    const uint64_t whole = amount->getLimitedValue(mask->getBitWidth()) + cleared;
    if (cleared == 0 || whole >= mask->getBitWidth()) continue;
    Builder builder(masking);
    masking->setOperand(0, builder.CreateShl(builder.CreateLShr(dividend, whole), cleared));
  }
}

Shape ShapeTable::operator[](const Value* value) const {
  if (const auto* integer = dyn_cast<ConstantInt>(value)) return Shape::affine(0, integer->getValue().countr_zero());
  return isa<Instruction, Argument>(value) ? shapes_.lookup(value) : Shape::affine(0);
}

uint64_t ShapeTable::span(Shape shape) const { return std::abs(shape.stride) * (row_lanes() - 1); }

std::optional<uint64_t> ShapeTable::lane_bits(Shape shape) const {
  if (shape.stride <= 0 || static_cast<unsigned>(bit_width(span(shape))) > shape.zero_bits) return std::nullopt;
  return maskTrailingOnes<uint64_t>(bit_width(span(shape))) &
         ~maskTrailingOnes<uint64_t>(countr_zero<uint64_t>(shape.stride));
}

Shape ShapeTable::derive(const Instruction& instruction) const {
  // What the operands have in common, ignoring strides.
  Shape inputs = Shape::affine(0);
  bool has_stride = false;
  for (const Value* operand : instruction.operands()) {
    Shape shape = (*this)[operand];
    if (shape.kind == Kind::Unknown) return {};
    has_stride |= std::exchange(shape.stride, 0) != 0;
    inputs = join(inputs, shape);
  }
  const bool is_uniform = inputs.is_uniform() && !has_stride;

  if (isa<LoadInst>(instruction)) {
    // Other gangs run at other times, when the memory may have changed.
    const bool is_fixed = gang_ || instruction.hasMetadata(LLVMContext::MD_invariant_load);
    return is_uniform && is_fixed ? Shape::affine(0) : Shape::varying();
  }
  const auto* call = dyn_cast<CallInst>(&instruction);
  if (call && !call->getIntrinsicID() && primitive_of(call) != Primitive::Libm) return derive_call(*call);
  if (instruction.mayReadOrWriteMemory() || isa<AllocaInst>(instruction)) return Shape::varying();
  if (is_uniform) return Shape::affine(0, zero_bits_of(instruction, *this));

  if (call && !is_clamp(*call)) return Shape::varying();
  Type* type = instruction.getType();
  if (isa<SelectInst, SExtInst, ZExtInst>(instruction) && is_edge_test(instruction.getOperand(0)))
    return derive_decided(instruction);
  if (!inputs.has_bases() || !type->isIntOrPtrTy() || type->getScalarSizeInBits() > 64) return Shape::varying();
  Shape shape = has_stride ? derive_strided(instruction) : Shape::affine(0);
  const unsigned bits = type->isPointerTy() ? 64 : type->getIntegerBitWidth();
  if (!shape.has_bases() || std::abs(shape.stride) > kLargestStride ||
      (shape.stride != 0 && !isIntN(bits, span(shape)))) {
    return Shape::varying();
  }
  shape.kind = std::max(shape.kind, inputs.kind);
  shape.per_row = inputs.per_row;
  shape.has_edges |= inputs.has_edges;
  shape.zero_bits = std::min(zero_bits_of(instruction, *this), 64U);
  return shape;
}

bool ShapeTable::is_edge_test(const Value* condition) const {
  using namespace PatternMatch;
  if (!gang_ || !condition->getType()->isIntegerTy(1) || (*this)[condition].has_bases()) return false;
  const auto is_decidable = [&](const Value* part) { return (*this)[part].is_affine() || is_edge_test(part); };
  const Value *left = nullptr, *right = nullptr;
  if (match(condition, m_Not(m_Value(left)))) return is_decidable(left);
  if (match(condition, m_LogicalOp(m_Value(left), m_Value(right)))) return is_decidable(left) && is_decidable(right);
  return match(condition, m_ICmp(m_Value(left), m_Value(right))) && (*this)[left].has_bases() &&
         (*this)[right].has_bases() && ((*this)[left].stride == 0 || (*this)[right].stride == 0);
}

// As in `x > 0 ? t - 1 : t`, or `x < width ? x : 0`.
Shape ShapeTable::derive_decided(const Instruction& choice) const {
  Shape shape = with_rule(checked(0), Rule::Decide);
  if (!choice.getType()->isIntOrPtrTy() || choice.getType()->isIntegerTy(1) ||
      choice.getType()->getScalarSizeInBits() > 64)
    return Shape::varying();
  for (const Value* arm : drop_begin(choice.operands(), isa<PHINode>(choice) ? 0 : 1)) {
    const Shape own = (*this)[arm];
    if (own.kind == Kind::Unknown) return {};
    if (!own.has_bases()) return Shape::varying();
    // Where a border is mirrored, the side that runs backwards is the rare one.
    if (own.stride != 0) shape.stride = shape.stride == 0 ? own.stride : std::max(shape.stride, own.stride);
    shape.per_row |= own.per_row;
  }
  return shape;
}

Shape ShapeTable::derive_call(const CallInst& call) const {
  const Primitive primitive = primitive_of(&call);
  if (is_register(primitive)) return register_shape(primitive, gang_);
  const auto is_uniform = [&](unsigned index) { return (*this)[call.getArgOperand(index)].is_uniform(); };
  if (primitive == Primitive::IsShared) return is_uniform(0) ? Shape::affine(0) : Shape::varying();
  const bool is_same_for_warp = primitive == Primitive::ActiveMask || primitive == Primitive::WholeGang ||
                                primitive == Primitive::FirstLane ||
                                (primitive == Primitive::Ballot && is_uniform(0)) ||
                                (primitive == Primitive::Shuffle && (is_uniform(1) || is_uniform(2)));
  return gang_ && is_same_for_warp ? Shape::affine(0) : Shape::varying();
}

Shape ShapeTable::derive_strided(const Instruction& instruction) const {
  const auto stride = [&](unsigned index) { return (*this)[instruction.getOperand(index)].stride; };
  const auto scaled = [&](std::optional<int64_t> factor) {
    return factor ? Shape::affine(stride(0) * *factor) : Shape::varying();
  };
  switch (instruction.getOpcode()) {
    case Instruction::Add:
      return Shape::affine(stride(0) + stride(1));
    case Instruction::Sub:
      return Shape::affine(stride(0) - stride(1));
    case Instruction::Mul:
      return scaled(small_constant(instruction.getOperand(1)));
    case Instruction::Shl: {
      const int64_t amount = small_constant(instruction.getOperand(1)).value_or(-1);
      return scaled(amount >= 0 && amount < 24 ? std::optional(int64_t{1} << amount) : std::nullopt);
    }
    case Instruction::Or:
      if (cast<PossiblyDisjointInst>(instruction).isDisjoint()) {
        return with_rule(Shape::affine(stride(0) + stride(1)), Rule::Add);
      }
      [[fallthrough]];
    case Instruction::And:
    case Instruction::Xor:
    case Instruction::LShr:
    case Instruction::AShr:
      return derive_bitwise(instruction);
    case Instruction::UDiv:
    case Instruction::SDiv:
    case Instruction::URem:
    case Instruction::SRem:
      return derive_division(instruction);
    case Instruction::SExt:
    case Instruction::ZExt:
      if (prove_extension(instruction.getOperand(0), isa<SExtInst>(instruction) || instruction.hasNonNeg()) ==
          Proof::None) {
        return checked(stride(0), /*has_edges=*/instruction.getOperand(0)->getType()->getIntegerBitWidth() < 32);
      }
      return with_rule(Shape::affine(stride(0)), Rule::Extend);
    case Instruction::IntToPtr:
      return instruction.getOperand(0)->getType()->isIntegerTy(64) ? Shape::affine(stride(0)) : Shape::varying();
    case Instruction::Trunc:
    case Instruction::PtrToInt:
    case Instruction::AddrSpaceCast:
    case Instruction::Freeze:
      return Shape::affine(stride(0));
    case Instruction::GetElementPtr:
      return derive_address(cast<GetElementPtrInst>(instruction));
    case Instruction::ICmp:
      return derive_comparison(cast<ICmpInst>(instruction));
    case Instruction::Select:
      return stride(1) == stride(2) ? Shape::affine(stride(1)) : Shape::varying();
    default:
      // A clamp to an array's bounds seldom bites.
      if (is_clamp(instruction) && std::min(stride(0), stride(1)) == 0 &&
          (stride(1) == 0 || isa<MinMaxIntrinsic>(instruction)))
        return checked(stride(0) + stride(1));
      return Shape::varying();
  }
}

Shape ShapeTable::derive_address(const GetElementPtrInst& gep) const {
  int64_t stride = (*this)[gep.getPointerOperand()].stride;
  for (auto step = gep_type_begin(gep); step != gep_type_end(gep); ++step) {
    const int64_t index_stride = (*this)[step.getOperand()].stride;
    if (index_stride == 0) continue;
    const auto bytes = static_cast<int64_t>(step.getSequentialElementStride(gep.getDataLayout()).getFixedValue());
    if (!step.getOperand()->getType()->isIntegerTy(64) || bytes > kLargestStride) return Shape::varying();
    stride += index_stride * bytes;
  }
  return Shape::affine(stride);
}

Shape ShapeTable::derive_bitwise(const Instruction& instruction) const {
  Shape left = (*this)[instruction.getOperand(0)], other = (*this)[instruction.getOperand(1)];
  if (instruction.isCommutative() && left.stride == 0) std::swap(left, other);
  const auto* constant = dyn_cast<ConstantInt>(instruction.getOperand(1));
  if (!constant) {
    // As in a butterfly's `i ^ distance` or `i & (distance - 1)`, where most distances are longer than a row.
    const bool may_keep_lanes = !instruction.isShift() && left.stride == 1 && other.is_uniform() &&
                                (lane_bits(left) || instruction.getOpcode() == Instruction::And);
    return may_keep_lanes ? checked(1) : Shape::varying();
  }
  const uint64_t right = constant->getZExtValue();
  const std::optional<uint64_t> differing = lane_bits(left);
  const bool outlasts_row = left.stride > 0 && right > 2 * span(left);

  if (instruction.isShift()) {
    if (right >= constant->getBitWidth()) return Shape::varying();
    if (differing && *differing >> right == 0) return Shape::affine(0);
    if (differing && left.stride % (int64_t{1} << right) == 0) return Shape::affine(left.stride >> right);
    return left.stride > 0 && span(left) >> right == 0 ? checked(0) : Shape::varying();
  }
  if (instruction.getOpcode() == Instruction::And) {
    if (differing && (*differing & right) == 0) return Shape::affine(0);
    if (differing && (*differing & ~right) == 0) return Shape::affine(left.stride);
    return isMask_64(right) && outlasts_row ? checked(left.stride) : Shape::varying();
  }
  if (instruction.getOpcode() == Instruction::Xor && constant->isMinusOne()) return Shape::affine(-left.stride);
  // LLVM writes `255 - t` as `t ^ 255`.
  if (instruction.getOpcode() == Instruction::Xor && differing && (*differing & ~right) == 0 &&
      isPowerOf2_64(left.stride))
    return Shape::affine(-left.stride);
  return differing && (*differing & right) == 0 ? Shape::affine(left.stride) : Shape::varying();
}

// As in `row = i / width, column = i % width`: most gangs lie within one row.
Shape ShapeTable::derive_division(const Instruction& instruction) const {
  const Shape dividend = (*this)[instruction.getOperand(0)];
  const std::optional<int64_t> divisor = small_constant(instruction.getOperand(1));
  const bool is_too_small = divisor && *divisor <= static_cast<int64_t>(span(dividend));
  if (dividend.stride <= 0 || (*this)[instruction.getOperand(1)].stride != 0 || is_too_small) return Shape::varying();
  return checked(is_contained({Instruction::URem, Instruction::SRem}, instruction.getOpcode()) ? dividend.stride : 0);
}

// As in `threadIdx.x < 64`: a bound that is aligned like the rows cannot cut one.
Shape ShapeTable::derive_comparison(const ICmpInst& comparison) const {
  Value *counter = comparison.getOperand(0), *bound = comparison.getOperand(1);
  CmpInst::Predicate predicate = comparison.getPredicate();
  if ((*this)[counter].stride == 0) {
    std::swap(counter, bound);
    predicate = CmpInst::getSwappedPredicate(predicate);
  }
  const std::optional<uint64_t> differing = lane_bits((*this)[counter]);
  if (!differing || comparison.isEquality() || (*this)[bound].stride != 0) return Shape::varying();
  unsigned zero_bits = (*this)[bound].zero_bits;
  if (ICmpInst::isGT(predicate) || ICmpInst::isLE(predicate)) {
    const auto* constant = dyn_cast<ConstantInt>(bound);
    zero_bits = constant ? constant->getValue().countr_one() : 0;
  }
  return zero_bits >= static_cast<unsigned>(bit_width(*differing)) ? Shape::affine(0) : Shape::varying();
}

ShapeTable::Proof ShapeTable::prove_extension(const Value* value, bool is_signed, unsigned depth) const {
  const Shape shape = (*this)[value];
  if (!shape.has_bases()) return Proof::None;
  if (shape.stride == 0 || lane_bits(shape)) return Proof::Direct;
  const auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction) return Proof::None;

  // The range holds for active lanes, and the base is within a span of one.
  const ConstantRange range =
      computeConstantRangeIncludingKnownBits(value, true, SimplifyQuery(instruction->getDataLayout()));
  const APInt margin(range.getBitWidth(), span(shape));
  bool overflows = true;
  (void)(shape.stride > 0 ? range.getSignedMin().ssub_ov(margin, overflows)
                          : range.getSignedMax().sadd_ov(margin, overflows));
  if (!overflows && (is_signed || range.isAllNonNegative())) return Proof::Signed;

  const auto* arithmetic = dyn_cast<OverflowingBinaryOperator>(value);
  const bool cannot_overflow =
      shape.rule == Rule::Add || (arithmetic && isa<BinaryOperator>(value) &&
                                  (is_signed ? arithmetic->hasNoSignedWrap() : arithmetic->hasNoUnsignedWrap()));
  const bool operands_extend =
      cannot_overflow && depth < 6 &&
      all_of(
          instruction->operands(),
          [&](const Value* operand) { return prove_extension(operand, is_signed, depth + 1) != Proof::None; });
  // A constant factor with its top bit set would be zero-extended, where the stride took it as negative.
  const bool flips = !is_signed && instruction->getOpcode() == Instruction::Mul &&
                     small_constant(instruction->getOperand(1)).value_or(0) < 0;
  return operands_extend && !flips ? Proof::Operands : Proof::None;
}

}  // namespace heddle::compiler

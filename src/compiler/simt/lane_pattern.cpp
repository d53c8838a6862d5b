#include "compiler/simt/lane_pattern.hpp"

#include <llvm/Analysis/ConstantFolding.h>

namespace heddle::compiler {

using namespace llvm;

namespace {

using Pattern = std::optional<LanePattern>;

/// Keeping offsets and factors below this keeps the arithmetic here from overflowing.
constexpr int64_t kLargest = int64_t{1} << 30;
/// The zero bits of a pattern whose rows share nothing: its offsets are its values.
constexpr unsigned kAllBits = 64;

class PatternFinder {
 public:
  explicit PatternFinder(const Divergence& divergence)
      : divergence_(divergence), lanes_(divergence.shapes().row_lanes()) {}

  Pattern find(Value* value) {
    if (!value->getType()->isIntOrPtrTy() || value->getType()->getScalarSizeInBits() > 64) return std::nullopt;
    if (const auto* constant = dyn_cast<ConstantInt>(value); constant && constant->getValue().abs().ult(kLargest))
      return strided(constant->getSExtValue(), 0, kAllBits);
    const Shape shape = divergence_[value];
    auto* instruction = dyn_cast<Instruction>(value);
    const bool is_arithmetic =
        isa_and_nonnull<BinaryOperator, CastInst, GetElementPtrInst, ICmpInst, SelectInst, IntrinsicInst>(
            instruction) &&
        !instruction->mayReadOrWriteMemory();
    // Taking apart the likes of `t + 1` keeps what is known of its low bits.
    if (is_arithmetic && !shape.is_uniform() && --steps_left_ > 0) {
      Pattern derived = derive(*instruction);
      const bool is_usable =
          derived && all_of(derived->offsets, [](int64_t offset) { return std::abs(offset) < kLargest; });
      if (is_usable && (!shape.is_affine() || derived->bounds.empty())) return derived;
    }
    return shape.is_affine() ? Pattern(strided(0, shape.stride, std::min<unsigned>(shape.zero_bits, kAllBits - 1)))
                             : std::nullopt;
  }

  LanePattern strided(int64_t first, int64_t stride, unsigned zero_bits) const {
    return {map_to_vector<32>(seq(lanes_), [&](unsigned lane) { return first + lane * stride; }), zero_bits};
  }

 private:
  template <class Operation>
  static LanePattern mapped(LanePattern pattern, unsigned zero_bits, Operation operation) {
    for (int64_t& offset : pattern.offsets) offset = operation(offset);
    pattern.zero_bits = std::min(zero_bits, kAllBits);
    return pattern;
  }

  static LanePattern sum(LanePattern left, const LanePattern& right, int64_t factor) {
    for (const auto& [offset, other] : zip(left.offsets, right.offsets)) offset += other * factor;
    const unsigned scaled = right.zero_bits + countr_zero<uint64_t>(factor);
    left.zero_bits = std::min(left.zero_bits, right.zero_bits == kAllBits ? kAllBits : std::min(scaled, kAllBits - 1));
    append_range(left.bounds, right.bounds);
    return left;
  }

  /// The lanes differ only in bits that the shared part lacks, so nothing carries into it.
  static bool is_aligned(const LanePattern& pattern, unsigned width) {
    const unsigned bits = std::min({pattern.zero_bits, width - 1, 62U});
    return all_of(pattern.offsets, [&](int64_t offset) { return offset >= 0 && offset < int64_t{1} << bits; });
  }

  /// Requires every lane's `value` to be a signed number without wrapping, and perhaps not negative.
  static void bound(LanePattern& pattern, Value* value, bool may_be_negative) {
    const unsigned width = value->getType()->getIntegerBitWidth();
    const int64_t first = pattern.offsets.front();
    pattern.bounds.push_back({value, (may_be_negative ? minIntN(width) : 0) + (first - *min_element(pattern.offsets)),
                              maxIntN(width) - (*max_element(pattern.offsets) - first)});
  }

  Pattern derive(Instruction& instruction) {
    if (auto* gep = dyn_cast<GetElementPtrInst>(&instruction)) return derive_address(*gep);
    SmallVector<LanePattern, 2> operands;
    for (Value* operand : isa<CallInst>(instruction) ? cast<CallInst>(instruction).args() : instruction.operands()) {
      Pattern pattern = find(operand);
      if (!pattern) return std::nullopt;
      if (operand->getType()->isIntegerTy() && pattern->zero_bits >= operand->getType()->getIntegerBitWidth())
        pattern->zero_bits = kAllBits;
      operands.push_back(std::move(*pattern));
    }
    if (operands.empty() || !instruction.getType()->isIntegerTy()) return std::nullopt;
    LanePattern& left = operands.front();
    Value* source = instruction.getOperand(0);
    const auto* bitwise = dyn_cast<PossiblyDisjointInst>(&instruction);
    if (instruction.getOpcode() == Instruction::Add || (bitwise && bitwise->isDisjoint()))
      return sum(left, operands[1], 1);
    if (all_of(operands, [](const LanePattern& operand) { return operand.zero_bits == kAllBits; }))
      return fold(instruction, operands);
    if (instruction.getOpcode() == Instruction::Sub) return sum(left, operands[1], -1);
    if (isa<TruncInst>(instruction)) return left;
    if (isa<SExtInst, ZExtInst>(instruction)) {
      if (!is_aligned(left, source->getType()->getIntegerBitWidth())) bound(left, source, isa<SExtInst>(instruction));
      return left;
    }
    const bool is_by_constant = isa<BinaryOperator>(instruction) && isa<ConstantInt>(instruction.getOperand(1)) &&
                                operands[1].zero_bits == kAllBits;
    return is_by_constant ? derive_by_constant(instruction, std::move(left), operands[1].offsets.front())
                          : std::nullopt;
  }

  Pattern derive_by_constant(Instruction& instruction, LanePattern left, int64_t right) const {
    const unsigned opcode = instruction.getOpcode(), width = instruction.getType()->getIntegerBitWidth();
    const unsigned zeros = left.zero_bits;
    const auto is_low = [&](int64_t bits) {
      return bits >= 0 && static_cast<unsigned>(bit_width<uint64_t>(bits)) <= zeros;
    };
    if (instruction.isShift()) {
      if (right < 0 || right >= std::min<int64_t>(width, Log2_64(kLargest))) return std::nullopt;
      right = int64_t{1} << right;
    }
    switch (opcode) {
      case Instruction::Mul:
      case Instruction::Shl:
        return right == 0 ? std::nullopt : Pattern(sum(strided(0, 0, kAllBits), left, right));
      case Instruction::And:
        if (!is_low(right) && !is_low(~right)) return std::nullopt;
        return mapped(left, is_low(right) ? kAllBits : zeros, [&](int64_t offset) { return offset & right; });
      case Instruction::Or:
      case Instruction::Xor:
        if (!is_low(right)) return std::nullopt;
        return mapped(left, zeros,
                      [&](int64_t offset) { return opcode == Instruction::Or ? offset | right : offset ^ right; });
      default:
        break;
    }
    if (right <= 0 || !isPowerOf2_64(right) || !is_low(right - 1)) return std::nullopt;
    if (opcode == Instruction::SDiv || opcode == Instruction::SRem || !is_aligned(left, width))
      bound(left, instruction.getOperand(0), false);
    if (opcode == Instruction::URem || opcode == Instruction::SRem)
      return mapped(left, kAllBits, [&](int64_t offset) { return offset & (right - 1); });
    return mapped(left, zeros - Log2_64(right), [&](int64_t offset) { return offset >> Log2_64(right); });
  }

  Pattern derive_address(GetElementPtrInst& gep) {
    SmallMapVector<Value*, APInt, 4> terms;
    APInt constant(64, 0);
    Pattern address = find(gep.getPointerOperand());
    if (!address || !gep.collectOffset(gep.getDataLayout(), 64, terms, constant) || constant.abs().uge(kLargest))
      return std::nullopt;
    address = sum(*address, strided(constant.getSExtValue(), 0, kAllBits), 1);
    for (const auto& [index, scale] : terms) {
      const Pattern term =
          index->getType()->isIntegerTy(64) && scale.ult(kLargest) && !scale.isZero() ? find(index) : std::nullopt;
      if (!term) return std::nullopt;
      address = sum(*address, *term, scale.getSExtValue());
    }
    return address;
  }

  /// Every operand is known lane by lane.
  Pattern fold(Instruction& instruction, ArrayRef<LanePattern> operands) const {
    LanePattern result = strided(0, 0, kAllBits);
    for (const LanePattern& operand : operands) append_range(result.bounds, operand.bounds);
    for (const auto& [lane, offset] : enumerate(result.offsets)) {
      SmallVector<Constant*> constants;
      for (const auto& [operand, pattern] : zip(instruction.operands(), operands)) {
        if (!operand->getType()->isIntegerTy()) return std::nullopt;
        constants.push_back(ConstantInt::getSigned(operand->getType(), pattern.offsets[lane], /*ImplicitTrunc=*/true));
      }
      if (auto* call = dyn_cast<CallInst>(&instruction)) constants.push_back(call->getCalledFunction());
      const auto* known =
          dyn_cast_or_null<ConstantInt>(ConstantFoldInstOperands(&instruction, constants, instruction.getDataLayout()));
      if (!known || known->getValue().abs().uge(kLargest)) return std::nullopt;
      offset = known->getSExtValue();
    }
    return result;
  }

  const Divergence& divergence_;
  unsigned lanes_;
  int steps_left_ = 48;
};

Value* recompute(GangValues& values, Value* value, unsigned row) {
  if (values.divergence[value].is_affine()) return values.base(value, row);
  // An idle lane's operands may have bits in common.
  if (const auto* bitwise = dyn_cast<PossiblyDisjointInst>(value); bitwise && bitwise->isDisjoint())
    return values.builder.CreateAdd(recompute(values, bitwise->getOperand(0), row),
                                    recompute(values, bitwise->getOperand(1), row));
  Value* own = values.apply(*cast<Instruction>(value), [&](Value* operand) { return recompute(values, operand, row); });
  if (auto* copy = dyn_cast<Instruction>(own)) copy->dropPoisonGeneratingAnnotations();
  return own;
}

}  // namespace

std::optional<LanePattern> find_lane_pattern(Value* address, const Divergence& divergence) {
  PatternFinder finder(divergence);
  const Shape shape = divergence[address];
  return shape.has_bases() ? finder.strided(0, shape.stride, 0) : finder.find(address);
}

Value* LanePattern::holds(GangValues& values, Value* address) const {
  Builder& builder = values.builder;
  Value* all = values.holds(address);
  for (const auto& [value, low, high] : bounds) {
    for (unsigned row = 0; row < values.gang.rows(); ++row) {
      Value* first = builder.CreateFreeze(builder.CreateSExt(recompute(values, value, row), builder.getInt64Ty()));
      all = builder.CreateAnd(builder.CreateAnd(builder.CreateICmpSGE(first, builder.getInt64(low)),
                                                builder.CreateICmpSLE(first, builder.getInt64(high))),
                              all);
    }
  }
  return all;
}

Value* first_in_row(GangValues& values, Value* address, unsigned row) {
  return values.divergence[address].has_bases() ? values.base(address, row) : recompute(values, address, row);
}

}  // namespace heddle::compiler

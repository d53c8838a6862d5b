#include "compiler/emit/widen_masks.hpp"

#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

bool is_mask(const Value* value) { return value->getType()->isVectorTy() && value->getType()->isIntOrIntVectorTy(1); }

/// LLVM merges the tests for all lanes and for none into a switch, which would need the mask packed into bits.
void split_switch_on_mask(SwitchInst* choice) {
  const auto* bits = dyn_cast<BitCastInst>(choice->getCondition());
  if (!bits || !is_mask(bits->getOperand(0))) return;
  while (choice->getNumCases() > 0) {
    BasicBlock *test = choice->getParent(), *target = choice->case_begin()->getCaseSuccessor();
    Value* matches = Builder(choice).CreateICmpEQ(choice->getCondition(), choice->case_begin()->getCaseValue());
    BasicBlock* rest = test->splitBasicBlock(choice);
    for (PHINode& phi : target->phis()) phi.setIncomingBlock(phi.getBasicBlockIndex(rest), test);
    ReplaceInstWithInst(test->getTerminator(), BranchInst::Create(target, rest, matches));
    choice->removeCase(choice->case_begin());
  }
  ReplaceInstWithInst(choice, BranchInst::Create(choice->getDefaultDest()));
}

/// LLVM packs 32 lanes into bits with a few instructions, but 64 one at a time.
void pack_by_halves(BitCastInst* packing) {
  constexpr unsigned kHalf = 32;
  Value* words = nullptr;
  if (!match(packing->getOperand(0), m_SpecificICmp(ICmpInst::ICMP_SLT, m_Value(words), m_Zero())) ||
      !is_mask(packing->getOperand(0)) || cast<FixedVectorType>(words->getType())->getNumElements() != 2 * kHalf) {
    return;
  }
  Builder builder(packing);
  const auto half = [&](unsigned first) {
    Value* bits = builder.CreateBitCast(builder.CreateIsNeg(slice(builder, words, first, kHalf)), builder.getInt32Ty());
    return builder.CreateShl(builder.CreateZExt(bits, builder.getInt64Ty()), first);
  };
  replace(packing, builder.CreateBitCast(builder.CreateOr(half(0), half(kHalf)), packing->getType()));
}

class MaskWidener {
 public:
  MaskWidener(Function& function, unsigned vector_bytes)
      : builder_(function.getContext()), register_lanes_(vector_bytes / 4) {}

  void run(Function& function) {
    SmallVector<Instruction*> original;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function))
      append_range(original, make_pointer_range(*block));
    for (Instruction* instruction : original) {
      builder_.SetInsertPoint(instruction);
      if (Value* words = is_mask(instruction) ? combine_words(*instruction) : nullptr) {
        words_[instruction] = words;
      } else if (!rewrite_test(*instruction)) {
        for (Use& operand : instruction->operands()) {
          if (words_.contains(operand)) operand = builder_.CreateIsNeg(words_[operand]);
        }
        if (!is_mask(instruction)) continue;
        builder_.SetInsertPoint(instruction->getNextNode());
        words_[instruction] = builder_.CreateSExt(instruction, word_type(instruction));
      }
    }
    for (Instruction* instruction : original) {
      auto* phi = dyn_cast<PHINode>(instruction);
      if (!phi || !is_mask(phi)) continue;
      for (const auto& [value, block] : zip(phi->incoming_values(), phi->blocks()))
        cast<PHINode>(words_[phi])->addIncoming(words_of(value), block);
    }
  }

 private:
  static Type* word_type(const Value* mask) { return mask->getType()->getWithNewBitWidth(32); }

  Value* words_of(Value* mask) {
    return isa<Constant>(mask) ? builder_.CreateSExt(mask, word_type(mask)) : words_.lookup(mask);
  }

  /// The words of a mask that is made from other masks, or null.
  Value* combine_words(Instruction& mask) {
    Value *a = nullptr, *b = nullptr, *condition = nullptr;
    if (isa<PHINode>(mask)) return builder_.CreatePHI(word_type(&mask), mask.getNumOperands());
    if (match(&mask, m_LogicalAnd(m_Value(a), m_Value(b)))) return builder_.CreateAnd(words_of(a), words_of(b));
    if (match(&mask, m_LogicalOr(m_Value(a), m_Value(b)))) return builder_.CreateOr(words_of(a), words_of(b));
    if (match(&mask, m_Xor(m_Value(a), m_Value(b)))) return builder_.CreateXor(words_of(a), words_of(b));
    if (match(&mask, m_Freeze(m_Value(a)))) return builder_.CreateFreeze(words_of(a));
    if (match(&mask, m_Select(m_Value(condition), m_Value(a), m_Value(b)))) {
      return builder_.CreateSelect(is_mask(condition) ? builder_.CreateIsNeg(words_of(condition)) : condition,
                                   words_of(a), words_of(b));
    }
    if (match(&mask, m_BitCast(m_Value(a))) && a->getType()->isIntegerTy()) return spread_bits(a);
    if (auto* shuffle = dyn_cast<ShuffleVectorInst>(&mask)) {
      return builder_.CreateShuffleVector(words_of(shuffle->getOperand(0)), words_of(shuffle->getOperand(1)),
                                          shuffle->getShuffleMask());
    }
    return nullptr;
  }

  Value* spread_bits(Value* bits) {
    const unsigned lanes = bits->getType()->getIntegerBitWidth(), count = std::min(lanes, 32U);
    Constant* own = ConstantVector::get(
        map_to_vector(seq(count), [&](unsigned lane) -> Constant* { return builder_.getInt32(1U << lane); }));
    SmallVector<Value*> parts;
    for (unsigned first = 0; first < lanes; first += count) {
      Value* word = builder_.CreateZExtOrTrunc(builder_.CreateLShr(bits, first), builder_.getInt32Ty());
      Value* is_on = builder_.CreateICmpEQ(builder_.CreateAnd(builder_.CreateVectorSplat(count, word), own), own);
      parts.push_back(builder_.CreateSExt(is_on, own->getType()));
    }
    return concatenate(builder_, parts);
  }

  /// A test for any or all lanes folds the registers into one before it leaves the vector unit.
  bool rewrite_test(Instruction& test) {
    CmpPredicate predicate;
    Value* mask = nullptr;
    const APInt* expected = nullptr;
    if (!match(&test, m_ICmp(predicate, m_BitCast(m_Value(mask)), m_APInt(expected))) ||
        !ICmpInst::isEquality(predicate) || !(expected->isZero() || expected->isAllOnes()) ||
        test.getType()->isVectorTy()) {
      return false;
    }
    // The cast's operand has already been rewritten.
    Value* words = nullptr;
    if (!match(mask, m_SpecificICmp(ICmpInst::ICMP_SLT, m_Value(words), m_Zero())) || !words->getType()->isVectorTy())
      return false;
    unsigned lanes = expected->getBitWidth();
    for (; lanes > register_lanes_ && lanes % 2 == 0; lanes /= 2) {
      words = builder_.CreateBinOp(expected->isZero() ? Instruction::Or : Instruction::And,
                                   slice(builder_, words, 0, lanes / 2), slice(builder_, words, lanes / 2, lanes / 2));
    }
    test.setOperand(0, builder_.CreateBitCast(builder_.CreateIsNeg(words), builder_.getIntNTy(lanes)));
    test.setOperand(1, builder_.getInt(expected->trunc(lanes)));
    return true;
  }

  Builder builder_;
  unsigned register_lanes_;
  DenseMap<Value*, Value*> words_;
};

}  // namespace

void widen_masks(Function& function, unsigned vector_bytes) {
  if (function.isDeclaration()) return;
  removeUnreachableBlocks(function);
  for_each(collect<SwitchInst>(function), split_switch_on_mask);
  // Without mask registers, only signed comparisons have an instruction.
  for (ICmpInst* comparison : collect<ICmpInst>(function)) {
    if (is_mask(comparison) && comparison->hasSameSign()) comparison->setPredicate(comparison->getSignedPredicate());
  }
  MaskWidener(function, vector_bytes).run(function);
  for_each(collect<BitCastInst>(function), pack_by_halves);
}

void shuffle_long_masks_as_bytes(Function& function) {
  const auto fits = [](const Value* mask) {
    const unsigned lanes = cast<FixedVectorType>(mask->getType())->getNumElements();
    return lanes <= 64 && isPowerOf2_32(lanes);
  };
  for (ShuffleVectorInst* shuffle : collect<ShuffleVectorInst>(function)) {
    if (!is_mask(shuffle) || (fits(shuffle) && fits(shuffle->getOperand(0)))) continue;
    Builder builder(shuffle);
    Type* bytes = shuffle->getOperand(0)->getType()->getWithNewBitWidth(8);
    Value* first = builder.CreateSExt(shuffle->getOperand(0), bytes);
    Value* second = builder.CreateSExt(shuffle->getOperand(1), bytes);
    replace(shuffle, builder.CreateIsNeg(builder.CreateShuffleVector(first, second, shuffle->getShuffleMask())));
  }
}

}  // namespace heddle::compiler

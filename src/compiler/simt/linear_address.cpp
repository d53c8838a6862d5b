#include "compiler/simt/linear_address.hpp"

#include <llvm/IR/GetElementPtrTypeIterator.h>

namespace heddle::compiler {

using namespace llvm;

LinearAddress::LinearAddress(const Value* address, const DataLayout& layout) : base_(address) {
  while (const auto* gep = dyn_cast<GEPOperator>(base_)) {
    for (auto step = gep_type_begin(gep); step != gep_type_end(gep); ++step) {
      const Value* index = step.getOperand();
      if (StructType* record = step.getStructTypeOrNull()) {
        offset += static_cast<int64_t>(
            layout.getStructLayout(record)->getElementOffset(cast<ConstantInt>(index)->getZExtValue()));
      } else {
        add(index, index->getType()->isIntegerTy(64) ? Extension::None : Extension::Signed,
            step.getSequentialElementStride(layout), 0);
      }
    }
    base_ = gep->getPointerOperand();
  }
}

void LinearAddress::add(const Value* index, Extension extension, uint64_t scale, unsigned depth) {
  constexpr unsigned kDeepest = 8;
  const auto extended = [&](const ConstantInt& constant) {
    return extension == Extension::Unsigned ? constant.getZExtValue() : static_cast<uint64_t>(constant.getSExtValue());
  };
  const auto* operation = dyn_cast<Instruction>(index);
  if (index->getType()->getIntegerBitWidth() > 64) operation = nullptr;
  if (const auto* constant = dyn_cast<ConstantInt>(index); constant && constant->getBitWidth() <= 64) {
    offset = static_cast<int64_t>(offset + extended(*constant) * scale);
    return;
  }
  if (operation && depth < kDeepest) {
    const auto operand = [&](unsigned which, uint64_t factor) {
      add(operation->getOperand(which), extension, scale * factor, depth + 1);
    };
    const auto* arithmetic = dyn_cast<OverflowingBinaryOperator>(operation);
    const bool is_exact =
        arithmetic &&
        (extension == Extension::None ||
         (extension == Extension::Signed ? arithmetic->hasNoSignedWrap() : arithmetic->hasNoUnsignedWrap()));
    const auto* constant = isa<BinaryOperator>(operation) ? dyn_cast<ConstantInt>(operation->getOperand(1)) : nullptr;
    const auto* bitwise = dyn_cast<PossiblyDisjointInst>(operation);
    const unsigned opcode = operation->getOpcode();
    if ((bitwise && bitwise->isDisjoint()) ||
        (is_exact && (opcode == Instruction::Add || opcode == Instruction::Sub))) {
      operand(0, 1);
      return operand(1, opcode == Instruction::Sub ? -1 : 1);
    }
    if (is_exact && constant && opcode == Instruction::Mul) return operand(0, extended(*constant));
    if (is_exact && constant && opcode == Instruction::Shl && constant->getValue().ult(constant->getBitWidth() - 1))
      return operand(0, uint64_t{1} << constant->getZExtValue());
    if (extension == Extension::None && isa<SExtInst, ZExtInst>(operation)) {
      const bool is_signed = isa<SExtInst>(operation) || operation->hasNonNeg();
      return add(operation->getOperand(0), is_signed ? Extension::Signed : Extension::Unsigned, scale, depth + 1);
    }
  }
  terms_[{index, extension}] += scale;
}

}  // namespace heddle::compiler

#include "compiler/simt/loop_step.hpp"

#include <llvm/IR/GetElementPtrTypeIterator.h>

#include <cmath>

#include "compiler/ir/primitive.hpp"

namespace heddle::compiler {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

/// Stands for a step that is only known at run time, such as the grid's size or a matrix's width.
constexpr double kUnknownFactor = 4096;
constexpr double kTypicalBlock = 256;

double magnitude(const Value* invariant) {
  if (const auto* cast = dyn_cast<CastInst>(invariant)) return magnitude(cast->getOperand(0));
  if (primitive_of(invariant) == Primitive::BlockDimX) return kTypicalBlock;
  const auto* constant = dyn_cast<ConstantInt>(invariant);
  return constant ? std::abs(constant->getValue().signedRoundToDouble()) : kUnknownFactor;
}

}  // namespace

double step_of(const Value* value, const Loop& loop, unsigned depth) {
  if (loop.isLoopInvariant(value) || depth > 12) return 0;
  const auto* instruction = cast<Instruction>(value);
  const auto step = [&](unsigned index) { return step_of(instruction->getOperand(index), loop, depth + 1); };
  const auto scaled_indices = [](const GetElementPtrInst& gep, function_ref<double(const Value*)> measure) {
    double sum = 0;
    for (auto index = gep_type_begin(gep); index != gep_type_end(gep); ++index) {
      if (index.isSequential())
        sum += measure(index.getOperand()) * static_cast<double>(index.getSequentialElementStride(gep.getDataLayout()));
    }
    return sum;
  };
  if (const auto* phi = dyn_cast<PHINode>(instruction)) {
    if (phi->getParent() != loop.getHeader()) return 0;
    Value *next = phi->getIncomingValueForBlock(loop.getLoopLatch()), *increment = nullptr;
    if (match(next, m_c_Add(m_Specific(phi), m_Value(increment)))) return magnitude(increment);
    const auto* gep = dyn_cast<GetElementPtrInst>(next);
    return gep && gep->getPointerOperand() == phi ? scaled_indices(*gep, magnitude) : 0;
  }
  if (const auto* gep = dyn_cast<GetElementPtrInst>(instruction)) {
    return step(0) + scaled_indices(*gep, [&](const Value* index) { return step_of(index, loop, depth + 1); });
  }
  switch (instruction->getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Or:
      return step(0) + step(1);
    case Instruction::Mul:
      return step(0) * magnitude(instruction->getOperand(1)) + step(1) * magnitude(instruction->getOperand(0));
    case Instruction::Shl:
      return step(0) * std::exp2(std::min(magnitude(instruction->getOperand(1)), 16.0));
    default:
      return isa<CastInst>(instruction) ? step(0) : 0;
  }
}

}  // namespace heddle::compiler

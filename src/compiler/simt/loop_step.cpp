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

/// What is assumed of those, and which were met.
struct Unknowns {
  double factor = kUnknownFactor;
  SmallSetVector<const Value*, 2> met = {};

  double magnitude(const Value* invariant) {
    if (const auto* cast = dyn_cast<CastInst>(invariant)) return magnitude(cast->getOperand(0));
    if (primitive_of(invariant) == Primitive::BlockDimX) return kTypicalBlock;
    if (const auto* constant = dyn_cast<ConstantInt>(invariant))
      return std::abs(constant->getValue().signedRoundToDouble());
    met.insert(invariant);
    return factor;
  }
};

/// Along the turns of `loop`, or without one from block to block.
double step_along(const Value* value, const Loop* loop, Unknowns& unknowns, unsigned depth) {
  const auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || (loop && !loop->contains(instruction)) || depth > 16) return 0;
  if (!loop && primitive_of(value) == Primitive::BlockX) return 1;
  const auto step = [&](unsigned index) {
    return step_along(instruction->getOperand(index), loop, unknowns, depth + 1);
  };
  const auto magnitude = [&](const Value* invariant) { return unknowns.magnitude(invariant); };
  const auto scaled = [&](unsigned index) {
    const double own = step(index);
    return own == 0 ? 0 : own * magnitude(instruction->getOperand(1 - index));
  };
  const auto scaled_indices = [](const GetElementPtrInst& gep, function_ref<double(const Value*)> measure) {
    double sum = 0;
    for (auto index = gep_type_begin(gep); index != gep_type_end(gep); ++index) {
      if (index.isSequential())
        sum += measure(index.getOperand()) * static_cast<double>(index.getSequentialElementStride(gep.getDataLayout()));
    }
    return sum;
  };
  if (const auto* phi = dyn_cast<PHINode>(instruction)) {
    const auto is_start = [&](const Value* incoming) {
      return !isa<User>(incoming) || !is_contained(cast<User>(incoming)->operands(), phi);
    };
    if (const auto* start = find_if(phi->incoming_values(), is_start); !loop && start != phi->op_end())
      return step(start->getOperandNo());
    if (!loop) return 0;
    if (phi->getParent() != loop->getHeader()) return 0;
    Value *next = phi->getIncomingValueForBlock(loop->getLoopLatch()), *increment = nullptr;
    if (match(next, m_c_Add(m_Specific(phi), m_Value(increment)))) return magnitude(increment);
    const auto* gep = dyn_cast<GetElementPtrInst>(next);
    return gep && gep->getPointerOperand() == phi ? scaled_indices(*gep, magnitude) : 0;
  }
  if (const auto* gep = dyn_cast<GetElementPtrInst>(instruction)) {
    return step(0) +
           scaled_indices(*gep, [&](const Value* index) { return step_along(index, loop, unknowns, depth + 1); });
  }
  switch (instruction->getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Or:
      return step(0) + step(1);
    case Instruction::Mul:
      return scaled(0) + scaled(1);
    case Instruction::Shl:
      return step(0) * std::exp2(std::min(magnitude(instruction->getOperand(1)), 16.0));
    default:
      return isa<CastInst, MinMaxIntrinsic>(instruction) ? step(0) : 0;
  }
}

}  // namespace

double step_of(const Value* value, const Loop& loop) {
  Unknowns unknowns;
  return step_along(value, &loop, unknowns, 0);
}

std::optional<StepFactor> find_step_factor(const Value* value, const Loop& loop) {
  Unknowns one{1}, two{2};
  const double step = step_along(value, &loop, one, 0), growth = step_along(value, &loop, two, 0) - step;
  if (one.met.size() != 1 || growth <= 0 || !loop.isLoopInvariant(one.met.front())) return std::nullopt;
  return StepFactor{const_cast<Value*>(one.met.front()), growth};
}

double step_between_blocks(const Value* value) {
  Unknowns unknowns;
  return step_along(value, nullptr, unknowns, 0);
}

}  // namespace heddle::compiler

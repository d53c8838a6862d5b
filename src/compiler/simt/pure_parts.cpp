#include "compiler/simt/pure_parts.hpp"

#include "compiler/ir/primitive.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

constexpr size_t kMostParts = 64;

/// Division counts, since expand_arithmetic() gives it a result for any divisor.
bool is_pure(const Instruction& instruction) {
  if (isa<LoadInst>(instruction)) return argument_offset(&instruction).has_value();
  return isa<BinaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst, MinMaxIntrinsic>(instruction) ||
         is_register(primitive_of(&instruction));
}

}  // namespace

bool collect_pure_parts(Value* value, function_ref<bool(Instruction*)> is_given, Instructions& parts) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || is_given(instruction) || parts.contains(instruction)) return true;
  const auto collect_operand = [&](Value* operand) { return collect_pure_parts(operand, is_given, parts); };
  if (!is_pure(*instruction) || parts.size() > kMostParts || !all_of(instruction->operands(), collect_operand))
    return false;
  parts.insert(instruction);
  return true;
}

}  // namespace heddle::compiler

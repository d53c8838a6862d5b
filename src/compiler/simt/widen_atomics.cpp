#include "compiler/simt/widen_atomics.hpp"

#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/lane_loop.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Does `atomic` once, on the given operands.
Value* perform(GangValues& values, Instruction& atomic, function_ref<Value*(Value*)> operand) {
  if (!points_into(atomic.getOperand(0), Primitive::Shared)) return values.apply(atomic, operand);
  Builder& builder = values.builder;
  const auto operands = map_to_vector(atomic.operand_values(), operand);
  Value* old = builder.CreateLoad(operands[1]->getType(), operands[0]);
  if (auto* update = dyn_cast<AtomicRMWInst>(&atomic)) {
    builder.CreateStore(buildAtomicRMWValue(update->getOperation(), builder, old, operands[1]), operands[0]);
    return old;
  }
  Value* matches = builder.CreateICmpEQ(old, operands[1]);
  builder.CreateStore(builder.CreateSelect(matches, operands[2], old), operands[0]);
  return assemble(builder, atomic.getType(), [&](MemberPath path) { return path.front() == 0 ? old : matches; });
}

/// The operand that changes nothing, if operands can be combined in any order.
Constant* identity_of(const AtomicRMWInst& update) {
  Type* type = update.getType();
  const unsigned bits = type->getScalarSizeInBits();
  switch (update.getOperation()) {
    case AtomicRMWInst::Add:
    case AtomicRMWInst::Sub:
    case AtomicRMWInst::Or:
    case AtomicRMWInst::Xor:
    case AtomicRMWInst::UMax:
      return Constant::getNullValue(type);
    case AtomicRMWInst::And:
    case AtomicRMWInst::UMin:
      return Constant::getAllOnesValue(type);
    case AtomicRMWInst::Max:
      return ConstantInt::get(type, APInt::getSignedMinValue(bits));
    case AtomicRMWInst::Min:
      return ConstantInt::get(type, APInt::getSignedMaxValue(bits));
    case AtomicRMWInst::FAdd:
      // A caller who looks at the old values may count on their being exactly the successive sums.
      return update.use_empty() && bits >= 32 ? ConstantFP::getNegativeZero(type) : nullptr;
    default:
      return nullptr;
  }
}

void combine_lanes(GangValues& values, AtomicRMWInst& update, Constant* identity, Mask mask) {
  Builder& builder = values.builder;
  const unsigned lanes = mask.size();
  const AtomicRMWInst::BinOp operation = update.getOperation();
  const auto combine = [&](Value* a, Value* b) {
    return buildAtomicRMWValue(operation == AtomicRMWInst::Sub ? AtomicRMWInst::Add : operation, builder, a, b);
  };
  Value* neutral = builder.CreateVectorSplat(lanes, identity);
  const auto shifted_up = [&](Value* vector, unsigned by) {
    return permute(builder, concatenate(builder, {neutral, vector}), lanes,
                   [&](unsigned lane) { return lanes + lane - by; });
  };

  Value* running = mask.blend(builder, values.vector(update.getValOperand()), neutral);
  Value* total = running;
  for (unsigned half = lanes / 2; half > 0; half /= 2) {
    total = combine(slice(builder, total, 0, half), slice(builder, total, half, half));
  }
  total = builder.CreateExtractElement(total, uint64_t{0});
  Value* old = perform(values, update, [&](Value* operand) {
    return operand == update.getPointerOperand() ? values.scalar(operand) : total;
  });
  if (update.use_empty()) return;
  for (unsigned by = 1; by < lanes; by *= 2) running = combine(running, shifted_up(running, by));
  values.set_vector(
      &update, buildAtomicRMWValue(operation, builder, builder.CreateVectorSplat(lanes, old), shifted_up(running, 1)));
}

}  // namespace

void widen_atomic(GangValues& values, Instruction& atomic, Mask mask) {
  auto* update = dyn_cast<AtomicRMWInst>(&atomic);
  Constant* identity =
      update && values.divergence[update->getPointerOperand()].is_uniform() ? identity_of(*update) : nullptr;
  if (identity) return combine_lanes(values, *update, identity, mask);
  Builder& builder = values.builder;
  Value* address = atomic.getOperand(0);
  // A locked instruction waits for its cache line, and the next cannot start meanwhile.
  if (!points_into(address, Primitive::Shared) && !values.divergence[address].has_bases()) {
    const auto prefetch = [&](Lane& lane) { return emit_prefetch(builder, lane(address), /*to_write=*/true); };
    Lane::for_each(values, mask, builder.getVoidTy(), prefetch, Lane::Size::Small);
  }
  Type* result = atomic.use_empty() ? builder.getVoidTy() : atomic.getType();
  const auto perform_lane = [&](Lane& lane) { return perform(values, atomic, lane); };
  values.set_vector(&atomic, Lane::for_each(values, mask, result, perform_lane, Lane::Size::Small));
}

}  // namespace heddle::compiler

#include "compiler/simt/widen_atomics.hpp"

#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/lane_loop.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Does `atomic` once, on the given operands.
Value* perform(GangValues& values, Instruction& atomic, const TallyTable* table, function_ref<Value*(Value*)> operand) {
  if (table) {
    Value* address = operand(atomic.getOperand(0));
    table->add(address, operand(atomic.getOperand(1)));
    return nullptr;
  }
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

Value* shifted_up(Builder& builder, Value* vector, unsigned by, Constant* identity) {
  const unsigned lanes = cast<FixedVectorType>(vector->getType())->getNumElements();
  return permute(builder, concatenate(builder, {builder.CreateVectorSplat(lanes, identity), vector}), lanes,
                 [&](unsigned lane) { return lanes + lane - by; });
}

Value* sum_up_to_each_lane(Builder& builder, Value* vector, AtomicRMWInst::BinOp operation, Constant* identity) {
  for (unsigned by = 1; by < cast<FixedVectorType>(vector->getType())->getNumElements(); by *= 2)
    vector = buildAtomicRMWValue(operation, builder, vector, shifted_up(builder, vector, by, identity));
  return vector;
}

void combine_lanes(GangValues& values, AtomicRMWInst& update, Constant* identity, Mask mask, const TallyTable* table) {
  Builder& builder = values.builder;
  const unsigned lanes = mask.size();
  const AtomicRMWInst::BinOp operation = update.getOperation();
  const AtomicRMWInst::BinOp combination = operation == AtomicRMWInst::Sub ? AtomicRMWInst::Add : operation;
  Value* operands =
      mask.blend(builder, values.vector(update.getValOperand()), builder.CreateVectorSplat(lanes, identity));
  Value* total = operands;
  for (unsigned half = lanes / 2; half > 0; half /= 2)
    total =
        buildAtomicRMWValue(combination, builder, slice(builder, total, 0, half), slice(builder, total, half, half));
  total = builder.CreateExtractElement(total, uint64_t{0});
  Value* old = perform(values, update, table, [&](Value* operand) {
    return operand == update.getPointerOperand() ? values.scalar(operand) : total;
  });
  if (table) table->grow(builder.getInt64(1));
  if (update.use_empty()) return;
  Value* before = shifted_up(builder, sum_up_to_each_lane(builder, operands, combination, identity), 1, identity);
  values.set_vector(&update, buildAtomicRMWValue(operation, builder, builder.CreateVectorSplat(lanes, old), before));
}

void update_each_lane(GangValues& values, Instruction& atomic, Mask mask, const TallyTable* table) {
  Builder& builder = values.builder;
  Value* address = atomic.getOperand(0);
  // A locked instruction waits for its cache line, and the next cannot start meanwhile.
  if (!points_into(address, Primitive::Shared) && !values.divergence[address].has_bases()) {
    const auto prefetch = [&](Lane& lane) { return emit_prefetch(builder, lane(address), /*to_write=*/true); };
    const uint64_t bytes = atomic.getOperand(1)->getType()->getScalarSizeInBits() / 8;
    Value* will_lock =
        table ? builder.CreateNot(table->covers(Lane::first(values, mask, address), bytes)) : builder.getTrue();
    emit_if(builder, will_lock,
            [&] { Lane::for_each(values, mask, builder.getVoidTy(), prefetch, Lane::Size::Small); });
  }
  Type* result = atomic.use_empty() ? builder.getVoidTy() : atomic.getType();
  const auto perform_lane = [&](Lane& lane) { return perform(values, atomic, table, lane); };
  values.set_vector(&atomic, Lane::for_each(values, mask, result, perform_lane, Lane::Size::Small));
  if (table) table->grow(builder.CreateUnaryIntrinsic(Intrinsic::ctpop, mask.bits(builder)));
}

/// For `atomicInc` on one counter. Unless that is about to wrap, it is one addition.
void count_lanes(GangValues& values, AtomicRMWInst& update, Mask mask) {
  Builder& builder = values.builder;
  Value *address = values.scalar(update.getPointerOperand()), *limit = values.scalar(update.getValOperand());
  Type *type = update.getType(), *wide = widen(type, mask.size());
  Value* ones = builder.CreateZExt(mask.lanes(), wide);
  Value* count = builder.CreateAddReduce(ones);
  Value* ranks =
      builder.CreateSub(sum_up_to_each_lane(builder, ones, AtomicRMWInst::Add, ConstantInt::get(type, 0)), ones);
  AllocaInst* result = new_variable(builder, wide);
  emit_do_while(builder, [&] {
    LoadInst* seen = builder.CreateAlignedLoad(type, address, update.getAlign());
    seen->setAtomic(AtomicOrdering::Monotonic);
    AllocaInst* is_done = new_variable(builder, builder.getTrue());
    const auto add = [&] {
      Value* swap = builder.CreateAtomicCmpXchg(address, seen, builder.CreateAdd(seen, count), update.getAlign(),
                                                update.getOrdering(), AtomicOrdering::Monotonic);
      builder.CreateStore(builder.CreateExtractValue(swap, 1), is_done);
      builder.CreateStore(builder.CreateAdd(builder.CreateVectorSplat(mask.size(), seen), ranks), result);
    };
    emit_if(
        builder, builder.CreateICmpULE(count, builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, limit, seen)), add,
        [&] { builder.CreateStore(Lane::repeat(values, mask, update), result); }, Odds::Likely);
    return builder.CreateNot(load_variable(builder, is_done));
  });
  values.set_vector(&update, load_variable(builder, result));
}

/// For lanes that add to neighbouring elements.
void add_by_rows(GangValues& values, AtomicRMWInst& update, Constant* identity, Mask mask, const TallyTable& table) {
  Builder& builder = values.builder;
  Value *address = update.getPointerOperand(), *all_covered = values.holds(address);
  const unsigned row_lanes = values.gang.row_lanes;
  for (unsigned row = 0; row < values.gang.rows(); ++row)
    all_covered = builder.CreateAnd(
        table.covers(values.base(address, row), row_lanes * values.divergence[address].stride), all_covered);
  const auto by_rows = [&] {
    Value* amounts =
        mask.blend(builder, values.vector(update.getValOperand()), builder.CreateVectorSplat(mask.size(), identity));
    for (unsigned row = 0; row < values.gang.rows(); ++row)
      table.add_covered(values.base(address, row), slice(builder, amounts, row * row_lanes, row_lanes));
  };
  emit_if(builder, all_covered, by_rows, [&] { update_each_lane(values, update, mask, &table); });
}

}  // namespace

void widen_atomic(GangValues& values, Instruction& atomic, Mask mask, const TallyTable* table) {
  auto* update = dyn_cast<AtomicRMWInst>(&atomic);
  Constant* identity = update ? identity_of(*update) : nullptr;
  Value* address = atomic.getOperand(0);
  const Shape shape = values.divergence[address];
  const auto each_lane = [&] { update_each_lane(values, atomic, mask, table); };
  if (update && update->getOperation() == AtomicRMWInst::UIncWrap && shape.is_uniform() &&
      values.divergence[update->getValOperand()].is_uniform() && !points_into(address, Primitive::Shared)) {
    return count_lanes(values, *update, mask);
  }
  if (!identity || !shape.has_bases()) return each_lane();
  if (shape.stride == 0 && !shape.per_row && (shape.is_affine() || atomic.use_empty())) {
    return emit_if(
        values.builder, values.holds(address), [&] { combine_lanes(values, *update, identity, mask, table); },
        each_lane);
  }
  if (table && 8 * shape.stride == atomic.getType()->getScalarSizeInBits())
    return add_by_rows(values, *update, identity, mask, *table);
  each_lane();
}

}  // namespace heddle::compiler

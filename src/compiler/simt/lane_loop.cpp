#include "compiler/simt/lane_loop.hpp"

#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Enough to make the loop's own cost small beside one access to memory.
constexpr unsigned kSmallBodiesPerTurn = 8;

/// Elements of a vector in memory can only be addressed if each is a power of two bytes.
Type* addressable(Type* type) {
  if (!type->isIntOrIntVectorTy()) return type;
  return type->getWithNewBitWidth(std::max<unsigned>(8, PowerOf2Ceil(type->getScalarSizeInBits())));
}

/// Ends the current block, and returns the place at its end.
Instruction* start_lanes(Builder& builder) {
  BasicBlock* next = new_block(builder, "lanes");
  Instruction* end = builder.CreateBr(next);
  builder.SetInsertPoint(next);
  return end;
}

}  // namespace

Value* Lane::for_each(GangValues& values, Mask mask, Type* result, Body body, Size size) {
  Builder& builder = values.builder;
  const unsigned lanes = mask.size(), copies = mask.is_full() && size == Size::Small ? kSmallBodiesPerTurn : 1;
  Value* bits = builder.CreateZExt(mask.bits(builder), builder.getInt64Ty());
  // A counter if every lane runs, and otherwise the lanes still to do.
  AllocaInst* progress = new_variable(builder, mask.is_full() ? builder.getInt64(0) : bits);
  Common common{values, start_lanes(builder), Mask::full(builder, lanes)};
  SmallVector<AllocaInst*> outputs;
  const auto run_lane = [&](Value* index) {
    Lane lane(common, index);
    Value* returned = body(lane);
    if (result->isVoidTy()) return;
    outputs.clear();
    assemble(builder, result, [&](MemberPath path) {
      Value* member = member_of(builder, returned, path);
      Type* element = addressable(member->getType());
      outputs.push_back(values.temporary(FixedVectorType::get(element, lanes), common.spills.size() + outputs.size()));
      builder.CreateStore(builder.CreateZExt(member, element),
                          builder.CreateInBoundsGEP(element, outputs.back(), index));
      return member;
    });
  };
  emit_do_while(builder, [&] {
    Value* state = load_variable(builder, progress);
    Value* next = nullptr;
    if (mask.is_full()) {
      for (unsigned copy = 0; copy < copies; ++copy) run_lane(values.advance(state, int64_t{copy}));
      next = builder.CreateNUWAdd(state, builder.getInt64(copies));
    } else {
      run_lane(builder.CreateBinaryIntrinsic(Intrinsic::cttz, state, builder.getTrue()));
      next = builder.CreateAnd(state, builder.CreateSub(state, builder.getInt64(1)));
    }
    builder.CreateStore(next, progress);
    return builder.CreateICmpNE(next, builder.getInt64(mask.is_full() ? lanes : 0));
  });
  if (result->isVoidTy()) return nullptr;
  Type* wide = widen(result, lanes);
  const auto* output = outputs.begin();
  return assemble(builder, wide, [&](MemberPath path) {
    return builder.CreateTrunc(load_variable(builder, *output++), ExtractValueInst::getIndexedType(wide, path));
  });
}

Value* Lane::repeat(GangValues& values, Mask mask, Instruction& instruction) {
  return for_each(
      values, mask, instruction.getType(), [&](Lane& lane) { return values.apply(instruction, lane); }, Size::Small);
}

SmallVector<Value*> Lane::map_all(GangValues& values, Mask mask, Body body) {
  Common common{values, start_lanes(values.builder), mask};
  return map_to_vector(seq(mask.size()), [&](unsigned index) {
    Lane lane(common, values.builder.getInt64(index));
    return body(lane);
  });
}

Value* Lane::first(GangValues& values, Mask mask, Value* value) {
  Builder& builder = values.builder;
  Value* index = builder.CreateZExt(mask.first(builder), builder.getInt64Ty());
  Common common{values, start_lanes(builder), Mask::full(builder, mask.size())};
  return Lane(common, index)(value);
}

Value* Lane::operator()(Value* value) {
  GangValues& values = common_.values;
  const Shape shape = values.divergence[value];
  if (shape.is_uniform()) return values.scalar(value);
  if (Value* known = known_.lookup(value)) return known;
  Value* own = nullptr;
  if (shape.is_affine() && common_.own.is_full()) {
    own = affine_value(value);
  } else if (Instruction* instruction = values.deferred(value); instruction && !isa<BinaryOperator>(instruction)) {
    own = values.apply(*instruction, *this);
  } else {
    own = assemble(values.builder, value->getType(), [&](MemberPath path) {
      return element_of([&] { return member_of(values.builder, values.vector(value), path); });
    });
  }
  return known_[value] = own;
}

Value* Lane::affine_value(Value* value) {
  GangValues& values = common_.values;
  Builder& builder = values.builder;
  const Shape shape = values.divergence[value];
  const unsigned row_lanes = values.gang.row_lanes;
  Value* base = values.base(value, 0);
  for (unsigned row = 1; shape.per_row && row < values.gang.rows(); ++row) {
    base = builder.CreateSelect(builder.CreateICmpUGE(index_, builder.getInt64(row * row_lanes)),
                                values.base(value, row), base);
  }
  Value* column = values.gang.rows() == 1 ? index_ : builder.CreateAnd(index_, row_lanes - 1);
  return shape.stride == 0 ? base : values.advance(base, builder.CreateMul(column, builder.getInt64(shape.stride)));
}

Value* Lane::element_of(function_ref<Value*()> make) {
  Builder& builder = common_.values.builder;
  if (spills_used_ == common_.spills.size()) {
    const Builder::InsertPointGuard in_lane(builder);
    builder.SetInsertPoint(common_.before_lanes);
    Value* vector = make();
    if (!common_.own.is_full()) {
      Value* first = builder.CreateExtractElement(vector, common_.own.first(builder));
      vector = common_.own.blend(builder, vector, builder.CreateVectorSplat(common_.own.size(), first));
    }
    AllocaInst* space = common_.values.temporary(addressable(vector->getType()), spills_used_);
    // Volatile, or LLVM would take elements from the registers, which is slower than loading them.
    builder.CreateAlignedStore(builder.CreateZExt(vector, space->getAllocatedType()), space, space->getAlign(),
                               /*isVolatile=*/isa<Constant>(index_) || common_.own.size() == kSmallBodiesPerTurn);
    common_.spills.push_back({space, vector->getType()->getScalarType()});
  }
  const auto [space, type] = common_.spills[spills_used_++];
  Type* element = space->getAllocatedType()->getScalarType();
  return builder.CreateTrunc(builder.CreateLoad(element, builder.CreateInBoundsGEP(element, space, index_)), type);
}

}  // namespace heddle::compiler

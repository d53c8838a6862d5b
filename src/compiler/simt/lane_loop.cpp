#include "compiler/simt/lane_loop.hpp"

#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Elements of a vector in memory can only be addressed if each is a power of two bytes.
Type* addressable(Type* type) {
  if (!type->isIntOrIntVectorTy()) return type;
  return type->getWithNewBitWidth(std::max<unsigned>(8, PowerOf2Ceil(type->getScalarSizeInBits())));
}

}  // namespace

Value* Lane::for_each(GangValues& values, Mask mask, Type* result, function_ref<Value*(Lane&)> body) {
  Builder& builder = values.builder;
  const unsigned lanes = mask.size();
  Value* bits = builder.CreateZExt(mask.bits(builder), builder.getInt64Ty());
  // A counter if every lane runs, and otherwise the lanes still to do.
  AllocaInst* progress = new_variable(builder, mask.is_full() ? builder.getInt64(0) : bits);
  BasicBlock* before = builder.GetInsertBlock();
  SmallVector<AllocaInst*> outputs;
  emit_do_while(builder, [&] {
    Value* state = load_variable(builder, progress);
    Value* index = mask.is_full() ? state : builder.CreateBinaryIntrinsic(Intrinsic::cttz, state, builder.getTrue());
    Lane lane(values, before->getTerminator(), index);
    Value* returned = body(lane);
    if (!result->isVoidTy()) {
      assemble(builder, result, [&](MemberPath path) {
        Value* member = member_of(builder, returned, path);
        Type* element = addressable(member->getType());
        outputs.push_back(values.temporary(FixedVectorType::get(element, lanes), lane.temporaries_++));
        builder.CreateStore(builder.CreateZExt(member, element),
                            builder.CreateInBoundsGEP(element, outputs.back(), index));
        return member;
      });
    }
    Value* next = mask.is_full() ? builder.CreateNUWAdd(state, builder.getInt64(1))
                                 : builder.CreateAnd(state, builder.CreateSub(state, builder.getInt64(1)));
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
  return for_each(values, mask, instruction.getType(), [&](Lane& lane) { return values.apply(instruction, lane); });
}

Value* Lane::operator()(Value* value) {
  const Shape shape = values_.divergence[value];
  if (shape.is_uniform()) return values_.scalar(value);
  if (Value* known = known_.lookup(value)) return known;
  Builder& builder = values_.builder;
  Value* own = nullptr;
  if (shape.is_affine()) {
    const unsigned row_lanes = values_.gang.row_lanes;
    Value* base = values_.base(value, 0);
    for (unsigned row = 1; shape.per_row && row < values_.gang.rows(); ++row) {
      base = builder.CreateSelect(builder.CreateICmpUGE(index_, builder.getInt64(row * row_lanes)),
                                  values_.base(value, row), base);
    }
    Value* column = values_.gang.rows() == 1 ? index_ : builder.CreateAnd(index_, row_lanes - 1);
    own = shape.stride == 0 ? base : values_.advance(base, builder.CreateMul(column, builder.getInt64(shape.stride)));
  } else if (Instruction* instruction = values_.deferred(value)) {
    own = values_.apply(*instruction, *this);
  } else {
    own = assemble(builder, value->getType(), [&](MemberPath path) {
      return element_of([&] { return member_of(builder, values_.vector(value), path); });
    });
  }
  return known_[value] = own;
}

Value* Lane::element_of(function_ref<Value*()> make) {
  Builder& builder = values_.builder;
  const Builder::InsertPoint in_loop = builder.saveIP();
  builder.SetInsertPoint(before_loop_);
  Value* vector = make();
  AllocaInst* space = values_.temporary(addressable(vector->getType()), temporaries_++);
  builder.CreateAlignedStore(builder.CreateZExt(vector, space->getAllocatedType()), space, space->getAlign());
  builder.restoreIP(in_loop);
  Type* element = space->getAllocatedType()->getScalarType();
  Value* loaded = builder.CreateLoad(element, builder.CreateInBoundsGEP(element, space, index_));
  return builder.CreateTrunc(loaded, vector->getType()->getScalarType());
}

}  // namespace heddle::compiler

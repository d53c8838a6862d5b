#include "compiler/simt/vectors.hpp"

#include <llvm/Analysis/VectorUtils.h>

#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

using namespace llvm;

Type* widen(Type* type, unsigned lanes) {
  if (type->isArrayTy()) return ArrayType::get(widen(type->getArrayElementType(), lanes), type->getArrayNumElements());
  if (!type->isStructTy()) return FixedVectorType::get(type, lanes);
  return StructType::get(type->getContext(),
                         map_to_vector(type->subtypes(), [&](Type* member) { return widen(member, lanes); }));
}

Value* slice(Builder& builder, Value* vector, unsigned first, unsigned count) {
  if (cast<FixedVectorType>(vector->getType())->getNumElements() == count) return vector;
  return permute(builder, vector, count, [&](unsigned lane) { return first + lane; });
}

Value* concatenate(Builder& builder, ArrayRef<Value*> vectors) {
  return vectors.size() == 1 ? vectors.front() : concatenateVectors(builder, vectors);
}

Value* permute(Builder& builder, Value* vector, unsigned count, function_ref<unsigned(unsigned)> source) {
  return builder.CreateShuffleVector(
      vector, map_to_vector(seq(count), [&](unsigned lane) { return static_cast<int>(source(lane)); }));
}

Constant* steps(Type* element, unsigned count, int64_t stride) {
  return ConstantVector::get(map_to_vector(seq(count), [&](unsigned lane) -> Constant* {
    return ConstantInt::getSigned(element, lane * stride, /*ImplicitTrunc=*/true);
  }));
}

Value* Mask::blend(Builder& builder, Value* on, Value* off) const {
  if (is_full()) return on;
  return assemble(builder, on->getType(), [&](MemberPath path) {
    return builder.CreateSelect(lanes_, member_of(builder, on, path), member_of(builder, off, path));
  });
}

}  // namespace heddle::compiler

#include "compiler/ir/aggregates.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

void visit_from(Type* type, SmallVectorImpl<unsigned>& path, function_ref<void(MemberPath)> visit) {
  if (!type->isAggregateType()) return visit(path);
  const uint64_t count = type->isStructTy() ? type->getStructNumElements() : type->getArrayNumElements();
  for (unsigned index = 0; index < count; ++index) {
    path.push_back(index);
    visit_from(ExtractValueInst::getIndexedType(type, index), path, visit);
    path.pop_back();
  }
}

}  // namespace

void for_each_member(Type* type, function_ref<void(MemberPath)> visit) {
  SmallVector<unsigned> root;
  visit_from(type, root, visit);
}

Value* assemble(Builder& builder, Type* type, function_ref<Value*(MemberPath)> member) {
  Value* whole = PoisonValue::get(type);
  for_each_member(type, [&](MemberPath path) {
    whole = path.empty() ? member(path) : builder.CreateInsertValue(whole, member(path), path);
  });
  return whole;
}

Value* member_of(Builder& builder, Value* value, MemberPath path) {
  return path.empty() ? value : builder.CreateExtractValue(value, path);
}

}  // namespace heddle::compiler

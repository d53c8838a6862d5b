#include "compiler/lower/memory_operations.hpp"

#include "compiler/ir/aggregates.hpp"
#include "compiler/ir/flow.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

constexpr uint64_t kMostUnrolledElements = 32;

Value* member_address(Builder& builder, Type* type, Value* address, MemberPath path) {
  SmallVector<Value*> indices{builder.getInt32(0)};
  for (const unsigned index : path) indices.push_back(builder.getInt32(index));
  return path.empty() ? address : builder.CreateGEP(type, address, indices);
}

Value* load_members(Builder& builder, Type* type, Value* address, bool is_volatile) {
  return assemble(builder, type, [&](MemberPath path) {
    return builder.CreateAlignedLoad(ExtractValueInst::getIndexedType(type, path),
                                     member_address(builder, type, address, path), Align(1), is_volatile);
  });
}

void store_members(Builder& builder, Value* value, Value* address, bool is_volatile) {
  for_each_member(value->getType(), [&](MemberPath path) {
    Value* member = member_of(builder, value, path);
    builder.CreateAlignedStore(member, member_address(builder, value->getType(), address, path), Align(1), is_volatile);
  });
}

AllocaInst* private_array_of(MemIntrinsic& operation) {
  if (auto* array = dyn_cast<AllocaInst>(getUnderlyingObject(operation.getDest()))) return array;
  auto* copy = dyn_cast<MemTransferInst>(&operation);
  return copy ? dyn_cast<AllocaInst>(getUnderlyingObject(copy->getSource())) : nullptr;
}

/// The size that all the scalars in `type` have, or 0.
uint64_t common_bytes(Type* type, const DataLayout& layout) {
  if (!type->isAggregateType()) return layout.getTypeAllocSize(type);
  const auto sizes = map_to_vector(type->subtypes(), [&](Type* member) { return common_bytes(member, layout); });
  return !sizes.empty() && all_equal(sizes) ? sizes.front() : 0;
}

/// A private array is moved in units of its own elements, so that it can still be interleaved across lanes.
uint64_t element_bytes(AllocaInst* array, uint64_t length) {
  const uint64_t own = array ? common_bytes(array->getAllocatedType(), array->getDataLayout()) : 0;
  return std::gcd(own == 0 || own > 8 ? 4 : own, length);
}

void split(MemIntrinsic* operation, uint64_t length) {
  AllocaInst* array = private_array_of(*operation);
  const uint64_t bytes = element_bytes(array, length), count = length / bytes;
  const bool unroll = count <= kMostUnrolledElements;
  if (!unroll && (!array || isa<MemMoveInst>(operation))) return;

  Builder builder(operation);
  IntegerType* type = builder.getIntNTy(bytes * 8);
  const auto read = [&](Value* index) -> Value* {
    if (auto* copy = dyn_cast<MemTransferInst>(operation)) {
      return load_members(builder, type, builder.CreateGEP(type, copy->getRawSource(), index), copy->isVolatile());
    }
    return builder.CreateMul(builder.CreateZExt(cast<MemSetInst>(operation)->getValue(), type),
                             builder.getInt(APInt::getSplat(bytes * 8, APInt(8, 1))));
  };
  const auto write = [&](Value* index, Value* value) {
    store_members(builder, value, builder.CreateGEP(type, operation->getRawDest(), index), operation->isVolatile());
  };
  if (unroll) {
    SmallVector<Value*> values;
    for (uint64_t index = 0; index < count; ++index) values.push_back(read(builder.getInt64(index)));
    for (uint64_t index = 0; index < count; ++index) write(builder.getInt64(index), values[index]);
  } else {
    const auto [body, index] = SplitBlockAndInsertSimpleForLoop(builder.getInt64(count), operation->getIterator());
    builder.SetInsertPoint(body);
    write(index, read(index));
  }
  operation->eraseFromParent();
}

}  // namespace

void split_memory_operations(Function& function) {
  for (Instruction* instruction : collect(function)) {
    Builder builder(instruction);
    if (auto* operation = dyn_cast<MemIntrinsic>(instruction)) {
      if (auto* length = dyn_cast<ConstantInt>(operation->getLength())) split(operation, length->getZExtValue());
    } else if (auto* load = dyn_cast<LoadInst>(instruction); load && load->getType()->isAggregateType()) {
      replace(load, load_members(builder, load->getType(), load->getPointerOperand(), load->isVolatile()));
    } else if (auto* store = dyn_cast<StoreInst>(instruction); store && getLoadStoreType(store)->isAggregateType()) {
      store_members(builder, store->getValueOperand(), store->getPointerOperand(), store->isVolatile());
      store->eraseFromParent();
    }
  }
}

void relax_memory_operations(Function& function) {
  for (Instruction& instruction : instructions(function)) {
    if (instruction.isAtomic()) {
      // A block runs on one worker, so a fence within it only has to restrain the compiler.
      const std::optional<StringRef> scope =
          function.getContext().getSyncScopeName(*getAtomicSyncScopeID(&instruction));
      const bool is_local = isa<FenceInst>(instruction) && (scope == "block" || scope == "singlethread");
      setAtomicSyncScopeID(&instruction, is_local ? SyncScope::SingleThread : SyncScope::System);
    } else if (isa<LoadInst, StoreInst>(instruction)) {
      setLoadStoreAlignment(&instruction, Align(1));
    } else if (auto* operation = dyn_cast<MemIntrinsic>(&instruction)) {
      operation->setDestAlignment(Align(1));
      if (auto* copy = dyn_cast<MemTransferInst>(operation)) copy->setSourceAlignment(Align(1));
    }
  }
}

}  // namespace heddle::compiler

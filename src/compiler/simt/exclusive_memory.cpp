#include "compiler/simt/exclusive_memory.hpp"

#include "compiler/ir/primitive.hpp"

namespace heddle::compiler {

using namespace llvm;

bool is_exclusive(const Value* address) {
  return points_into(address, Primitive::Shared) || points_into(address, Primitive::GangPrivate);
}

Value* safe_address(GangValues& values, Value* address, Mask row) {
  Builder& builder = values.builder;
  if (row.is_full() || values.gang.rows() == 1) return address;
  Value* harmless = values.temporary(ArrayType::get(builder.getInt8Ty(), abi::kRegionPadding), 0);
  return builder.CreateSelect(row.any(builder), address, builder.CreateAddrSpaceCast(harmless, address->getType()));
}

void store_exclusive(Builder& builder, Value* value, Value* address, Mask mask) {
  Type* type = value->getType();
  if (!type->isVectorTy() || type->getScalarSizeInBits() % 8 != 0 || !isPowerOf2_32(type->getScalarSizeInBits())) {
    builder.CreateAlignedStore(mask.blend(builder, value, builder.CreateAlignedLoad(type, address, Align(1))), address,
                               Align(1));
    return;
  }
  builder.CreateMaskedStore(value, address, Align(1), mask.lanes())
      ->setMetadata(kExclusiveMetadata, MDNode::get(builder.getContext(), {}));
}

void store_run(GangValues& values, const StoreInst& store, Value* run, Value* address, Mask elements, Mask row) {
  Builder& builder = values.builder;
  if (elements.is_full()) {
    builder.CreateAlignedStore(run, address, Align(1), store.isVolatile());
  } else if (is_exclusive(store.getPointerOperand()) && !values.target.has_mask_registers) {
    store_exclusive(builder, run, safe_address(values, address, row), elements);
  } else {
    builder.CreateMaskedStore(run, address, Align(1), elements.lanes());
  }
}

}  // namespace heddle::compiler

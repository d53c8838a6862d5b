#include "compiler/simt/broken_rows.hpp"

#include "compiler/simt/gather_address.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

Value* access_broken_row(GangValues& values, Instruction& access, Mask mask) {
  Builder& builder = values.builder;
  Type* element = getLoadStoreType(&access);
  const auto bytes = static_cast<int64_t>(access.getDataLayout().getTypeStoreSize(element));
  const unsigned count = std::min(values.gang.row_lanes, values.target.vector_bytes / 4);
  const GatherAddress address = GatherAddress::of(values, getLoadStorePointerOperand(&access));
  const int64_t step = bytes / static_cast<int64_t>(address.unit);
  auto* store = dyn_cast<StoreInst>(&access);

  // A loop over the registers keeps this seldom-run code short.
  const auto spill = [&](Value* vector, unsigned index) {
    AllocaInst* space = values.temporary(vector->getType(), index);
    builder.CreateAlignedStore(vector, space, space->getAlign());
    return space;
  };
  AllocaInst* all_indices = spill(builder.CreateFreeze(address.indices), 0);
  AllocaInst* data =
      store ? spill(values.vector(store->getValueOperand()), 1) : values.temporary(widen(element, mask.size()), 1);
  Value* all_bits = mask.bits(builder);
  Type *index_type = address.indices->getType()->getScalarType(), *type = widen(element, count);

  emit_for(builder, builder.getInt32(mask.size()), count, [&](Value* first) {
    Value* bits = builder.CreateLShr(all_bits, builder.CreateZExtOrTrunc(first, all_bits->getType()));
    const Mask own = Mask::from_bits(builder, builder.CreateTrunc(bits, builder.getIntNTy(count)));
    Value *own_data = builder.CreateGEP(element, data, first),
          *own_indices = builder.CreateGEP(index_type, all_indices, first);
    Value* indices = builder.CreateAlignedLoad(widen(index_type, count), own_indices, Align(1));
    Value* start = builder.CreateLoad(index_type, own_indices);
    Value* in_order = builder.CreateAdd(builder.CreateVectorSplat(count, start), steps(index_type, count, step));
    Value* does_not_wrap = builder.CreateICmpSLT(start, values.advance(start, step * count));
    Value* is_run =
        builder.CreateAnd(own.where(builder, builder.CreateICmpEQ(indices, in_order)).all(builder), does_not_wrap);

    Value* stored = store ? builder.CreateAlignedLoad(type, own_data, Align(1)) : nullptr;
    const auto whole = [&] {
      Value* at = address.at(builder, start);
      builder.CreateAlignedStore(store ? stored : builder.CreateAlignedLoad(type, at, Align(1)), store ? at : own_data,
                                 Align(1));
    };
    const auto by_lanes = [&] {
      Value* pointers = address.at(builder, indices);
      if (store) {
        builder.CreateMaskedScatter(stored, pointers, Align(1), own.lanes());
      } else {
        builder.CreateAlignedStore(
            builder.CreateMaskedGather(type, pointers, Align(1), own.lanes(), Constant::getNullValue(type)), own_data,
            Align(1));
      }
    };
    emit_if(builder, is_run, whole, [&] { emit_if(builder, own.any(builder), by_lanes); });
  });
  return store ? nullptr : builder.CreateAlignedLoad(data->getAllocatedType(), data, data->getAlign());
}

}  // namespace heddle::compiler

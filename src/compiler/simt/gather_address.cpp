#include "compiler/simt/gather_address.hpp"

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// The most that the processor multiplies an index by.
constexpr uint64_t kLargestScale = 8;

}  // namespace

GatherAddress GatherAddress::of(GangValues& values, Value* address) {
  Builder& builder = values.builder;
  const auto absolute = [&] {
    return GatherAddress{
        nullptr, 1, builder.CreatePtrToInt(values.vector(address), widen(builder.getInt64Ty(), values.gang.lanes))};
  };
  if (const Shape shape = values.divergence[address]; shape.is_affine() && !shape.per_row) {
    // Strides are small enough for these not to overflow.
    Value* offsets = permute(builder, steps(builder.getInt32Ty(), values.gang.lanes, shape.stride), values.gang.lanes,
                             [&](unsigned lane) { return lane % values.gang.row_lanes; });
    return {values.base(address, 0), 1, offsets};
  }
  SmallMapVector<Value*, APInt, 4> terms;
  APInt constant(64, 0);
  Value* root = address;
  while (!values.divergence[root].is_uniform()) {
    auto* gep = dyn_cast<GetElementPtrInst>(root);
    if (!gep || !gep->collectOffset(gep->getDataLayout(), 64, terms, constant)) return absolute();
    root = gep->getPointerOperand();
  }

  Value* base = values.advance(values.scalar(root), constant.getSExtValue());
  SmallVector<std::pair<Value*, uint64_t>> indices;
  uint64_t unit = kLargestScale;
  for (const auto& [index, scale] : terms) {
    if (values.divergence[index].is_uniform()) {
      Value* wide = builder.CreateSExtOrTrunc(values.scalar(index), builder.getInt64Ty());
      base = values.advance(base, builder.CreateMul(wide, builder.getInt(scale)));
    } else {
      indices.emplace_back(index, scale.getZExtValue());
      unit = std::gcd(unit, scale.getZExtValue());
    }
  }

  Type* type = widen(builder.getInt32Ty(), values.gang.lanes);
  const auto narrow = [&](Value* index) {
    auto* extension = isa<SExtInst, ZExtInst>(index) ? cast<CastInst>(index) : nullptr;
    return builder.CreateIntCast(values.vector(extension ? extension->getOperand(0) : index), type,
                                 !isa<ZExtInst>(index));
  };
  const auto indexed = [&](Value* start, Value* vector) { return GatherAddress{start, unit, vector}; };
  // An offset within shared memory is small, however its parts overflow.
  if (points_into(root, Primitive::Shared) && (indices.size() != 1 || indices.front().second != unit)) {
    Value* start = read_register(builder, Primitive::Shared);
    unit = 1;
    Value* sum = builder.CreateVectorSplat(
        values.gang.lanes,
        builder.CreateTrunc(builder.CreatePtrDiff(builder.getInt8Ty(), base, start), builder.getInt32Ty()));
    for (const auto& [index, scale] : indices)
      sum = builder.CreateAdd(sum,
                              builder.CreateMul(narrow(index), ConstantInt::get(type, static_cast<uint32_t>(scale))));
    return indexed(start, sum);
  }
  auto* extension = indices.size() == 1 ? dyn_cast<CastInst>(indices.front().first) : nullptr;
  if (indices.size() != 1 || indices.front().second != unit) return absolute();
  if (!isa_and_nonnull<SExtInst, ZExtInst>(extension) || extension->getSrcTy()->getScalarSizeInBits() > 32)
    return indexed(base, values.vector(indices.front().first));
  if (isa<SExtInst>(extension) || extension->hasNonNeg() || !extension->getSrcTy()->isIntegerTy(32))
    return indexed(base, narrow(extension));
  // An unsigned index is a signed one from the middle of its range.
  constexpr uint32_t kMiddle = 1U << 31;
  return indexed(values.advance(base, static_cast<int64_t>(kMiddle * unit)),
                 builder.CreateXor(narrow(extension), kMiddle));
}

}  // namespace heddle::compiler

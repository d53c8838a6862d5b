#include "compiler/simt/private_arrays.hpp"

#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

struct Accesses {
  SmallVector<Use*> addresses;
  uint64_t element_bytes = 0;
};

/// Whether a step by `gep` is certain to be a whole number of elements.
bool keeps_element_boundaries(const GetElementPtrInst& gep, uint64_t element_bytes) {
  const DataLayout& layout = gep.getDataLayout();
  SmallMapVector<Value*, APInt, 4> scaled;
  APInt constant(64, 0);
  if (!gep.collectOffset(layout, 64, scaled, constant)) return false;
  const unsigned needed = Log2_64(element_bytes);
  return constant.countr_zero() >= needed && all_of(scaled, [&](const auto& term) {
           return term.second.countr_zero() + computeKnownBits(term.first, layout).countMinTrailingZeros() >= needed;
         });
}

std::optional<Accesses> find_interleavable_accesses(AllocaInst& array) {
  Accesses accesses;
  SetVector<Value*> pointers;
  pointers.insert(&array);
  for (size_t next = 0; next < pointers.size(); ++next) {
    for (Use& use : pointers[next]->uses()) {
      User* user = use.getUser();
      if (isa<GetElementPtrInst, PHINode, SelectInst>(user)) {
        pointers.insert(user);
      } else if (isa<LoadInst>(user) || (isa<StoreInst>(user) && use.getOperandNo() == 1)) {
        const uint64_t bytes = array.getDataLayout().getTypeStoreSize(getLoadStoreType(user));
        if (!isPowerOf2_64(bytes) || (accesses.element_bytes != 0 && accesses.element_bytes != bytes))
          return std::nullopt;
        accesses.element_bytes = bytes;
        accesses.addresses.push_back(&use);
      } else if (!isa<ICmpInst>(user)) {
        return std::nullopt;
      }
    }
  }
  const bool is_regular = !accesses.addresses.empty() && all_of(drop_begin(pointers), [&](Value* pointer) {
    if (auto* gep = dyn_cast<GetElementPtrInst>(pointer)) return keeps_element_boundaries(*gep, accesses.element_bytes);
    return all_of(cast<User>(pointer)->operands(),
                  [&](Value* source) { return !source->getType()->isPointerTy() || pointers.contains(source); });
  });
  return is_regular ? std::optional(std::move(accesses)) : std::nullopt;
}

/// The distance from `start` to `pointer`, from the indices themselves where possible, since they keep their shapes.
Value* distance(Builder& builder, Value* start, Value* pointer) {
  if (pointer == start) return builder.getInt64(0);
  const DataLayout& layout = builder.GetInsertBlock()->getDataLayout();
  auto* gep = dyn_cast<GetElementPtrInst>(pointer);
  SmallMapVector<Value*, APInt, 4> scaled;
  APInt constant(64, 0);
  if (!gep || !gep->collectOffset(layout, 64, scaled, constant)) {
    return builder.CreatePtrDiff(builder.getInt8Ty(), pointer, start);
  }
  Value* bytes = builder.CreateAdd(distance(builder, start, gep->getPointerOperand()), builder.getInt(constant));
  for (const auto& [index, scale] : scaled) {
    Value* term = builder.CreateMul(builder.CreateSExt(index, builder.getInt64Ty()), builder.getInt(scale));
    bytes = builder.CreateAdd(bytes, term);
  }
  return bytes;
}

}  // namespace

uint64_t place_private_arrays(Function& kernel, unsigned lanes, uint64_t size) {
  for (AllocaInst* array : collect<AllocaInst>(kernel)) {
    const uint64_t bytes =
        alignTo(array->getAllocationSize(kernel.getDataLayout())->getFixedValue(), array->getAlign());
    const uint64_t offset = alignTo(size, std::max(array->getAlign(), Align(64)));
    size = offset + bytes * lanes;

    Builder builder(array);
    Value* start = offset_by(builder, read_register(builder, Primitive::GangPrivate), static_cast<int64_t>(offset));
    Value* lane = builder.CreateZExt(read_register(builder, Primitive::GangLane), builder.getInt64Ty());
    const auto lane_start = [&](uint64_t pitch) {
      return builder.CreatePtrAdd(start, builder.CreateMul(lane, builder.getInt64(pitch)));
    };
    const std::optional<Accesses> accesses = find_interleavable_accesses(*array);
    if (!accesses) {
      replace(array, lane_start(bytes));
      continue;
    }
    // Pointers go on as if there were one array at `start`; only an access spreads them over the lanes.
    Value* first_element = lane_start(accesses->element_bytes);
    for (Use* address : accesses->addresses) {
      builder.SetInsertPoint(cast<Instruction>(address->getUser()));
      Value* spread = builder.CreateMul(distance(builder, array, address->get()), builder.getInt64(lanes));
      address->set(builder.CreatePtrAdd(first_element, spread));
    }
    replace(array, start);
  }
  return alignTo(size, 64);
}

}  // namespace heddle::compiler

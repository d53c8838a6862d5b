#include "compiler/simt/streaming_stores.hpp"

#include <map>

#include "compiler/ir/context.hpp"
#include "compiler/simt/argument_test.hpp"
#include "compiler/simt/divide_once.hpp"
#include "compiler/simt/linear_address.hpp"
#include "compiler/simt/loop_step.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Holds where the pointer to the store's array is among the packed arguments.
constexpr StringLiteral kStreams = "heddle.streams";

/// Other workers see a streamed store only after a locked instruction, which a weak fence or atomic need not be.
bool may_publish(const Instruction& instruction) {
  return isa<FenceInst>(instruction) || instruction.isVolatile() ||
         (isa<StoreInst>(instruction) && instruction.isAtomic());
}

bool fills_lines(const StoreInst& store, const Divergence& divergence) {
  const Shape shape = divergence[store.getPointerOperand()];
  const auto bytes = static_cast<int64_t>(store.getDataLayout().getTypeStoreSize(store.getValueOperand()->getType()));
  return shape.has_bases() && shape.stride == bytes && isPowerOf2_64(bytes) &&
         bytes * divergence.shapes().row_lanes() >= kCacheLineBytes;
}

bool writes_each_place_once(ArrayRef<Instruction*> accesses, const RegionTree& kernel) {
  SmallVector<LinearAddress> seen;
  return all_of(accesses, [&](Instruction* access) {
    if (!isa<StoreInst>(access)) return false;
    const Value* address = getLoadStorePointerOperand(access);
    for (const Loop* loop = kernel.loop_of(access->getParent()); loop; loop = loop->getParentLoop()) {
      if (step_of(address, *loop) == 0 && !starts_quotient_loop(*loop->getHeader())) return false;
    }
    const LinearAddress own(address, access->getDataLayout());
    const bool is_new = none_of(
        seen, [&](const LinearAddress& other) { return own.differs_by_constant(other) && own.offset == other.offset; });
    seen.push_back(own);
    return is_new;
  });
}

}  // namespace

bool mark_streaming_stores(const RegionTree& kernel, const Divergence& divergence) {
  constexpr size_t kMostAccesses = 64;
  if (any_of(instructions(kernel.function()), may_publish)) return false;
  std::map<int64_t, SmallVector<Instruction*>> arrays;
  for (Instruction& access : instructions(kernel.function())) {
    const Value* address = accessed_address(access);
    if (const std::optional<int64_t> argument = address ? pointer_argument_of(address) : std::nullopt)
      arrays[*argument].push_back(&access);
  }
  bool has_marked = false;
  for (const auto& [argument, accesses] : arrays) {
    if (accesses.size() > kMostAccesses || !writes_each_place_once(accesses, kernel)) continue;
    for (Instruction* store : accesses) {
      if (!fills_lines(*cast<StoreInst>(store), divergence)) continue;
      store->setMetadata(kStreams,
                         MDNode::get(store->getContext(), ConstantAsMetadata::get(Builder(store).getInt64(argument))));
      has_marked = true;
    }
  }
  return has_marked;
}

void write_or_stream(GangValues& values, const StoreInst& store, Emit write) {
  const MDNode* mark = store.getMetadata(kStreams);
  // The rows may have become narrower since.
  if (!mark || !fills_lines(store, values.divergence)) return write();
  Builder& builder = values.builder;
  const auto number = [&](Value* pointer) { return builder.CreatePtrToInt(pointer, builder.getInt64Ty()); };
  Value* array = load_pointer_argument(builder, mdconst::extract<ConstantInt>(mark->getOperand(0))->getSExtValue());
  Value* address = store.getOperand(StoreInst::getPointerOperandIndex());
  Value* low_bits = builder.getInt64(0);
  for (unsigned row = 0; row < values.gang.rows(); ++row)
    low_bits = builder.CreateOr(number(values.base(address, row)), low_bits);
  LoadInst* cached =
      builder.CreateLoad(builder.getInt64Ty(), context_field(builder, offsetof(abi::BlockContext, cached_bytes)));
  cached->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
  Value* is_far = builder.CreateICmpSGE(builder.CreateSub(number(values.base(address, 0)), number(array)), cached);

  const auto stream = [&] {
    write();
    for (Instruction& instruction : *builder.GetInsertBlock()) {
      auto* piece = dyn_cast<StoreInst>(&instruction);
      if (!piece) continue;
      const uint64_t bytes = piece->getDataLayout().getTypeStoreSize(piece->getValueOperand()->getType());
      piece->setAlignment(Align(std::min<uint64_t>(bytes, kCacheLineBytes)));
      piece->setMetadata(LLVMContext::MD_nontemporal,
                         MDNode::get(builder.getContext(), ConstantAsMetadata::get(builder.getInt32(1))));
    }
  };
  emit_if(builder,
          builder.CreateLogicalAnd(is_far, builder.CreateIsNull(builder.CreateAnd(low_bits, kCacheLineBytes - 1))),
          stream, write);
}

}  // namespace heddle::compiler

#include "compiler/check/bounds.hpp"

#include <llvm/Analysis/Utils/Local.h>

#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/lower/variables.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// No access on a GPU needs more.
constexpr uint64_t kLargestAlignment = 16;

/// Where a pointer is in its object, as Services::check takes it. A variable has a name, and an allocation a start.
struct Place {
  enum Part { Name, Start, Offset, Size, Count };
  std::array<Value*, Count> parts;
  Value*& operator[](Part part) { return parts[part]; }
};

/// Follows each pointer back to its object, so that an allocation is looked up once and not at each access.
class PlaceFinder {
 public:
  PlaceFinder(Function& function, const KernelInfo* kernel, Sites& sites)
      : builder_(function.getContext()),
        function_(function),
        kernel_(kernel),
        sites_(sites),
        frees_(any_of(reachable_functions(function),
                      [](Function* callee) { return primitive_of(*callee) == Primitive::Release; })) {}

  /// At the builder's place.
  Place at_access(Builder& builder, Value* pointer) {
    Place place = find(pointer);
    if (frees_ && !isa<Constant>(place[Place::Start])) {
      place[Place::Size] = builder.CreateSelect(builder.CreateIsNull(place[Place::Start]), place[Place::Size],
                                                look_up(builder, place[Place::Start], offsetof(abi::Extent, size)));
    }
    return place;
  }

 private:
  Value* look_up(Builder& builder, Value* address, size_t field) const {
    Value* page =
        builder.CreateLShr(builder.CreateSub(address, builder.getInt64(abi::kArenaStart)), abi::kArenaPageBits);
    page =
        builder.CreateBinaryIntrinsic(Intrinsic::umin, page, builder.getInt64(abi::kArenaBytes >> abi::kArenaPageBits));
    Value* table = builder.CreateIntToPtr(builder.getInt64(abi::kExtentsStart + field), builder.getPtrTy());
    LoadInst* load = builder.CreateLoad(
        builder.getInt64Ty(), builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), sizeof(abi::Extent)), table, page));
    if (!frees_) load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
    return load;
  }

  void move_after(Value* value) {
    auto* instruction = dyn_cast<Instruction>(value);
    const auto after =
        instruction && !isa<AllocaInst>(instruction) ? instruction->getInsertionPointAfterDef() : std::nullopt;
    builder_.SetInsertPoint(after.value_or(function_.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()));
  }

  Place find(Value* pointer) {
    if (const auto known = places_.find(pointer); known != places_.end()) return known->second;
    const Place place = derive(pointer);
    return places_[pointer] = place;
  }

  Place derive(Value* pointer) {
    if (auto* phi = dyn_cast<PHINode>(pointer)) return merge(*phi);
    if (isa<AddrSpaceCastOperator>(pointer)) return find(cast<User>(pointer)->getOperand(0));
    if (auto* gep = dyn_cast<GEPOperator>(pointer)) {
      Place place = find(gep->getPointerOperand());
      move_after(gep);
      place[Place::Offset] = builder_.CreateAdd(
          emitGEPOffset(&builder_, function_.getDataLayout(), gep, /*NoAssumptions=*/true), place[Place::Offset]);
      return place;
    }
    if (auto* select = dyn_cast<SelectInst>(pointer)) {
      Place place = find(select->getTrueValue());
      const Place otherwise = find(select->getFalseValue());
      move_after(select);
      for (const auto& [part, other] : zip(place.parts, otherwise.parts))
        part = builder_.CreateSelect(select->getCondition(), part, other);
      return place;
    }
    move_after(pointer);
    Value* zero = builder_.getInt64(0);
    if (Value* size = size_of_variable(pointer)) return {{sites_.describe(*pointer), zero, zero, size}};
    Value* address = builder_.CreatePtrToInt(pointer, builder_.getInt64Ty());
    Value* start = look_up(builder_, address, offsetof(abi::Extent, start));
    return {{ConstantPointerNull::get(builder_.getPtrTy()), start, builder_.CreateSub(address, start),
             look_up(builder_, address, offsetof(abi::Extent, size))}};
  }

  Value* size_of_variable(Value* pointer) {
    const DataLayout& layout = function_.getDataLayout();
    if (auto* local = dyn_cast<AllocaInst>(pointer); local && local->isStaticAlloca())
      return builder_.getInt64(local->getAllocationSize(layout).value_or(TypeSize::getZero()));
    if (auto* argument = dyn_cast<Argument>(pointer);
        argument && kernel_ && kernel_->passed_in_memory[argument->getArgNo()])
      return builder_.getInt64(kernel_->parameters[argument->getArgNo()].size);
    auto* global = dyn_cast<GlobalVariable>(pointer);
    if (global && !global->isDeclaration()) return builder_.getInt64(layout.getTypeAllocSize(global->getValueType()));
    if (!global || !is_shared_variable(*global)) return nullptr;
    return builder_.CreateZExt(sites_.call(builder_, "dynamic_shared_bytes"), builder_.getInt64Ty());
  }

  Place merge(PHINode& phi) {
    builder_.SetInsertPoint(&phi);
    Place place{};
    for (const auto& [index, part] : enumerate(place.parts))
      part =
          builder_.CreatePHI(index == Place::Name ? static_cast<Type*>(builder_.getPtrTy()) : builder_.getInt64Ty(), 2);
    places_[&phi] = place;
    for (const auto& [incoming, block] : zip(phi.incoming_values(), phi.blocks())) {
      const Place source = find(incoming);
      for (const auto& [part, value] : zip(place.parts, source.parts)) cast<PHINode>(part)->addIncoming(value, block);
    }
    return place;
  }

  Builder builder_;
  Function& function_;
  const KernelInfo* kernel_;
  Sites& sites_;
  /// The sizes in the table may change while it runs.
  bool frees_;
  DenseMap<Value*, Place> places_;
};

/// `bytes` is 64 bits wide.
void test_access(Builder& builder, const MemoryAccess& access, Place place, Value* bytes, Sites& sites) {
  // A local variable has whatever alignment the compiler gave it.
  const Align alignment = isa<AllocaInst>(getUnderlyingObject(access.address))
                              ? Align()
                              : std::min(access.alignment, Align(kLargestAlignment));
  const auto below = [&](Value* a, Value* b) { return builder.CreateICmpULT(a, b); };
  Value* size = place[Place::Size];
  Value* room = builder.CreateSelect(below(size, bytes), builder.getInt64(0),
                                     builder.CreateSub(builder.CreateAdd(size, builder.getInt64(1)), bytes));
  Value* failed =
      builder.CreateOr(builder.CreateICmpUGE(place[Place::Offset], room),
                       builder.CreateIsNotNull(builder.CreateAnd(place[Place::Offset], alignment.value() - 1)));
  if (PatternMatch::match(failed, PatternMatch::m_Zero())) return;
  sites.test(builder, {failed, sites.add(*access.instruction, abi::Test::Access, access.writes, alignment).address,
                       place[Place::Name], place[Place::Start], place[Place::Offset], size, bytes});
}

/// Whether a load only moves part of a struct, which may be padding.
bool is_part_of_copy(const Instruction& load) {
  return load.getName().contains(".copyload") && all_of(load.users(), IsaPred<StoreInst>);
}

void test_initialised(Builder& builder, const MemoryAccess& access, Place place, Sites& sites) {
  Instruction& instruction = *access.instruction;
  const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  const bool reads =
      isa<LoadInst, AtomicCmpXchgInst>(instruction) || (update && update->getOperation() != AtomicRMWInst::Xchg);
  Type* type = isa<LoadInst>(instruction) ? instruction.getType() : instruction.getOperand(1)->getType();
  if (!reads || is_part_of_copy(instruction) || !(type->isIntOrPtrTy() || type->isFloatingPointTy())) return;
  const unsigned bits = 8 * cast<ConstantInt>(access.bytes)->getZExtValue();
  if (instruction.getDataLayout().getTypeSizeInBits(type) != bits) return;

  const Builder::InsertPointGuard before(builder);
  if (isa<LoadInst>(instruction)) builder.SetInsertPoint(instruction.getNextNode());
  Value* seen =
      isa<LoadInst>(instruction) ? static_cast<Value*>(&instruction) : builder.CreateLoad(type, access.address);
  Value* is_fresh = builder.CreateICmpEQ(builder.CreateBitOrPointerCast(seen, builder.getIntNTy(bits)),
                                         builder.getInt(APInt::getSplat(bits, APInt(8, abi::kFreshByte))));
  sites.test(builder, {is_fresh, sites.add(instruction, abi::Test::Initialised).address, place[Place::Name],
                       place[Place::Start], place[Place::Offset], place[Place::Size], access.bytes});
}

void note_written(const MemoryAccess& access, Place place, Value* bytes) {
  Builder builder(access.instruction);
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(builder.CreateIsNotNull(place[Place::Start]),
                                                   builder.GetInsertPoint(), /*Unreachable=*/false));
  Value* flags = offset_by(builder, access.address, abi::kWrittenDistance);
  const auto* known = dyn_cast<ConstantInt>(bytes);
  if (known && known->getValue().isPowerOf2() && known->getZExtValue() <= sizeof(uint64_t)) {
    builder.CreateAlignedStore(Constant::getAllOnesValue(builder.getIntNTy(8 * known->getZExtValue())), flags,
                               Align(1));
  } else {
    builder.CreateMemSet(flags, builder.getInt8(UINT8_MAX), bytes, Align(1));
  }
}

}  // namespace

void check_constant_indices(Function& function, Sites& sites) {
  PlaceFinder places(function, nullptr, sites);
  for (const MemoryAccess& access : find_accesses(function)) {
    int64_t offset = 0;
    auto* local =
        dyn_cast<AllocaInst>(GetPointerBaseWithConstantOffset(access.address, offset, function.getDataLayout()));
    if (!local || !local->isStaticAlloca() || !isa<ConstantInt>(access.bytes)) continue;
    Builder builder(access.instruction);
    test_access(builder, access, places.at_access(builder, access.address),
                builder.CreateZExt(access.bytes, builder.getInt64Ty()), sites);
  }
}

void check_bounds(Function& function, ArrayRef<MemoryAccess> accesses, const KernelInfo* kernel, abi::Checks checks,
                  Sites& sites) {
  PlaceFinder places(function, kernel, sites);
  for (const MemoryAccess& access : accesses) {
    Builder builder(access.instruction);
    Place place = places.at_access(builder, access.address);
    builder.SetInsertPoint(access.instruction);
    Value* bytes = builder.CreateZExt(access.bytes, builder.getInt64Ty());
    test_access(builder, access, place, bytes, sites);
    if (checks != abi::Checks::All || isa<Constant>(place[Place::Start])) continue;
    if (!isa<MemIntrinsic, StoreInst>(access.instruction)) test_initialised(builder, access, place, sites);
    if (access.writes) note_written(access, place, bytes);
  }
}

}  // namespace heddle::compiler

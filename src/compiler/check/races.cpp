#include "compiler/check/races.hpp"

#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/lower/link_library.hpp"
#include "compiler/lower/variables.hpp"
#include "compiler/simt/polling.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

constexpr uint64_t kLargestUnit = 4, kMostUnits = 16;

struct SharedAccess : MemoryAccess {
  SmallVector<const Value*, 2> variables;
  bool is_atomic;
  bool may_race = false;

  uint64_t size() const { return cast<ConstantInt>(bytes)->getZExtValue(); }

  bool may_conflict(const SharedAccess& other) const {
    const auto may_overlap = [](const Value* a, const Value* b) {
      return a == b || (cast<GlobalVariable>(a)->isDeclaration() && cast<GlobalVariable>(b)->isDeclaration());
    };
    return (writes || other.writes) && !(is_atomic && other.is_atomic) && any_of(variables, [&](const Value* own) {
             return any_of(other.variables, [&](const Value* its) { return may_overlap(own, its); });
           });
  }
};

std::vector<SharedAccess> find_shared_accesses(Function& kernel, ArrayRef<MemoryAccess> accesses) {
  // Where threads wait for one another in a loop, `volatile` is how they signal.
  const bool polls = !find_polling_loops(kernel).empty();
  std::vector<SharedAccess> found;
  for (const MemoryAccess& access : accesses) {
    SmallVector<const Value*, 2> variables;
    getUnderlyingObjects(access.address, variables, nullptr, /*MaxLookup=*/0);
    const bool is_shared = all_of(variables, [](const Value* object) {
      const auto* variable = dyn_cast<GlobalVariable>(object);
      return variable && is_shared_variable(*variable) && !variable->hasAttribute(kLibraryAttribute);
    });
    if (is_shared && isa<ConstantInt>(access.bytes))
      found.push_back(
          {access, variables, access.instruction->isAtomic() || (polls && access.instruction->isVolatile())});
  }
  return found;
}

/// Marks the accesses that may conflict with one that comes between `start` and the next barrier.
void mark_conflicts_from(Instruction* start, std::vector<SharedAccess>& accesses) {
  SmallSetVector<Instruction*, 32> reached;
  reached.insert(start);
  for (size_t next = 0; next < reached.size(); ++next) {
    Instruction* instruction = reached[next];
    if (!instruction->isTerminator()) {
      if (primitive_of(instruction) != Primitive::Barrier) reached.insert(instruction->getNextNode());
      continue;
    }
    for (BasicBlock* block : successors(instruction)) reached.insert(&block->front());
  }
  const auto together = to_vector(make_pointer_range(
      make_filter_range(accesses, [&](const SharedAccess& access) { return reached.contains(access.instruction); })));
  for (SharedAccess* access : together)
    access->may_race =
        access->may_race || any_of(together, [&](const SharedAccess* other) { return access->may_conflict(*other); });
}

void test_access(const SharedAccess& access, uint64_t unit, AllocaInst& barriers, Sites& sites) {
  const Sites::Site site = sites.add(*access.instruction, abi::Test::Race, access.writes);
  if (site.index >= abi::Tag::kAtomic) return;
  Builder builder(access.instruction);
  Value *name = sites.describe(*access.variables.front()), *scale = builder.getInt32(sizeof(uint64_t) / unit);
  Value* label = builder.getInt32(site.index | (access.is_atomic ? abi::Tag::kAtomic : 0));

  auto* store = dyn_cast<StoreInst>(access.instruction);
  Type* type = store ? getLoadStoreType(store) : nullptr;
  const bool has_number = store && !access.is_atomic && (type->isIntOrPtrTy() || type->isFloatingPointTy());
  const auto holds_other_value = [&](bool is_volatile) {
    Type* bits = builder.getIntNTy(store->getDataLayout().getTypeSizeInBits(type));
    Value* held = builder.CreateAlignedLoad(bits, access.address, Align(1), is_volatile);
    return builder.CreateICmpNE(held,
                                builder.CreateFreeze(builder.CreateBitOrPointerCast(store->getValueOperand(), bits)));
  };

  Value* changes = has_number ? holds_other_value(false) : builder.getTrue();
  for (uint64_t offset = 0; offset < std::min(access.size(), kMostUnits * unit); offset += unit) {
    SmallVector<Value*> arguments{site.address,
                                  name,
                                  label,
                                  load_variable(builder, &barriers),
                                  offset_by(builder, access.address, static_cast<int64_t>(offset)),
                                  scale};
    if (access.writes) arguments.push_back(changes);
    sites.call(builder, access.writes ? "write" : "read", arguments);
  }
  if (!has_number) return;
  builder.SetInsertPoint(store->getNextNode());
  builder.SetCurrentDebugLocation(store->getDebugLoc());
  sites.call(builder, "collision", {site.address, name, access.address, scale, holds_other_value(true)});
}

}  // namespace

void check_races(Function& kernel, ArrayRef<MemoryAccess> accesses, ArrayRef<Instruction*> orderings,
                 AllocaInst& barriers, Sites& sites) {
  std::vector<SharedAccess> shared = find_shared_accesses(kernel, accesses);
  if (shared.empty()) return;
  mark_conflicts_from(&kernel.getEntryBlock().front(), shared);
  for (Instruction* ordering : orderings) {
    if (primitive_of(ordering) == Primitive::Barrier) mark_conflicts_from(ordering->getNextNode(), shared);
  }
  std::erase_if(shared, [](const SharedAccess& access) { return !access.may_race; });
  if (shared.empty()) return;

  uint64_t unit = kLargestUnit;
  for (const SharedAccess& access : shared) unit = std::gcd(unit, std::gcd(access.size(), access.alignment.value()));
  for (const SharedAccess& access : shared) test_access(access, unit, barriers, sites);
  for (Instruction* ordering : orderings) {
    if (primitive_of(ordering) == Primitive::Barrier) continue;
    Builder builder(ordering->getNextNode());
    sites.call(builder, isa<CallInst>(ordering) ? "warp_sync" : "fence");
  }
}

}  // namespace heddle::compiler

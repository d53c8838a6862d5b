#include "compiler/simt/find_tallies.hpp"

#include <cmath>

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/exclusive_memory.hpp"
#include "compiler/simt/linear_address.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

constexpr size_t kMostTallies = 4;
/// In units of a guard whose address has a stride.
constexpr double kScatteredGuard = 16, kSavedByOneUpdate = 8, kSavedByGang = 128, kTurns = 8;

using Array = decltype(Tally::argument);

std::optional<Array> array_of(const Value* address) {
  const Array argument = pointer_argument_of(address);
  if (!argument && !points_into(address, Primitive::Globals)) return std::nullopt;
  return std::optional<Array>(std::in_place, argument);
}

bool is_blind_addition(const Instruction& instruction) {
  const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  return update && update->use_empty() && !update->isVolatile() && update->getOrdering() == AtomicOrdering::Monotonic &&
         is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub, AtomicRMWInst::FAdd}, update->getOperation()) &&
         is_contained({32U, 64U}, update->getType()->getScalarSizeInBits());
}

bool threads_meet(const Instruction& instruction) {
  return primitive_of(&instruction) == Primitive::Suspend || is_warp_function(primitive_of(&instruction));
}

/// Whether it may let another worker, or code that we cannot see, know that an earlier update has been made.
bool may_publish(const Instruction& instruction) {
  if (const auto* fence = dyn_cast<FenceInst>(&instruction)) return fence->getSyncScopeID() != SyncScope::SingleThread;
  if (const auto* update = dyn_cast<AtomicRMWInst>(&instruction); update && isReleaseOrStronger(update->getOrdering()))
    return true;
  if (const auto* swap = dyn_cast<AtomicCmpXchgInst>(&instruction);
      swap && isReleaseOrStronger(swap->getSuccessOrdering()))
    return true;
  if (isa<StoreInst>(instruction) && instruction.isAtomic()) return true;
  if (accessed_address(instruction)) return instruction.isVolatile();
  return instruction.mayReadOrWriteMemory() && !threads_meet(instruction) &&
         !is_contained({Primitive::WholeGang, Primitive::FirstLane, Primitive::Rejoin}, primitive_of(&instruction)) &&
         !PatternMatch::match(&instruction, PatternMatch::m_Intrinsic<Intrinsic::prefetch>());
}

/// What may run after an update, in its thread or in one that has met it since.
SetVector<const Instruction*> find_followers(const Tally& tally, const Regions& regions) {
  SetVector<const Instruction*> found;
  const auto follow = [&](const Instruction& from) {
    if (!from.isTerminator()) return void(found.insert(from.getNextNode()));
    for (const BasicBlock* next : successors(&from)) found.insert(&next->front());
  };
  for (const Instruction* update : tally.updates) follow(*update);
  bool have_met = false;
  for (size_t next = 0; next < found.size(); ++next) {
    follow(*found[next]);
    if (!threads_meet(*found[next]) || std::exchange(have_met, true)) continue;
    for (const RegionTree& region : regions) {
      if (&region != &regions.front()) found.insert(&region.function().front().front());
      for (const Instruction& meeting : make_filter_range(instructions(region.function()), threads_meet))
        follow(meeting);
    }
  }
  return found;
}

/// The module's variables are told apart by where they start.
bool is_to_same_array(const Instruction& access, const Tally& tally) {
  const auto start = [](const Instruction* user) {
    return LinearAddress(accessed_address(*user), user->getDataLayout()).offset;
  };
  return array_of(accessed_address(access)) == std::optional<Array>(std::in_place, tally.argument) &&
         (tally.argument ||
          any_of(tally.updates, [&](const Instruction* update) { return start(update) == start(&access); }));
}

/// Finds what has to be guarded, and returns whether the tally is then possible and pays.
bool settle(Tally& tally, const Regions& regions, const Divergence& divergence) {
  const SetVector<const Instruction*> followers = find_followers(tally, regions);
  double gain = 0;
  for (const RegionTree& region : regions) {
    for (const Instruction& instruction : instructions(region.function())) {
      const Loop* loop = region.loop_of(instruction.getParent());
      const double times = std::pow(kTurns, loop ? loop->getLoopDepth() : 0);
      const Value* address = accessed_address(instruction);
      if (followers.contains(&instruction) && may_publish(instruction)) return false;
      if (!address || is_exclusive(address) || points_into(address, Primitive::Arguments)) continue;
      if (tally.updates.contains(&instruction)) {
        gain += times * (divergence[address].is_uniform() ? kSavedByOneUpdate : kSavedByGang);
        continue;
      }
      // A program that looks at a running total expects it to be roughly up to date.
      if (is_to_same_array(instruction, tally)) return false;
      const bool commutes = is_blind_addition(instruction) && instruction.getType() == tally.type;
      if (!followers.contains(&instruction) || commutes) continue;
      tally.guarded.insert(&instruction);
      gain -= times * (divergence[address].has_bases() ? 1 : kScatteredGuard);
    }
  }
  return gain > 0;
}

}  // namespace

SmallVector<Tally, 0> find_tallies(const Regions& regions, const Divergence& divergence) {
  SmallVector<Tally, 0> tallies;
  for (const RegionTree& region : regions) {
    for (const AtomicRMWInst* update : collect<AtomicRMWInst>(region.function())) {
      const std::optional<Array> array = array_of(update->getPointerOperand());
      if (!array || !is_blind_addition(*update)) continue;
      auto* tally = find_if(tallies, [&](const Tally& other) { return other.argument == *array; });
      if (tally == tallies.end())
        tally = &tallies.emplace_back(Tally{*array, update->getOperation(), update->getType()});
      if (tally->operation == update->getOperation() && tally->type == update->getType()) tally->updates.insert(update);
    }
  }
  tallies.truncate(std::min(tallies.size(), kMostTallies));
  erase_if(tallies, [&](Tally& tally) { return !settle(tally, regions, divergence); });
  return tallies;
}

}  // namespace heddle::compiler

#include "compiler/simt/choose_lanes.hpp"

#include <map>

namespace heddle::compiler {

using namespace llvm;

namespace {

/// A spilled value is an operand in memory, which costs little until there are this many for each register.
constexpr unsigned kValuesPerRegister = 4;

/// Roughly the most 32-bit words that a thread has in vectors at once.
unsigned peak_live_words(const RegionTree& kernel, const Divergence& divergence) {
  DenseMap<const Instruction*, unsigned> times;
  for (const BasicBlock* block : kernel.order()) {
    for (const Instruction& instruction : *block) times.try_emplace(&instruction, times.size());
  }
  std::map<unsigned, int> changes;
  for (const auto& [value, born] : times) {
    if (divergence[value].has_bases() || value->getType()->isPointerTy() || value->use_empty()) continue;
    unsigned dies = born;
    for (const User* user : value->users()) {
      const auto* use = cast<Instruction>(user);
      dies = std::max(dies, times.lookup(use));
      const Loop* loop = kernel.loop_of(use->getParent());
      const bool is_needed_each_turn = loop && (!loop->contains(value) || times.lookup(use) <= born);
      if (is_needed_each_turn) dies = std::max(dies, times.lookup(loop->getLoopLatch()->getTerminator()));
    }
    const int words = value->getType()->getScalarSizeInBits() > 32 ? 2 : 1;
    changes[born] += words;
    changes[dies] -= words;
  }
  int live = 0, peak = 0;
  for (const int change : make_second_range(changes)) peak = std::max(peak, live += change);
  return peak;
}

}  // namespace

unsigned choose_lanes(const RegionTree& kernel, const Divergence& divergence, const Target& target) {
  const unsigned per_register = target.vector_bytes / 4;
  // A loop that is bounded by a thread's index, as a grid-stride loop is, ends at about the same time for all.
  const bool has_uneven_loop = any_of(kernel.order(), [&](const BasicBlock* block) {
    const Loop* loop = kernel.loop_of(block);
    if (!loop || !loop->isInnermost() || !loop->isLoopExiting(block)) return false;
    const auto* condition = dyn_cast<Instruction>(cast<BranchInst>(block->getTerminator())->getCondition());
    return condition && !divergence[condition].is_uniform() &&
           any_of(condition->operands(), [&](const Value* operand) { return !divergence[operand].has_bases(); });
  });
  unsigned lanes = has_uneven_loop ? std::min(target.lanes, 2 * per_register) : target.lanes;
  const unsigned words = peak_live_words(kernel, divergence);
  while (lanes > per_register && words * (lanes / per_register) > kValuesPerRegister * target.vector_registers)
    lanes /= 2;
  return std::max(lanes, 8U);
}

}  // namespace heddle::compiler

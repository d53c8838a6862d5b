#include "compiler/simt/choose_lanes.hpp"

#include <cmath>
#include <map>

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/unroll_runs.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// More registers for each value hide latency, and spills cost little while the processor would be waiting anyway.
constexpr unsigned kValuesPerIdleRegister = 6, kValuesPerBusyRegister = 2;
constexpr double kBusyOperationsPerCycle = 2;
/// The share of the registers that a loop may fill with what one turn leaves for the next.
constexpr double kCarriedShare = 0.75;
constexpr unsigned kShortLoopOperations = 28;
/// Every lane waits for the slowest.
constexpr unsigned kRegistersInUnevenLoop = 4;

/// Enough to keep the processor busy with one chain of floating-point operations.
constexpr unsigned kRegistersAgainstLatency = 4;
/// The processor overlaps one gang with the next if a thread has fewer operations than the first of these. The second
/// is enough for a gang to outweigh its scalar work.
constexpr double kShortThread = 64, kWorthwhileGang = 32;

/// Beyond this many instructions, code overflows the processor's caches, and LLVM's time grows faster than the code.
constexpr unsigned kLargestCode = 6000;

/// A mask takes a word, as the comparison that made it did.
double words_in(const Value& value) {
  const unsigned bits = value.getType()->getScalarSizeInBits();
  return bits > 32 ? 2 : bits >= 8 ? bits / 32.0 : 1;
}

/// Roughly the most 32-bit words that a thread has in vectors at once.
double peak_live_words(const RegionTree& kernel, const Divergence& divergence) {
  DenseMap<const Instruction*, unsigned> times;
  for (const BasicBlock* block : kernel.order()) {
    for (const Instruction& instruction : *block) times.try_emplace(&instruction, times.size());
  }
  std::map<unsigned, double> changes;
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
    const double words = words_in(*value);
    changes[born] += words;
    changes[dies] -= words;
  }
  double live = 0, peak = 0;
  for (const double change : make_second_range(changes)) peak = std::max(peak, live += change);
  return peak;
}

/// The most words that pass from turn to turn of a short loop. Spilling these lengthens the loop's critical path.
double carried_words(const RegionTree& kernel, const Divergence& divergence) {
  double most = 0;
  for (const BasicBlock* header : kernel.order()) {
    const Loop* loop = kernel.entered(header).loop;
    if (!loop || !loop->isInnermost()) continue;
    double words = 0;
    for (const PHINode& phi : header->phis()) words += divergence[&phi].has_bases() ? 0 : words_in(phi);
    size_t operations = 0;
    for (const BasicBlock* block : loop->blocks()) {
      operations += count_if(*block, [&](const Instruction& instruction) {
        return !instruction.isTerminator() && !divergence[&instruction].has_bases();
      });
    }
    if (operations <= kShortLoopOperations) most = std::max(most, words);
  }
  return most;
}

/// Vector operations, and the cycles of the longest chain among them, with those in loops counted several times.
struct Work {
  double operations = 0, latency = 0;
  double scalar_operations = 0;  ///< What a gang does once, however many lanes it has.
};

Work estimate_work(const RegionTree& kernel, const Divergence& divergence) {
  constexpr double kTurns = 8, kFloatLatency = 4, kDivisionLatency = 12, kGatherLatency = 24, kTransposition = 2;
  Work work;
  DenseMap<const Value*, double> ready;
  for (const BasicBlock* block : kernel.order()) {
    const Loop* loop = kernel.loop_of(block);
    const double times = std::pow(kTurns, loop ? loop->getLoopDepth() : 0);
    for (const Instruction& instruction : *block) {
      const Value* address = getLoadStorePointerOperand(&instruction);
      if (divergence[address ? address : &instruction].is_uniform() ||
          (!address && divergence[&instruction].has_bases())) {
        if (!divergence[&instruction].is_uniform())
          work.scalar_operations += instruction.isIntDivRem() ? 2 * kDivisionLatency : 0.5;
        continue;
      }
      Type* type = address ? getLoadStoreType(&instruction) : instruction.getType();
      if (type->isVoidTy() || isa<GetElementPtrInst>(instruction)) continue;
      double latency = isa<PHINode, BitCastInst>(instruction) ? 0 : 1;
      double operations =
          latency * std::ceil(static_cast<double>(instruction.getDataLayout().getTypeStoreSize(type)) / 4);
      if (address && type->isArrayTy()) {
        operations *= 1 + kTransposition;
      } else if (address) {
        latency = divergence[address].has_bases() ? 1 : kGatherLatency;
      } else if (type->isFloatingPointTy() && latency > 0) {
        latency = instruction.getOpcode() == Instruction::FDiv ? kDivisionLatency : kFloatLatency;
      }
      double start = 0;
      for (const Value* operand : instruction.operands()) start = std::max(start, ready.lookup(operand));
      work.operations += times * operations;
      work.latency = std::max(work.latency, ready[&instruction] = start + times * latency);
    }
  }
  return work;
}

/// A loop that is bounded by a thread's index, as a grid-stride loop is, ends at about the same time for all.
bool has_uneven_loop(const RegionTree& kernel, const Divergence& divergence) {
  return any_of(kernel.order(), [&](const BasicBlock* block) {
    const Loop* loop = kernel.loop_of(block);
    if (!loop || !loop->isInnermost() || !loop->isLoopExiting(block)) return false;
    const auto* condition = dyn_cast<Instruction>(cast<BranchInst>(block->getTerminator())->getCondition());
    return condition && !divergence[condition].is_uniform() &&
           any_of(condition->operands(), [&](const Value* operand) { return !divergence[operand].has_bases(); });
  });
}

bool runs_straight_through(const RegionTree& kernel) {
  return none_of(instructions(kernel.function()), [&](const Instruction& instruction) {
    return kernel.loop_of(instruction.getParent()) || primitive_of(&instruction) == Primitive::Barrier;
  });
}

/// Each lane of a loop along its own row holds a cache line, and all of those may be in one set.
bool mostly_walks_rows(const RegionTree& kernel, const Divergence& divergence, const Target& target) {
  return any_of(find_run_loops(kernel, divergence, target), [&](const Loop* loop) {
    return all_of(kernel.order(), [&](BasicBlock* block) {
      return !kernel.loop_of(block) || kernel.loop_of(block)->getLoopDepth() <= loop->getLoopDepth();
    });
  });
}

/// Short gangs follow fewer rows of memory at once, and fewer of them have an edge.
unsigned registers_for_short_thread(const Work& work) {
  const double wanted = std::max(kWorthwhileGang, 2 * work.scalar_operations) / std::max(work.operations, 1.0);
  return std::max(bit_ceil(static_cast<unsigned>(std::ceil(wanted))), 2U);
}

}  // namespace

unsigned choose_lanes(const RegionTree& kernel, const Divergence& divergence, const Target& target, unsigned most) {
  const unsigned per_register = target.vector_bytes / 4;
  const Work work = estimate_work(kernel, divergence);
  const double words = peak_live_words(kernel, divergence), carried = carried_words(kernel, divergence);
  const auto spills_too_much = [&](unsigned registers) {
    const bool half_would_idle = work.operations * registers / 2 < kBusyOperationsPerCycle * work.latency;
    const unsigned room =
        half_would_idle || work.operations < work.latency ? kValuesPerIdleRegister : kValuesPerBusyRegister;
    const bool overflows = words * registers > room * target.vector_registers;
    return half_would_idle ? overflows && registers > kRegistersAgainstLatency
                           : overflows || carried * registers > kCarriedShare * target.vector_registers;
  };

  unsigned registers = std::max(most / per_register, 1U);
  if (has_uneven_loop(kernel, divergence)) registers = std::min(registers, kRegistersInUnevenLoop);
  if (mostly_walks_rows(kernel, divergence, target)) registers = 1;
  if (work.operations < kShortThread && runs_straight_through(kernel) &&
      divergence.shapes().row_lanes() >= 2 * per_register)
    registers = std::min(registers, registers_for_short_thread(work));
  while (registers > 2 && registers * kernel.function().getInstructionCount() > kLargestCode) registers /= 2;
  while (registers > 1 && spills_too_much(registers)) registers /= 2;
  return std::max(std::min(registers * per_register, most), 8U);
}

}  // namespace heddle::compiler

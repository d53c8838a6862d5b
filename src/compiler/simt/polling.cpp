#include "compiler/simt/polling.hpp"

#include <llvm/Analysis/CFG.h>

#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/primitive.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

bool reads_foreign_write(const Instruction& instruction) {
  const bool is_read = isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction) && !instruction.use_empty();
  return is_read && (instruction.isAtomic() || instruction.isVolatile()) &&
         !isa<AllocaInst>(getUnderlyingObject(instruction.getOperand(0)));
}

class LoopInspector {
 public:
  LoopInspector(const Loop& loop, const DominatorTree& dominators) : loop_(loop), dominators_(dominators) {}

  Instruction* find_polled_read() const {
    SmallVector<BasicBlock*> exiting;
    loop_.getExitingBlocks(exiting);
    SmallVector<Value*> deciders;
    for (BasicBlock* block : exiting) deciders.push_back(block->getTerminator());
    for (Instruction* cause : causes_of(deciders)) {
      if (reads_foreign_write(*cause) && !makes_progress(*cause)) return cause;
      if (is_reread_after_fence(*cause)) return cause;
      if (auto* call = dyn_cast<CallBase>(cause); call && may_read_foreign_write(*call)) return cause;
    }
    return nullptr;
  }

 private:
  /// The instructions in the loop that `roots` depend on, through values or through branches.
  SetVector<Instruction*> causes_of(ArrayRef<Value*> roots) const {
    SetVector<Instruction*> causes;
    const auto add = [&](Value* value) {
      if (auto* instruction = dyn_cast<Instruction>(value); instruction && loop_.contains(instruction)) {
        causes.insert(instruction);
      }
    };
    for_each(roots, add);
    for (size_t next = 0; next < causes.size(); ++next) {
      Instruction* cause = causes[next];
      for_each(cause->operands(), add);
      BasicBlock* block = cause->getParent();
      if (auto* phi = dyn_cast<PHINode>(cause)) {
        if (block == loop_.getHeader() && loop_.getLoopLatch()) continue;
        for (BasicBlock* incoming : phi->blocks()) add(incoming->getTerminator());
      } else if (isa<LoadInst>(cause) && !reads_foreign_write(*cause)) {
        // One thread may poll for its block, and pass on what it saw.
        for (BasicBlock* other : loop_.blocks()) {
          for (Instruction& store : *other) {
            if (isa<StoreInst>(store) && may_pass_on(store, *cause)) add(&store);
          }
        }
      } else if ((cause->isTerminator() || isa<StoreInst>(cause)) && !runs_every_turn(block)) {
        for (BasicBlock* predecessor : predecessors(block)) add(predecessor->getTerminator());
      }
    }
    return causes;
  }

  /// Whether `load` may be meant to see what `store` wrote: it names the same array, or threads meet in between.
  bool may_pass_on(const Instruction& store, const Instruction& load) const {
    const Value *written = getLoadStorePointerOperand(&store), *read = getLoadStorePointerOperand(&load);
    if (points_into(written, Primitive::Shared) || points_into(read, Primitive::Shared))
      return points_into(written, Primitive::Shared) == points_into(read, Primitive::Shared);
    return getUnderlyingObject(written, /*MaxLookup=*/0) == getUnderlyingObject(read, /*MaxLookup=*/0) ||
           any_instruction([](Instruction& other) {
             return isa<FenceInst>(other) ||
                    is_contained({Primitive::Barrier, Primitive::WarpBarrier}, primitive_of(&other));
           });
  }

  bool runs_every_turn(const BasicBlock* block) const {
    return all_of(predecessors(loop_.getHeader()), [&](const BasicBlock* latch) {
      return !loop_.contains(latch) || dominators_.dominates(block, latch);
    });
  }

  /// Whether `read` is of another address on each turn, whatever it saw.
  bool moves_on(Instruction& read) const {
    const SetVector<Instruction*> causes = causes_of(read.getOperand(0));
    return !causes.contains(&read) && any_of(causes, [&](Instruction* cause) {
      return isa<PHINode>(cause) && cause->getParent() == loop_.getHeader();
    });
  }

  /// As in `while (*flag == 0) __threadfence();`, where the fence stands in for `volatile`.
  bool is_reread_after_fence(Instruction& read) const {
    return isa<LoadInst>(read) && !points_into(read.getOperand(0), Primitive::Arguments) && !moves_on(read) &&
           any_instruction([](Instruction& other) { return isa<FenceInst>(other); });
  }

  template <class Predicate>
  bool any_instruction(Predicate holds) const {
    return any_of(loop_.blocks(), [&](BasicBlock* block) { return any_of(*block, holds); });
  }

  bool makes_progress(Instruction& read) const {
    Value* address = read.getOperand(0);
    if (auto* swap = dyn_cast<AtomicCmpXchgInst>(&read)) {
      // A retry expects what it last saw; a lock expects one fixed value.
      return moves_on(read) || !loop_.isLoopInvariant(swap->getCompareOperand());
    }
    if (auto* update = dyn_cast<AtomicRMWInst>(&read)) {
      const bool is_undone = any_instruction([&](Instruction& other) {
        return &other != update && isa<AtomicRMWInst>(other) && other.getOperand(0) == address;
      });
      const bool counts =
          update->getOperation() == AtomicRMWInst::Add || update->getOperation() == AtomicRMWInst::UIncWrap;
      // As in `atomicOr(&flags[i++ % 4], 0)`. An amount that is not known may be zero too, if the result is only
      // compared.
      const bool only_reads = PatternMatch::match(update->getValOperand(), PatternMatch::m_Zero());
      const bool takes_ticket =
          counts && !is_undone && !only_reads &&
          (isKnownNonZero(update->getValOperand(), SimplifyQuery(read.getDataLayout())) ||
           any_of(read.users(), [](User* user) { return !isa<ICmpInst>(user) && !user->use_empty(); }));
      return takes_ticket || (!only_reads && moves_on(read));
    }
    return any_instruction([&](Instruction& other) {
      auto* swap = dyn_cast<AtomicCmpXchgInst>(&other);
      if (swap) return swap->getCompareOperand() == &read && runs_every_turn(swap->getParent());
      // Every thread of the block gets its turn at a barrier.
      return primitive_of(&other) == Primitive::Barrier && runs_every_turn(other.getParent()) &&
             points_into(address, Primitive::Shared);
    });
  }

  static bool may_read_foreign_write(CallBase& call) {
    if (!calls_device_function(call)) return false;
    return any_of(drop_begin(reachable_functions(*call.getFunction())),
                  [](Function* callee) { return any_of(instructions(*callee), reads_foreign_write); });
  }

  const Loop& loop_;
  const DominatorTree& dominators_;
};

}  // namespace

SmallVector<PollingLoop, 2> find_polling_loops(Function& function) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  SmallVector<PollingLoop, 2> found;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    if (Instruction* read = LoopInspector(*loop, dominators).find_polled_read()) {
      SmallVector<BasicBlock*> latches;
      loop->getLoopLatches(latches);
      for (BasicBlock* latch : latches) found.push_back({latch, loop->getHeader(), read});
    }
  }
  // A cycle with several entries is no Loop. Suspect it if there is anything to poll.
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
  FindFunctionBackedges(function, back_edges);
  for (const auto& [from, to] : back_edges) {
    if (dominators.dominates(to, from)) continue;
    const auto read = find_if(instructions(function), [&](const Instruction& instruction) {
      return reads_foreign_write(instruction) && isPotentiallyReachable(to, instruction.getParent()) &&
             isPotentiallyReachable(instruction.getParent(), from);
    });
    if (read != inst_end(function))
      found.push_back({const_cast<BasicBlock*>(from), const_cast<BasicBlock*>(to), &*read});
  }
  return found;
}

void relax_polling_loops(Function& function, bool yields) {
  for (const PollingLoop& loop : find_polling_loops(function)) {
    if (!is_contained(successors(loop.latch), loop.header)) continue;  // A switch had this edge twice.
    Builder builder(SplitBlockPredecessors(loop.header, loop.latch, ".poll")->getTerminator());
    call_primitive(builder, Primitive::Poll);
    if (yields) call_primitive(builder, Primitive::Yield);
  }
}

}  // namespace heddle::compiler

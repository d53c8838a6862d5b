#include "compiler/simt/unroll_runs.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include "compiler/simt/loop_step.hpp"
#include "compiler/simt/widen_memory.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Four floats are the chunk in which structs are moved.
constexpr unsigned kTurns = 4, kLargestBody = 60;

}  // namespace

SmallVector<const Loop*> find_run_loops(const RegionTree& kernel, const Divergence& divergence, const Target& target) {
  SmallVector<const Loop*> found;
  for (BasicBlock* body : kernel.order()) {
    const Loop* loop = kernel.entered(body).loop;
    if (!loop || loop->getNumBlocks() != 1 || body->size() > kLargestBody || divergence.is_divergent(loop)) continue;
    const bool has_calls =
        any_of(*body, [](Instruction& call) { return isa<CallInst>(call) && !isa<IntrinsicInst>(call); });
    const bool walks = any_of(*body, [&](Instruction& access) {
      return isa<LoadInst, StoreInst>(access) && why_scattered(access, divergence, target) &&
             step_of(getLoadStorePointerOperand(&access), *loop) ==
                 static_cast<double>(access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)));
    });
    if (walks && !has_calls) found.push_back(loop);
  }
  return found;
}

void unroll_runs(Function& kernel, ArrayRef<BasicBlock*> headers) {
  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  AssumptionCache assumptions(kernel);
  const TargetLibraryInfoImpl no_library(kernel.getParent()->getTargetTriple());
  TargetLibraryInfo library(no_library);
  ScalarEvolution evolution(kernel, library, assumptions, dominators, loops);
  const TargetTransformInfo costs(kernel.getDataLayout());
  UnrollLoopOptions options{};
  options.Count = kTurns;
  options.Runtime = options.AllowExpensiveTripCount = true;
  for (BasicBlock* header : headers) {
    UnrollLoop(loops.getLoopFor(header), options, &loops, &evolution, &dominators, &assumptions, &costs, nullptr,
               /*PreserveLCSSA=*/true);
  }
}

}  // namespace heddle::compiler

#include "compiler/lower/math_calls.hpp"

#include "compiler/ir/debuggable.hpp"
#include "compiler/ir/llvm_passes.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

constexpr StringLiteral kHeldBack = "heddle-held-back";
constexpr unsigned kShortestFunction = 12;
/// Of the instructions that both arms would then run for a call's arguments.
constexpr size_t kMostSpeculated = 6;

bool is_held_back(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call && call->hasFnAttr(kHeldBack);
}

/// Adds what `user` needs from its own block to `parts`, operands first. False if that cannot be done ahead.
bool collect_operands(Instruction& user, SmallSetVector<Instruction*, 8>& parts) {
  return all_of(user.operands(), [&](Value* operand) {
    auto* part = dyn_cast<Instruction>(operand);
    if (!part || part->getParent() != user.getParent() || parts.contains(part)) return true;
    if (part->mayReadFromMemory() || !isSafeToSpeculativelyExecute(part) || !collect_operands(*part, parts))
      return false;
    parts.insert(part);
    return parts.size() <= kMostSpeculated;
  });
}

/// As in `label ? log(p) : log(1 - p)`, where a gang would otherwise take both logarithms. Returns whether it did.
bool merge_calls_of_arms(BranchInst& branch) {
  if (branch.isUnconditional() ||
      any_of(branch.successors(), [](BasicBlock* arm) { return !arm->getSinglePredecessor(); }))
    return false;
  for (Instruction& taken : make_filter_range(*branch.getSuccessor(0), is_held_back)) {
    for (Instruction& other : make_filter_range(*branch.getSuccessor(1), is_held_back)) {
      SmallSetVector<Instruction*, 8> parts;
      if (cast<CallInst>(taken).getCalledFunction() != cast<CallInst>(other).getCalledFunction() ||
          !collect_operands(taken, parts) || !collect_operands(other, parts)) {
        continue;
      }
      for (Instruction* part : parts) part->moveBefore(branch.getIterator());
      Builder builder(&branch);
      for (auto [own, others] : zip(cast<CallInst>(taken).args(), cast<CallInst>(other).args()))
        own = builder.CreateSelect(branch.getCondition(), own, others);
      taken.moveBefore(branch.getIterator());
      replace(&other, &taken);
      return true;
    }
  }
  return false;
}

void inline_held_back(Function& caller) {
  for (SmallVector<CallBase*, 16> calls = collect<CallBase>(caller); !calls.empty();) {
    CallBase* call = calls.pop_back_val();
    InlineFunctionInfo inlined;
    if (is_held_back(*call) && InlineFunction(*call, inlined).isSuccess())
      append_range(calls, inlined.InlinedCallSites);
  }
}

}  // namespace

void hold_back_math(Module& module) {
  if (is_debuggable(module)) return;
  for (Function& function : module) {
    const bool is_math = function.getName().starts_with("__nv_") && function.doesNotAccessMemory() &&
                         function.getReturnType()->isFloatingPointTy();
    if (!is_math || function.getInstructionCount() < kShortestFunction) continue;
    function.removeFnAttr(Attribute::AlwaysInline);
    function.addFnAttr(Attribute::NoInline);
    function.addFnAttr(kHeldBack);
    function.setNotConvergent();
    for (User* user : function.users()) {
      if (auto* call = dyn_cast<CallInst>(user)) call->setNotConvergent();
    }
  }
}

void inline_math(Module& module) {
  SmallVector<Function*> callers;
  for (Function& function : module) {
    if (!function.hasFnAttribute(kHeldBack) && any_of(instructions(function), is_held_back))
      callers.push_back(&function);
  }
  run_llvm_passes(callers, "loop-mssa(loop-instsimplify,loop-rotate,licm),early-cse<memssa>");
  for (Function* caller : callers) {
    for (BranchInst* branch : collect<BranchInst>(*caller)) {
      while (merge_calls_of_arms(*branch)) {
      }
    }
  }
  for (Function* caller : callers) inline_held_back(*caller);
  // A constant argument, such as the exponent of a square, may leave little of a function.

  run_llvm_passes(callers, "early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>");
  run_llvm_passes(module, "globaldce");
}

}  // namespace heddle::compiler

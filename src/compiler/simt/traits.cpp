#include "compiler/simt/traits.hpp"

#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/debuggable.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/ir/source_location.hpp"
#include "compiler/simt/polling.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

bool holds_vector(Type* type) { return type->isVectorTy() || any_of(type->subtypes(), holds_vector); }

const char* why_not_widenable(const Instruction& instruction) {
  if (const auto* array = dyn_cast<AllocaInst>(&instruction); array && !array->isStaticAlloca()) {
    return "it allocates stack memory at run time";
  }
  if (instruction.isTerminator() && !isa<BranchInst, SwitchInst, ReturnInst, UnreachableInst>(instruction)) {
    return "it jumps to a computed address";
  }
  const bool has_vector = holds_vector(instruction.getType()) ||
                          any_of(instruction.operands(), [](const Use& use) { return holds_vector(use->getType()); });
  return has_vector ? "it uses a compiler vector type as a whole" : nullptr;
}

}  // namespace

KernelTraits find_traits(Function& kernel) {
  KernelTraits traits;
  const auto obstruct = [&](const Instruction& at, const char* reason) {
    if (!traits.obstacle) traits.obstacle = diagnose(at, reason);
  };
  if (is_debuggable(kernel)) {
    obstruct(kernel.front().front(), "-G builds it for a debugger");
    traits.suspends = true;  // Then each thread is a call, with a frame of its own.
  }
  const SetVector<Function*> functions = reachable_functions(kernel);
  for (Function* function : functions) {
    if (function->isDeclaration()) continue;
    const bool is_inline = function == &kernel;
    for (const PollingLoop& loop : find_polling_loops(*function)) {
      traits.polls = traits.suspends = true;
      if (!is_inline)
        obstruct(*loop.read, "a loop may wait here, in a function that is recursive or called through a pointer");
    }
    for (Instruction& instruction : instructions(*function)) {
      const Primitive primitive = primitive_of(&instruction);
      const bool meets = is_warp_function(primitive) || primitive == Primitive::Barrier;
      // Printing by warps gives the lines in a GPU's order.
      traits.needs_warps |= is_warp_function(primitive) || primitive == Primitive::WarpLane ||
                            primitive == Primitive::Print || instruction.isVolatile();
      traits.uses_shared_memory |= primitive == Primitive::Shared;
      traits.asserts |= primitive == Primitive::FailAssertion || primitive == Primitive::Check;
      traits.reads_thread_y |= primitive == Primitive::ThreadY;
      traits.reads_active_mask |= primitive == Primitive::ActiveMask;
      traits.polls |= primitive == Primitive::Poll || primitive == Primitive::GridBarrier;
      traits.suspends |= meets || instruction.isVolatile();
      if (const auto* call = dyn_cast<CallBase>(&instruction)) traits.calls_functions |= calls_device_function(*call);

      if (!is_inline && meets) {
        obstruct(instruction, "threads meet here, in a function that is recursive or called through a pointer");
      } else if (const char* reason = is_inline ? why_not_widenable(instruction) : nullptr) {
        obstruct(instruction, reason);
      }
    }
  }
  return traits;
}

}  // namespace heddle::compiler

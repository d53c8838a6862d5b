#include "compiler/check/instrument.hpp"

#include <llvm/Bitcode/BitcodeReader.h>

#include "compiler/check/bounds.hpp"
#include "compiler/check/meetings.hpp"
#include "compiler/check/races.hpp"
#include "compiler/device_library/bitcode.hpp"
#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/primitive.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// These keep every access to memory, at its own line, and only put variables in registers.
constexpr StringLiteral kInlineGently =
    "function(lower-expect,mem2reg),cgscc(devirt<4>(inline,function(mem2reg,instsimplify)))";
constexpr StringLiteral kSplitVariables = "function(sroa<preserve-cfg>,early-cse,sroa<preserve-cfg>,adce)";

/// Threads that meet in a function of its own could not be counted.
bool meets_elsewhere(Function& kernel) {
  return any_of(drop_begin(reachable_functions(kernel)), [](Function* callee) {
    return any_of(instructions(*callee), [](Instruction& instruction) { return orders_threads(instruction); });
  });
}

void tell_heap_lines(Function& function, Sites& sites) {
  for (CallInst* call : collect<CallInst>(function)) {
    if (!is_contained({Primitive::Allocate, Primitive::Release}, primitive_of(call))) continue;
    Builder builder(call);
    Value* zero = builder.getInt64(0);
    sites.test(builder, {builder.getTrue(), sites.add(*call, abi::Test::Heap).address,
                         ConstantPointerNull::get(builder.getPtrTy()), zero, zero, zero, zero});
  }
}

}  // namespace

void declare_check_functions(Module& module) {
  const auto library =
      cantFail(getLazyBitcodeModule(MemoryBufferRef(device_library_bitcode(), "library"), module.getContext()));
  for (const Function& function : *library) {
    if (function.getName().starts_with(Sites::kFunctionPrefix))
      module.getOrInsertFunction(function.getName(), function.getFunctionType());
  }
}

void instrument(Module& module, const ProgramInfo& program, abi::Checks checks) {
  Sites sites(module);
  const auto own_functions = [&] {
    return to_vector(make_pointer_range(make_filter_range(module, [](const Function& function) {
      return !function.isDeclaration() && !function.getName().starts_with(Sites::kFunctionPrefix);
    })));
  };
  run_llvm_passes(module, kInlineGently);
  for (Function* function : own_functions()) check_constant_indices(*function, sites);
  run_llvm_passes(module, kSplitVariables);

  for (Function* function : own_functions()) {
    const auto kernel =
        find_if(program.kernels, [&](const KernelInfo& info) { return info.name == function->getName(); });
    const SmallVector<MemoryAccess> accesses = find_accesses(*function);
    if (checks == abi::Checks::All && kernel != program.kernels.end() && !meets_elsewhere(*function)) {
      const SmallVector<Instruction*> orderings(
          make_pointer_range(make_filter_range(instructions(*function), orders_threads)));
      AllocaInst* barriers = check_meetings(*function, accesses, sites);
      check_races(*function, accesses, orderings, *barriers, sites);
    }
    check_bounds(*function, accesses, kernel != program.kernels.end() ? &*kernel : nullptr, checks, sites);
    tell_heap_lines(*function, sites);
  }
  sites.finish();
}

void drop_passed_checks(Function& function) {
  for (CallInst* call : collect<CallInst>(function)) {
    if (primitive_of(call) != Primitive::Check || !PatternMatch::match(call->getArgOperand(0), PatternMatch::m_Zero()))
      continue;
    SmallVector<WeakTrackingVH> operands(call->args());
    call->eraseFromParent();
    RecursivelyDeleteTriviallyDeadInstructionsPermissive(operands);
  }
}

void define_checks_wanted(Module& module, abi::Checks checks) {
  Constant* value = Builder(module.getContext()).getInt8(0);
  const char* name = checks == abi::Checks::All ? HEDDLE_ALL_CHECKS_SYMBOL : HEDDLE_MEMORY_CHECKS_SYMBOL;
  auto* wanted = cast<GlobalVariable>(module.getOrInsertGlobal(name, value->getType()));
  wanted->setInitializer(value);
  wanted->setLinkage(GlobalValue::WeakAnyLinkage);
}

}  // namespace heddle::compiler

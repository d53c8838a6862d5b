#include "compiler/lower/lower.hpp"

#include "compiler/check/instrument.hpp"
#include "compiler/debug/match_optimised.hpp"
#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/lower/arguments.hpp"
#include "compiler/lower/arithmetic.hpp"
#include "compiler/lower/inlining.hpp"
#include "compiler/lower/link_library.hpp"
#include "compiler/lower/math_calls.hpp"
#include "compiler/lower/memory_operations.hpp"
#include "compiler/lower/unsupported.hpp"
#include "compiler/lower/variables.hpp"
#include "compiler/ptx/inline_ptx.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

// These leave out what would hurt the vectoriser: jump threading and PRE add joins that hide strides, and widened
// induction variables need twice the registers.
constexpr StringLiteral kInline =
    "globaldce,function(lower-expect,sroa<modify-cfg>),"
    "cgscc(devirt<4>(inline,function(sroa<modify-cfg>,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>))),"
    "globaldce";
constexpr StringLiteral kOptimise =
    "function(lower-constant-intrinsics,correlated-propagation,simplifycfg,loop-mssa(loop-instsimplify,loop-rotate,"
    "licm),"
    "simplifycfg,instcombine<no-verify-fixpoint>,loop(loop-deletion,loop-unroll-full),sroa<modify-cfg>,"
    "gvn<no-pre;no-load-pre>,instcombine<no-verify-fixpoint>,dse,adce,simplifycfg<hoist-common-insts>,simplifycfg)";
constexpr StringLiteral kTidy =
    "globaldce,function(scalarizer<load-store>,early-cse<memssa>,instcombine<no-verify-fixpoint>,loop-mssa(licm),"
    "simplifycfg)";

/// A trap ends the kernel, and not the process.
void replace_traps(Function& function) {
  for (CallInst* call : collect<CallInst>(function)) {
    Builder builder(call);
    if (is_contained({Intrinsic::trap, Intrinsic::debugtrap}, call->getIntrinsicID())) {
      call_primitive(builder, Primitive::Stop, builder.getInt32(static_cast<uint32_t>(abi::Stop::Trap)));
      call->eraseFromParent();
    }
  }
}

/// `__restrict__` does not stop other threads from writing, but LLVM would move accesses across a barrier for it.
void forget_restrict_across_barriers(Module& module) {
  for (Function& function : module) {
    if (none_of(function.args(), [](Argument& argument) { return argument.hasNoAliasAttr(); })) continue;
    const bool synchronises = any_of(reachable_functions(function), [](Function* callee) {
      return is_contained({Primitive::Barrier, Primitive::WarpBarrier}, primitive_of(*callee)) ||
             !collect<FenceInst>(*callee).empty();
    });
    if (!synchronises) continue;
    for (Argument& argument : function.args()) {
      if (!argument.hasAttribute(Attribute::ReadOnly)) argument.removeAttr(Attribute::NoAlias);
    }
  }
}

/// Leaves only kernels and the variables that the host can name visible.
void internalise(Module& module) {
  for (const StringRef name : {"llvm.used", "llvm.compiler.used"}) {
    if (GlobalVariable* list = module.getGlobalVariable(name)) list->eraseFromParent();
  }
  for (GlobalVariable& variable : module.globals()) {
    variable.setComdat(nullptr);
    if (variable.isDeclaration()) continue;
    variable.setVisibility(GlobalValue::DefaultVisibility);
    variable.setLinkage(variable.isExternallyInitialized() ? GlobalValue::ExternalLinkage
                                                           : GlobalValue::InternalLinkage);
  }
  for (Function& function : module) {
    function.setComdat(nullptr);
    for (const StringRef name : {"target-cpu", "target-features", "frame-pointer"}) function.removeFnAttr(name);
    if (primitive_of(function) == Primitive::Libm) function.setNotConvergent();
    if (function.isDeclaration()) continue;
    function.setVisibility(GlobalValue::DefaultVisibility);
    function.setLinkage(is_kernel(function) ? GlobalValue::ExternalLinkage : GlobalValue::InternalLinkage);

    function.addFnAttr("no-builtins");
  }
}

/// All that device code can do with a kernel's address is launch it, for which abi::NestedRequest wants its number.
void number_kernels(Module& module, const ProgramInfo& program) {
  for (const auto [index, info] : enumerate(program.kernels)) {
    Function* kernel = module.getFunction(info.name);
    Constant* number = ConstantInt::get(Type::getInt64Ty(module.getContext()), index + 1);
    kernel->replaceNonMetadataUsesWith(ConstantExpr::getIntToPtr(number, kernel->getType()));
  }
}

/// They have served the optimiser, and mean nothing for a vector of threads.
void remove_hints(Function& function) {
  for (IntrinsicInst* call : collect<IntrinsicInst>(function)) {
    const bool is_hint = call->isAssumeLikeIntrinsic() || call->getIntrinsicID() == Intrinsic::prefetch;
    if (!is_hint) continue;
    if (!call->use_empty()) call->replaceAllUsesWith(PoisonValue::get(call->getType()));
    call->eraseFromParent();
  }
}

}  // namespace

tl::expected<ProgramInfo, std::vector<Diagnostic>> lower(Module& module, const Triple& triple, const DataLayout& layout,
                                                         abi::Checks checks, IrDump& dump,
                                                         const ProgramInfo* optimised) {
  const auto each_function = [&](void (*pass)(Function&)) {
    for (Function& function : module) pass(function);
  };
  ProgramInfo program;
  for (Function& function : module) {
    if (is_kernel(function)) program.kernels.push_back(describe_kernel(function));
  }
  translate_inline_ptx(module);
  each_function(define_overflow);
  if (checks != abi::Checks::None) declare_check_functions(module);
  if (Error error = link_library(module)) {
    return tl::unexpected(std::vector<Diagnostic>{{module.getSourceFileName(), 0, toString(std::move(error))}});
  }
  module.setTargetTriple(triple);
  module.setDataLayout(layout);
  each_function(replace_traps);
  forget_restrict_across_barriers(module);
  internalise(module);
  number_kernels(module, program);
  choose_inlining(module);
  if (checks != abi::Checks::None) instrument(module, program, checks);
  dump(module, "linked");

  hold_back_math(module);
  run_llvm_passes(module, kInline);
  inline_math(module);
  finish_inline_ptx(module);
  localise_shared_tables(module);
  each_function(drop_passed_checks);
  run_llvm_passes(module, kOptimise);
  each_function(drop_passed_checks);
  each_function(remove_hints);
  each_function(split_memory_operations);
  dump(module, "optimised");

  if (optimised) {
    match_optimised(module, program, *optimised);
  } else {
    if (auto errors = find_undefined_symbols(module); !errors.empty()) return tl::unexpected(std::move(errors));
    find_unsupported_kernels(module, program);
  }
  remove_unsupported_kernels(module, program);
  run_llvm_passes(module, kTidy);
  each_function(fuse_multiply_add);
  for (const KernelInfo& kernel : program.kernels) {
    if (!kernel.unsupported) unpack_arguments(*module.getFunction(kernel.name), kernel);
  }
  pass_context(module);
  place_shared_variables(module, program);
  place_global_variables(module, program);
  run_llvm_passes(module, "function(instcombine<no-verify-fixpoint>,scalarizer<load-store>,dce)");
  each_function(relax_memory_operations);
  dump(module, "lowered");
  return program;
}

}  // namespace heddle::compiler

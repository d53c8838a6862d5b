#include "compiler/emit/emit.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>

#include "compiler/check/instrument.hpp"
#include "compiler/emit/bind_context.hpp"
#include "compiler/emit/expand_arithmetic.hpp"
#include "compiler/emit/image_tables.hpp"
#include "compiler/emit/lower_masked_stores.hpp"
#include "compiler/emit/machine.hpp"
#include "compiler/emit/sink_gather_addresses.hpp"
#include "compiler/emit/skip_idle_atomics.hpp"
#include "compiler/emit/thread_mode.hpp"
#include "compiler/emit/vector_mode.hpp"
#include "compiler/emit/widen_masks.hpp"
#include "compiler/ir/debuggable.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/lower/arguments.hpp"
#include "compiler/simt/serialise.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

// The emitter leaves variables, flags and repeated scalar work for these to tidy.
constexpr StringLiteral kTidy =
    "always-inline,globaldce,function(simplifycfg<no-speculate-blocks>,sroa<preserve-cfg>,early-cse,adce,jump-"
    "threading,"
    "instcombine<no-verify-fixpoint>,simplifycfg<no-speculate-blocks>,loop-mssa(licm<no-allowspeculation>),early-cse<"
    "memssa>,adce)";

/// A block no wider than this would leave so many lanes idle that scalar code is faster.
constexpr uint32_t kWidestScalarBlock = 4;

bool expects_narrow_blocks(const LaunchHints& hints) {
  return hints.other_blocks_expected || any_of(hints.blocks, [](Dim3 block) { return block.x <= kWidestScalarBlock; });
}

void sort_and_merge(std::vector<Diagnostic>& remarks) {
  std::ranges::sort(remarks, {},
                    [](const Diagnostic& remark) { return std::tie(remark.file, remark.line, remark.message); });
  remarks.erase(std::ranges::unique(remarks).begin(), remarks.end());
}

/// A very large kernel gets no copies for common cases, which would take minutes to compile.
Target within_budget(Target target, const Function& kernel, abi::Checks checks) {
  constexpr unsigned kLargest = 20'000, kLargestWithChecks = 1'000;
  target.specialises &= kernel.getInstructionCount() <= (checks == abi::Checks::None ? kLargest : kLargestWithChecks);
  return target;
}

/// Replaces the kernel by its variants.
std::vector<Variant> emit_variants(Function& kernel, const KernelInfo& info, const Target& processor,
                                   const CpuOptions& options, IrDump& dump, KernelReport& report) {
  const Target target = within_budget(processor, kernel, options.checks);
  const KernelTraits traits = find_traits(kernel);
  VectorVariants result;
  if (options.force_thread_mode) {
    const DISubprogram* source = kernel.getSubprogram();
    result.remarks = {
        {source ? source->getFilename().str() : "", source ? source->getLine() : 0, "thread mode was asked for"}};
  } else if (traits.obstacle) {
    result.remarks = {*traits.obstacle};
  } else {
    result = emit_vector_variants(kernel, traits, info, target, dump);
  }
  report.vectorised = !result.variants.empty();
  if (!result.fit_any_block) {
    result.variants.push_back(emit_thread_variant(kernel, traits));
  } else if (target.specialises && !traits.suspends && !traits.needs_warps && expects_narrow_blocks(info.hints)) {
    result.variants.insert(result.variants.end() - 1, emit_thread_variant(kernel, traits))->table.max_x =
        kWidestScalarBlock;
  }
  report.lanes = result.variants.front().table.gang_x * result.variants.front().table.gang_y;
  if (result.variants.front().accepts) report.constant_arguments = info.hints.arguments.size();
  report.remarks = std::move(result.remarks);
  sort_and_merge(report.remarks);
  for (Variant& variant : result.variants) {
    variant.table.calls_functions = traits.calls_functions;
    variant.table.polls = traits.polls;
    if (variant.table.only_block.x != 0) report.block_shapes.push_back(variant.table.only_block);
  }
  kernel.replaceAllUsesWith(Constant::getNullValue(kernel.getType()));
  kernel.eraseFromParent();
  return std::move(result.variants);
}

}  // namespace

tl::expected<TargetObject, Diagnostic> emit(Module& module, const ProgramInfo& program, const Target& target,
                                            const CpuOptions& options) {
  IrDump dump(options.dump_directory, std::string(target.name));
  const Function* initializer = module.getFunction(kGlobalsInitializer);
  SmallVector<Function*> callees;
  uint64_t callee_stack_bytes = 0;
  for (Function& function : module) {
    if (function.isDeclaration() || is_kernel(function) || &function == initializer) continue;
    callees.push_back(&function);
    callee_stack_bytes = std::max(callee_stack_bytes, estimate_stack_bytes(function));
  }

  TargetObject object;
  std::vector<std::vector<Variant>> variants;
  for (const KernelInfo& kernel : program.kernels) {
    KernelReport& report = object.kernels.emplace_back();
    report.name = demangle(kernel.name);
    if (kernel.unsupported) report.remarks = {*kernel.unsupported};
    variants.push_back(kernel.unsupported
                           ? std::vector<Variant>()
                           : emit_variants(*module.getFunction(kernel.name), kernel, target, options, dump, report));
  }
  if (!options.line_info && !is_debuggable(module)) StripDebugInfo(module);
  for (Function* callee : callees) guard_stack(*callee, callee_stack_bytes);
  inline_serial_code(module);
  for (Function& function : module) {
    if (function.isDeclaration() || &function == initializer) continue;
    if (!function.hasFnAttribute(kVectorCodeAttribute)) suspend_at_meetings(function);
    bind_context(function);
    expand_arithmetic(function);
    skip_idle_atomics(function);
  }
  dump(module, "variants");

  std::string problem;
  raw_string_ostream problem_stream(problem);
  if (verifyModule(module, &problem_stream)) {
    return tl::unexpected(
        Diagnostic{module.getSourceFileName(), 0,
                   "internal error in the CPU compiler; please report it, and try --cpu-mode=threads: " + problem});
  }
  const Machine machine(target, options.tune_for_host);
  machine.adopt(module);
  run_llvm_passes(module, kTidy, &machine.llvm_machine());
  for (Function& function : module) {
    sink_gather_addresses(function);
    if (target.has_mask_registers) {
      shuffle_long_masks_as_bytes(function);
      continue;
    }
    lower_masked_stores(function, target.vector_bytes);
    widen_masks(function, target.vector_bytes);
  }
  run_llvm_passes(module, "function(adce)");

  for (std::vector<Variant>& kernel : variants) {
    for (Variant& variant : kernel) {
      variant.table.stack_bytes =
          estimate_stack_bytes(*variant.entry) + (variant.table.calls_functions ? callee_stack_bytes : 0);
    }
  }
  define_cpu_code(module, program, variants, target.isa, options);
  if (target.isa == options.isas.front()) define_image(module, program, options);
  if (options.checks != abi::Checks::None) define_checks_wanted(module, options.checks);
  dump(module, "final");
  object.bytes = machine.compile(module);
  return object;
}

}  // namespace heddle::compiler

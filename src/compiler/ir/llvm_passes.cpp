#include "compiler/ir/llvm_passes.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Passes/PassBuilder.h>

#include "compiler/ir/debuggable.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

bool may_optimise(StringRef /*pass*/, const Any& unit) {
  if (const auto* loop = any_cast<const Loop*>(&unit)) return !is_debuggable(*(*loop)->getHeader()->getParent());
  const auto* function = any_cast<const Function*>(&unit);
  return !function || !is_debuggable(**function);
}

struct Analyses {
  explicit Analyses(TargetMachine* machine) : builder(machine, {}, {}, &callbacks) {
    callbacks.registerShouldRunOptionalPassCallback(may_optimise);
    // The default would add GlobalsAA, which takes a barrier to leave shared arrays alone.
    functions.registerPass([&] {
      AAManager aliases;
      cantFail(builder.parseAAPipeline(aliases, "basic-aa,scoped-noalias-aa"));
      return aliases;
    });
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(call_graphs);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  }

  PassInstrumentationCallbacks callbacks;
  PassBuilder builder;
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager call_graphs;
  ModuleAnalysisManager modules;
};

}  // namespace

void run_llvm_passes(Module& module, StringRef pipeline, TargetMachine* machine) {
  Analyses analyses(machine);
  ModulePassManager passes;
  cantFail(analyses.builder.parsePassPipeline(passes, pipeline));
  passes.run(module, analyses.modules);
}

void run_llvm_passes(ArrayRef<Function*> functions, StringRef pipeline) {
  Analyses analyses(nullptr);
  FunctionPassManager passes;
  cantFail(analyses.builder.parsePassPipeline(passes, pipeline));
  for (Function* function : functions) passes.run(*function, analyses.functions);
}

}  // namespace heddle::compiler

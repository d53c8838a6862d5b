#include "compiler/lower/unsupported.hpp"

#include <llvm/Demangle/Demangle.h>

#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/ir/source_location.hpp"
#include "compiler/lower/variables.hpp"
#include "compiler/ptx/inline_ptx.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// CUDA's limit on a thread's local memory.
constexpr uint64_t kMostPrivateBytes = 512 * 1024;

bool is_gpu_builtin(const Function& function) {
  return function.isDeclaration() && (function.isTargetIntrinsic() || function.getName().starts_with("llvm.nvvm.") ||
                                      function.getName().starts_with("__nv_"));
}

std::optional<std::string> why_unsupported(const CallBase& call) {
  if (call.isInlineAsm()) return why_untranslated(call);
  const Function* callee = call.getCalledFunction();
  if (!callee || !is_gpu_builtin(*callee)) return std::nullopt;
  return ("the GPU built-in '" + callee->getName() + "' is not supported on the CPU").str();
}

const Instruction* first_use(const Value& value) {
  for (const User* user : value.users()) {
    if (const auto* instruction = dyn_cast<Instruction>(user)) return instruction;
    if (const Instruction* instruction = isa<GlobalValue>(user) ? nullptr : first_use(*user)) return instruction;
  }
  return nullptr;
}

std::optional<Diagnostic> check_kernel(Function& kernel, KernelInfo& info) {
  for (AllocaInst* array : collect<AllocaInst>(kernel)) {
    info.private_bytes += array->getAllocationSize(kernel.getDataLayout()).value_or(TypeSize::getZero());
    if (info.private_bytes > kMostPrivateBytes) {
      return diagnose(*array, "each thread needs more than " + std::to_string(kMostPrivateBytes) +
                                  " bytes for its local arrays; keep them in device memory instead");
    }
  }
  for (Function* function : reachable_functions(kernel)) {
    for (CallBase* call : collect<CallBase>(*function)) {
      if (auto reason = why_unsupported(*call)) return diagnose(*call, std::move(*reason));
    }
  }
  return std::nullopt;
}

}  // namespace

SmallVector<GlobalObject*> undefined_symbols(Module& module) {
  SmallVector<GlobalObject*> symbols;
  for (GlobalObject& symbol : module.global_objects()) {
    if (!symbol.isDeclaration() || symbol.use_empty()) continue;
    const auto* function = dyn_cast<Function>(&symbol);
    if (function ? function->isIntrinsic() || is_gpu_builtin(*function) || primitive_of(*function) != Primitive::None
                 : is_shared_variable(cast<GlobalVariable>(symbol))) {
      continue;
    }
    symbols.push_back(&symbol);
  }
  return symbols;
}

std::vector<Diagnostic> find_undefined_symbols(Module& module) {
  std::vector<Diagnostic> errors;
  for (const GlobalObject* symbol : undefined_symbols(module)) {
    std::string message = std::string("the device ") + (isa<Function>(symbol) ? "function '" : "variable '") +
                          demangle(symbol->getName()) +
                          "' is used but not defined in this file; define it here, or build both files with -dc";
    const Instruction* use = first_use(*symbol);
    errors.push_back(use ? diagnose(*use, std::move(message))
                         : Diagnostic{module.getSourceFileName(), 0, std::move(message)});
  }
  return errors;
}

void find_unsupported_kernels(Module& module, ProgramInfo& program) {
  for (KernelInfo& info : program.kernels) info.unsupported = check_kernel(*module.getFunction(info.name), info);
}

void remove_unsupported_kernels(Module& module, ProgramInfo& program) {
  for (const KernelInfo& info : program.kernels) {
    if (!info.unsupported) continue;
    Function* kernel = module.getFunction(info.name);
    kernel->replaceAllUsesWith(Constant::getNullValue(kernel->getType()));
    kernel->eraseFromParent();
  }
  // What remains is in functions that no kernel here calls, but that a table of pointers keeps alive.
  for (Function& function : module) {
    for (CallBase* call : collect<CallBase>(function)) {
      if (!why_unsupported(*call)) continue;
      Builder builder(call);
      call_primitive(builder, Primitive::Stop, builder.getInt32(static_cast<uint32_t>(abi::Stop::Trap)));
      if (!call->use_empty()) call->replaceAllUsesWith(PoisonValue::get(call->getType()));
      call->eraseFromParent();
    }
  }
}

}  // namespace heddle::compiler

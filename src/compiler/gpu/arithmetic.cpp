#include "compiler/gpu/arithmetic.hpp"

#include <llvm/Demangle/Demangle.h>

namespace heddle::compiler {

using namespace llvm;

void use_approximate_functions(Module& module) {
  for (const std::string name : {"sin", "cos", "tan", "sincos", "log", "log2", "log10", "exp", "exp10", "pow"}) {
    Function* const exact = module.getFunction("__nv_" + name + "f");
    if (!exact || !exact->isDeclaration()) continue;
    exact->replaceAllUsesWith(
        module.getOrInsertFunction("__nv_fast_" + name + "f", exact->getFunctionType()).getCallee());
    exact->eraseFromParent();
  }
}

void set_accuracy(Module& module, const GpuArithmetic& arithmetic) {
  for (Function& function : module) {
    if (arithmetic.flushes_denormals && !function.isDeclaration()) {
      function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    }
  }
  Function* reflect = module.getFunction(kReflect);
  if (!reflect) return;
  const StringMap<bool> answers = {{"__CUDA_FTZ", arithmetic.flushes_denormals},
                                   {"__CUDA_PREC_DIV", arithmetic.exact_division},
                                   {"__CUDA_PREC_SQRT", arithmetic.exact_square_root}};
  for (User* user : make_early_inc_range(reflect->users())) {
    auto* call = dyn_cast<CallInst>(user);
    StringRef question;
    if (call && getConstantStringInfo(getUnderlyingObject(call->getArgOperand(0)), question) &&
        answers.contains(question)) {
      replace(call, ConstantInt::get(call->getType(), answers.at(question)));
    }
  }
}

void use_native_narrow_fma(Module& module) {
  for (Function& function : module) {
    if (function.isDeclaration() || !function.getName().contains("__hfma")) continue;
    const std::string name = demangle(function.getName());
    const bool is_pair = name.starts_with("__hfma2(__");
    const bool takes_structures = all_of(function.args(), [](Argument& operand) { return operand.hasByValAttr(); });
    if ((!is_pair && !name.starts_with("__hfma(__")) || function.arg_size() != 3 || !takes_structures) continue;

    function.deleteBody();
    Builder builder(BasicBlock::Create(module.getContext(), "", &function));
    Type* type = StringRef(name).contains("bfloat") ? builder.getBFloatTy() : builder.getHalfTy();
    if (is_pair) type = FixedVectorType::get(type, 2);
    const auto operand = [&](unsigned index) { return builder.CreateLoad(type, function.getArg(index)); };
    // The first operand is this call's own copy, and has the result's type.
    builder.CreateStore(builder.CreateIntrinsic(type, Intrinsic::fma, {operand(0), operand(1), operand(2)}),
                        function.getArg(0));
    builder.CreateRet(builder.CreateLoad(function.getReturnType(), function.getArg(0)));
  }
}

}  // namespace heddle::compiler

#include "compiler/gpu/arithmetic.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

namespace heddle::compiler {

using namespace llvm;

void use_libdevice_for_builtins(Module& module) {
  constexpr StringLiteral kNames[] = {"acos", "asin", "atan",  "atan2", "cos", "cosh", "exp",  "exp10", "exp2",
                                      "fmod", "log",  "log10", "log2",  "pow", "sin",  "sinh", "tan",   "tanh"};
  for (Function& function : module) {
    for (Instruction* operation : collect(function)) {
      Type* const type = operation->getType();
      const auto* call = dyn_cast<IntrinsicInst>(operation);
      if ((!call && operation->getOpcode() != Instruction::FRem) || (!type->isFloatTy() && !type->isDoubleTy()))
        continue;
      const StringRef name = call ? Intrinsic::getBaseName(call->getIntrinsicID()).split('.').second : "fmod";
      if (!is_contained(kNames, name)) continue;
      const SmallVector<Value*> operands(call ? call->args() : std::as_const(*operation).operands());
      const FunctionCallee replacement =
          module.getOrInsertFunction(("__nv_" + name + (type->isFloatTy() ? "f" : "")).str(),
                                     FunctionType::get(type, SmallVector<Type*>(operands.size(), type), false));
      replace(operation, Builder(operation).CreateCall(replacement, operands));
    }
  }
}

void saturate_conversions(Module& module) {
  using namespace Intrinsic;
  // By whether the source is a double, the result has 64 bits, and the result is signed.
  constexpr ID kInstructions[2][2][2] = {{{nvvm_f2ui_rz, nvvm_f2i_rz}, {nvvm_f2ull_rz, nvvm_f2ll_rz}},
                                         {{nvvm_d2ui_rz, nvvm_d2i_rz}, {nvvm_d2ull_rz, nvvm_d2ll_rz}}};
  for (Function& function : module) {
    for (CastInst* conversion : collect<CastInst>(function)) {
      Type *const from = conversion->getSrcTy(), *const to = conversion->getDestTy();
      if (!isa<FPToSIInst, FPToUIInst>(conversion) || (!from->isFloatTy() && !from->isDoubleTy()) ||
          to->getIntegerBitWidth() > 64) {
        continue;
      }
      Builder builder(conversion);
      const ID instruction =
          kInstructions[from->isDoubleTy()][to->getIntegerBitWidth() > 32][isa<FPToSIInst>(conversion)];
      replace(conversion, builder.CreateTrunc(builder.CreateIntrinsic(instruction, {conversion->getOperand(0)}), to));
    }
  }
}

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

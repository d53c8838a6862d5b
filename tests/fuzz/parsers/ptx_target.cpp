#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Verifier.h>

#include "compiler/ptx/inline_ptx.hpp"
#include "targets.hpp"

namespace heddle::fuzz {

using namespace llvm;

/// $0 to $4 are results of 32 and 64 bits, `float`, `double` and 16 bits. $5 to $9 are sources of the same types, $10
/// is a pointer and $11 a constant. The statement must become valid IR, or be refused with a reason.
void inline_ptx(std::string_view statement) {
  LLVMContext context;
  Module module("fuzz", context);
  IRBuilder<> builder(context);
  SmallVector<Type*> types = {builder.getInt32Ty(), builder.getInt64Ty(), builder.getFloatTy(), builder.getDoubleTy(),
                              builder.getInt16Ty()};
  Type* results = StructType::get(context, types);
  types.append({builder.getPtrTy(), builder.getInt32Ty()});
  FunctionType* type = FunctionType::get(results, types, false);
  Function* function = Function::Create(type, GlobalValue::ExternalLinkage, "caller", module);
  builder.SetInsertPoint(BasicBlock::Create(context, "", function));
  SmallVector<Value*> operands(make_pointer_range(function->args()));
  operands.back() = builder.getInt32(8);
  CallInst* call = builder.CreateCall(InlineAsm::get(type, statement, "=r,=l,=f,=d,=h,r,l,f,d,h,l,n", true), operands);
  builder.CreateRet(call);

  compiler::translate_inline_ptx(module);
  require(!verifyModule(module, &errs()), "the IR is not valid");
  require(!call->isInlineAsm() || !StringRef(compiler::why_untranslated(*call)).contains("CPU: ;"), "no reason");
}

}  // namespace heddle::fuzz

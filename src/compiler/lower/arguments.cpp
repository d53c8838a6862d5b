#include "compiler/lower/arguments.hpp"

#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

void copy_per_thread(Argument& argument, Type* type, uint64_t size, Align alignment) {
  Builder builder(&*argument.getParent()->getEntryBlock().begin());
  AllocaInst* copy = builder.CreateAlloca(type);
  copy->setAlignment(alignment);
  argument.replaceAllUsesWith(copy);
  builder.CreateMemCpy(copy, alignment, &argument, alignment, size);
  argument.removeAttr(Attribute::ByVal);
  argument.addAttr(Attribute::NoAlias);
  argument.addAttr(Attribute::ReadOnly);
  argument.addAttr(Attribute::getWithDereferenceableBytes(argument.getContext(), size));
}

/// Moves the body, name and uses of `old` to a function of another type. The caller rewires the arguments.
Function* retype(Function& old, FunctionType* type) {
  Function* function = Function::Create(type, old.getLinkage(), "", old.getParent());
  function->takeName(&old);
  function->setCallingConv(old.getCallingConv());
  function->copyMetadata(&old, 0);
  function->splice(function->end(), &old);
  old.replaceAllUsesWith(function);
  return function;
}

FunctionType* with_context(FunctionType* type) {
  SmallVector<Type*> parameters{PointerType::get(type->getContext(), 0)};
  append_range(parameters, type->params());
  return FunctionType::get(type->getReturnType(), parameters, type->isVarArg());
}

/// Keeps what the calling convention depends on. Function attributes go, since the context is now read.
AttributeList with_context(LLVMContext& context, AttributeList attributes, unsigned count) {
  SmallVector<AttributeSet> parameters(1);
  for (unsigned index = 0; index < count; ++index) parameters.push_back(attributes.getParamAttrs(index));
  return AttributeList::get(context, {}, attributes.getRetAttrs(), parameters);
}

}  // namespace

KernelInfo describe_kernel(Function& kernel) {
  const DataLayout& layout = kernel.getDataLayout();
  KernelInfo info;
  info.name = kernel.getName();
  info.hints = noted_launch_hints(kernel);
  for (Argument& argument : kernel.args()) {
    const bool in_memory = argument.hasByValAttr();
    Type* type = in_memory ? argument.getParamByValType() : argument.getType();
    const Align alignment =
        std::max(layout.getABITypeAlign(type), in_memory ? argument.getParamAlign().valueOrOne() : Align());
    const auto offset = static_cast<uint32_t>(alignTo(info.argument_bytes, alignment));
    const auto size = static_cast<uint32_t>(layout.getTypeAllocSize(type));
    info.parameters.push_back({offset, size});
    info.passed_in_memory.push_back(in_memory);
    info.argument_bytes = offset + size;
    if (in_memory) copy_per_thread(argument, type, size, alignment);
  }
  kernel.getFnAttribute("nvvm.maxntid").getValueAsString().getAsInteger(10, info.max_threads_per_block);
  return info;
}

void unpack_arguments(Function& kernel, const KernelInfo& info) {
  Function* unpacked = retype(kernel, FunctionType::get(Type::getVoidTy(kernel.getContext()), false));
  Builder builder(&*unpacked->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value* packed = read_register(builder, Primitive::Arguments);
  for (Argument& argument : kernel.args()) {
    Value* value = offset_by(builder, packed, info.parameters[argument.getArgNo()].offset);
    if (!info.passed_in_memory[argument.getArgNo()]) value = builder.CreateLoad(argument.getType(), value);
    argument.replaceAllUsesWith(value);
  }
  for (LoadInst* load : collect<LoadInst>(*unpacked)) {
    if (!points_into(load->getPointerOperand(), Primitive::Arguments)) continue;
    load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
  }
  kernel.eraseFromParent();
}

void pass_context(Module& module) {
  LLVMContext& context = module.getContext();
  SmallVector<Function*> callees;
  for (Function& function : module) {
    if (!function.isDeclaration() && !is_kernel(function)) callees.push_back(&function);
    for (CallInst* call : collect<CallInst>(function)) {
      if (!calls_device_function(*call)) continue;
      Builder builder(call);
      SmallVector<Value*> arguments{read_register(builder, Primitive::Context)};
      append_range(arguments, call->args());
      CallInst* wider = builder.CreateCall(with_context(call->getFunctionType()), call->getCalledOperand(), arguments);
      wider->setAttributes(with_context(context, call->getAttributes(), call->arg_size()));
      replace(call, wider);
    }
  }
  for (Function* old : callees) {
    Function* function = retype(*old, with_context(old->getFunctionType()));
    function->setAttributes(with_context(context, old->getAttributes(), old->arg_size()));
    for (Argument& argument : old->args()) argument.replaceAllUsesWith(function->getArg(argument.getArgNo() + 1));
    old->eraseFromParent();
  }
}

}  // namespace heddle::compiler

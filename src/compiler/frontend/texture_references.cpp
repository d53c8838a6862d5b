#include "compiler/frontend/texture_references.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include "compiler/frontend/options.hpp"

namespace heddle::frontend {
namespace {

using namespace llvm;

/// Null if the annotation is not that of a reference.
GlobalVariable* reference_in(const MDNode& annotation) {
  const auto* kind = annotation.getNumOperands() == 3 ? dyn_cast<MDString>(annotation.getOperand(1)) : nullptr;
  if (!kind || (kind->getString() != "texture" && kind->getString() != "surface")) return nullptr;
  return mdconst::dyn_extract_or_null<GlobalVariable>(annotation.getOperand(0));
}

void make_ordinary(GlobalVariable& reference) {
  // The host finds a variable by its name, which linking changes if two files have the same.
  if (const auto [name, number] = reference.getName().split('.'); !number.empty()) {
    throw UsageError("two files have a static texture or surface named '" + demangle(name) + "'; rename one");
  }
  if (reference.isDeclaration()) return;
  reference.setLinkage(GlobalValue::ExternalLinkage);
  reference.setExternallyInitialized(true);
  reference.setInitializer(Constant::getNullValue(reference.getValueType()));
  reference.setAlignment(Align(sizeof(uint64_t)));
}

}  // namespace

bool lower_texture_references(Module& module) {
  NamedMDNode* annotations = module.getNamedMetadata("nvvm.annotations");
  if (!annotations || none_of(annotations->operands(), [](const MDNode* node) { return reference_in(*node); })) {
    return false;
  }

  cantFail(module.materializeAll());
  const SmallVector<MDNode*> all(annotations->operands());
  annotations->clearOperands();
  for (MDNode* annotation : all) {
    GlobalVariable* reference = reference_in(*annotation);
    reference ? make_ordinary(*reference) : annotations->addOperand(annotation);
  }
  if (Function* handle_of = module.getFunction("llvm.nvvm.texsurf.handle.internal.p1")) {
    for (User* user : make_early_inc_range(handle_of->users())) {
      auto* call = cast<CallInst>(user);
      call->replaceAllUsesWith(IRBuilder<>(call).CreateLoad(call->getType(), call->getArgOperand(0)));
      call->eraseFromParent();
    }
    handle_of->eraseFromParent();
  }
  return true;
}

}  // namespace heddle::frontend

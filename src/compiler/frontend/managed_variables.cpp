#include "compiler/frontend/managed_variables.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "compiler/frontend/options.hpp"
#include "core/managed_abi.hpp"

namespace heddle::frontend {
namespace {

using namespace llvm;

/// What `__managed__` puts a variable in.
constexpr StringLiteral kSection = "heddle_managed";

GlobalVariable* add_beside(GlobalVariable& variable, Constant* value, const Twine& name) {
  return new GlobalVariable(*variable.getParent(), value->getType(), false, GlobalValue::ExternalLinkage, value, name,
                            nullptr, GlobalValue::NotThreadLocal, variable.getAddressSpace(), true);
}

void add_description(GlobalVariable& variable) {
  const uint64_t bytes = variable.getDataLayout().getTypeAllocSize(variable.getValueType());
  SmallVector<Constant*> fields{ConstantInt::get(Type::getInt64Ty(variable.getContext()), bytes)};
  Constant* initial = variable.getInitializer();
  if (!initial->isNullValue() && !isa<UndefValue>(initial)) fields.push_back(initial);
  add_beside(variable, ConstantStruct::getAnon(fields, true), variable.getName() + abi::kManagedSuffix)
      ->setAlignment(Align(sizeof bytes));
}

void indirect(GlobalVariable& variable) {
  const auto refuse = [&](const char* reason) {
    throw UsageError("the __managed__ variable '" + demangle(variable.getName()) + "' " + reason);
  };
  if (variable.getInitializer()->needsRelocation())
    refuse("is initialised with an address, which differs between the host and a device; set it at run time");
  add_description(variable);
  PointerType* pointer = PointerType::get(variable.getContext(), 0);
  GlobalVariable* slot = add_beside(variable, Constant::getNullValue(pointer), "");
  slot->setAlignment(Align(sizeof(void*)));

  convertUsersOfConstantsToInstructions(&variable);
  DenseMap<Function*, Value*> addresses;
  for (Use& use : make_early_inc_range(variable.uses())) {
    auto* user = dyn_cast<Instruction>(use.getUser());
    if (!user) continue;
    Value*& address = addresses[user->getFunction()];
    if (!address) {
      IRBuilder<> builder(&*user->getFunction()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      address = builder.CreateAddrSpaceCast(builder.CreateLoad(pointer, slot), variable.getType());
    }
    use.set(address);
  }
  variable.removeDeadConstantUsers();
  if (!variable.use_empty())
    refuse("has its address in an initialiser, but that is not a constant; set it at run time");
  SmallVector<DIGlobalVariableExpression*, 1> descriptions;
  variable.getDebugInfo(descriptions);
  for (const DIGlobalVariableExpression* description : descriptions) {
    LLVMContext& context = variable.getContext();
    slot->addDebugInfo(DIGlobalVariableExpression::get(context, description->getVariable(),
                                                       DIExpression::get(context, {dwarf::DW_OP_deref})));
  }
  slot->takeName(&variable);
  variable.eraseFromParent();
}

}  // namespace

bool indirect_managed_variables(Module& module) {
  SmallVector<GlobalVariable*> managed;
  for (GlobalVariable& variable : module.globals())
    if (variable.getSection() == kSection && !variable.isDeclaration()) managed.push_back(&variable);
  if (managed.empty()) return false;

  cantFail(module.materializeAll());
  removeFromUsedLists(module, [&](Constant* used) { return is_contained(managed, used); });
  for (GlobalVariable* variable : managed) indirect(*variable);
  return true;
}

}  // namespace heddle::frontend

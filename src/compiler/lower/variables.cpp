#include "compiler/lower/variables.hpp"

#include <llvm/IR/ReplaceConstant.h>

#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/lower/arguments.hpp"
#include "compiler/lower/link_library.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

using Variables = SetVector<GlobalVariable*>;

uint64_t size_of(const GlobalVariable& variable) {
  return variable.getDataLayout().getTypeAllocSize(variable.getValueType());
}

struct Layout {
  DenseMap<GlobalVariable*, uint64_t> offsets;
  uint64_t size = 0;

  /// Arrays start on a cache line, so that a whole vector of their elements lies in one.
  void add(GlobalVariable* variable) {
    if (offsets.contains(variable)) return;
    const uint64_t bytes = size_of(*variable);
    const Align alignment = std::max(variable->getAlign().valueOrOne(), Align(bytes >= 64 ? 64 : 16));
    offsets[variable] = alignTo(size, alignment);
    size = offsets[variable] + bytes;
  }
};

void expand_constant_uses(const Variables& variables) {
  const SmallVector<Constant*> constants(variables.begin(), variables.end());
  convertUsersOfConstantsToInstructions(constants);
}

Variables used_by(Function& function, const Variables& candidates) {
  Variables used;
  for (Instruction& instruction : instructions(function)) {
    for (Value* operand : instruction.operands()) {
      auto* variable = dyn_cast<GlobalVariable>(operand);
      if (variable && candidates.contains(variable)) used.insert(variable);
    }
  }
  return used;
}

Variables shared_variables(Module& module) {
  Variables variables;
  for (GlobalVariable& variable : module.globals()) {
    if (is_shared_variable(variable)) variables.insert(&variable);
  }
  return variables;
}

void replace_within(Function& function, GlobalVariable* variable, Value* address) {
  variable->replaceUsesWithIf(address, [&](Use& use) {
    auto* user = dyn_cast<Instruction>(use.getUser());
    return user && user->getFunction() == &function;
  });
}

/// `base` is a register, or None for the function's first argument.
void relocate(Function& function, const Variables& variables, Primitive base,
              function_ref<uint64_t(GlobalVariable*)> offset_of) {
  const Variables used = used_by(function, variables);
  if (used.empty()) return;
  Builder builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value* start = base == Primitive::None ? static_cast<Value*>(function.getArg(0)) : read_register(builder, base);
  for (GlobalVariable* variable : used) {
    Value* address = offset_by(builder, start, static_cast<int64_t>(offset_of(variable)));
    replace_within(function, variable, builder.CreateAddrSpaceCast(address, variable->getType()));
  }
}

void erase(const Variables& variables) {
  for (GlobalVariable* variable : variables) {
    variable->replaceAllUsesWith(PoisonValue::get(variable->getType()));
    variable->eraseFromParent();
  }
}

bool refers_to(const Constant* constant, const Variables& variables) {
  if (const auto* variable = dyn_cast<GlobalVariable>(constant)) return variables.contains(variable);
  if (isa<GlobalValue>(constant)) return false;
  return any_of(constant->operands(), [&](const Use& part) { return refers_to(cast<Constant>(part), variables); });
}

/// What the host or a kernel can write, and the constants that hold such a variable's address.
Variables per_device_variables(Module& module) {
  Variables variables;
  for (bool grew = true; grew;) {
    grew = false;
    for (GlobalVariable& variable : module.globals()) {
      if (!variable.hasInitializer()) continue;
      if (!variable.isConstant() || variable.isExternallyInitialized() ||
          refers_to(variable.getInitializer(), variables)) {
        grew |= variables.insert(&variable);
      }
    }
  }
  return variables;
}

void initialize(Builder& builder, Value* address, Constant* value, const Variables& variables) {
  if (value->isNullValue() || isa<UndefValue>(value)) return;
  Module& module = *builder.GetInsertBlock()->getModule();
  Type* type = value->getType();
  if (!type->isAggregateType()) {
    builder.CreateAlignedStore(value, address, Align(1));
  } else if (!refers_to(value, variables)) {
    auto* image = new GlobalVariable(module, type, true, GlobalValue::PrivateLinkage, value, "initial");
    builder.CreateMemCpy(address, Align(1), image, Align(1), module.getDataLayout().getTypeAllocSize(type));
  } else {
    for (unsigned index = 0; index < value->getNumOperands(); ++index) {
      initialize(builder, builder.CreateConstGEP2_32(type, address, 0, index), value->getAggregateElement(index),
                 variables);
    }
  }
}

}  // namespace

void localise_shared_tables(Module& module) {
  const Variables shared = shared_variables(module);
  Variables tables;
  for (GlobalVariable& variable : module.globals()) {
    if (variable.hasInitializer() && refers_to(variable.getInitializer(), shared)) tables.insert(&variable);
  }
  expand_constant_uses(tables);
  for (Function& function : module) {
    for (GlobalVariable* table : used_by(function, tables)) {
      Builder builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      AllocaInst* copy = new_variable(builder, table->getValueType());
      builder.CreateMemSet(copy, builder.getInt8(0), size_of(*table), Align(1));
      initialize(builder, copy, table->getInitializer(), shared);
      replace_within(function, table, builder.CreateAddrSpaceCast(copy, table->getType()));
    }
  }
  erase(tables);
}

void place_shared_variables(Module& module, ProgramInfo& program) {
  const Variables variables = shared_variables(module);
  expand_constant_uses(variables);
  const auto add_static = [&](Layout& layout, Function& function) {
    for (GlobalVariable* variable : used_by(function, variables)) {
      if (!variable->isDeclaration()) layout.add(variable);
    }
  };

  // A function that was not inlined cannot tell which kernel called it, so all such callers agree on where its
  // variables lie, and on where dynamic shared memory starts.
  Layout common;
  for (Function& function : module) {
    if (!is_kernel(function)) add_static(common, function);
  }
  const auto calls_functions = [](Function& function) {
    return !is_kernel(function) ||
           any_of(collect<CallInst>(function), [](CallInst* call) { return calls_device_function(*call); });
  };
  DenseMap<Function*, Layout> layouts;
  uint64_t common_size = common.size;
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    Layout& layout = layouts[&function];
    if (calls_functions(function)) layout = common;
    add_static(layout, function);
    if (calls_functions(function)) common_size = std::max(common_size, layout.size);
  }
  for (auto& [function, layout] : layouts) {
    layout.size = alignTo(calls_functions(*function) ? common_size : layout.size, 128);
  }

  for (KernelInfo& kernel : program.kernels) {
    if (kernel.unsupported) continue;
    Function* function = module.getFunction(kernel.name);
    kernel.fixed_shared_bytes = layouts[function].size;
    Variables reached;
    for (Function* callee : reachable_functions(*function)) reached.insert_range(used_by(*callee, variables));
    for (GlobalVariable* variable : reached) {
      // The device library's own variables do not count against the user's limit.
      if (variable->isDeclaration() || variable->hasAttribute(kLibraryAttribute)) continue;
      kernel.static_shared_bytes =
          alignTo(kernel.static_shared_bytes, variable->getAlign().valueOrOne()) + size_of(*variable);
    }
  }
  for (auto& [function, layout] : layouts) {
    relocate(*function, variables, Primitive::Shared,
             [&](GlobalVariable* variable) { return layout.offsets.lookup_or(variable, layout.size); });
  }
  erase(variables);
}

void place_global_variables(Module& module, ProgramInfo& program) {
  const Variables variables = per_device_variables(module);
  LLVMContext& context = module.getContext();
  auto* type = FunctionType::get(Type::getVoidTy(context), PointerType::get(context, 0), false);
  Function* initializer = Function::Create(type, GlobalValue::ExternalLinkage, kGlobalsInitializer, module);
  Builder builder(BasicBlock::Create(context, "", initializer));

  Layout layout;
  for (GlobalVariable* variable : variables) {
    layout.add(variable);
    const uint64_t offset = layout.offsets[variable];
    program.variables.push_back({variable->getName().str(), offset, size_of(*variable)});
    initialize(builder, offset_by(builder, initializer->getArg(0), static_cast<int64_t>(offset)),
               variable->getInitializer(), variables);
  }
  builder.CreateRetVoid();
  program.globals_bytes = layout.size;

  expand_constant_uses(variables);
  for (Function& function : module) {
    relocate(function, variables, &function == initializer ? Primitive::None : Primitive::Globals,
             [&](GlobalVariable* variable) { return layout.offsets[variable]; });
  }
  erase(variables);
}

}  // namespace heddle::compiler

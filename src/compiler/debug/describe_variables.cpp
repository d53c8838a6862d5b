#include "compiler/debug/describe_variables.hpp"

#include <llvm/ADT/StringSet.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DIBuilder.h>

#include "compiler/ir/debuggable.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/lower/arguments.hpp"
#include "compiler/lower/variables.hpp"
#include "core/cpu_abi.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// The place `offset` bytes after where a pointer points, and from there on as `rest` says.
DIExpression* behind_pointer(const DIExpression* rest, uint64_t offset = 0) {
  return DIExpression::prepend(rest, DIExpression::DerefBefore, static_cast<int64_t>(offset));
}

/// The variable's description, without the GPU's address space.
DIGlobalVariableExpression* description_of(GlobalVariable& variable) {
  SmallVector<DIGlobalVariableExpression*, 1> found;
  variable.getDebugInfo(found);
  if (found.empty()) return nullptr;
  if (found.front()->getExpression()->startsWithDeref()) return found.front();  // It is __managed__.
  LLVMContext& context = variable.getContext();
  return DIGlobalVariableExpression::get(context, found.front()->getVariable(), DIExpression::get(context, {}));
}

void find_users(Value& value, SetVector<Function*>& functions) {
  for (User* user : value.users()) {
    if (auto* instruction = dyn_cast<Instruction>(user)) {
      functions.insert(instruction->getFunction());
    } else if (isa<ConstantExpr>(user)) {
      find_users(*user, functions);
    }
  }
}

/// A variable of the module, as a function shows it.
struct Alias {
  GlobalVariable* variable;
  std::string name;
  DIType* type;
  DIExpression* place;
};

/// Adds to the start of one function. What it adds has no line, and so runs before a breakpoint on the function.
class Locals {
 public:
  explicit Locals(Function& function) : source_(function.getSubprogram()), builder_(function.getContext()) {
    builder_.SetInsertPoint(function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    builder_.SetCurrentDebugLocation({});
    for (Instruction* instruction : collect(function)) {
      for (DbgVariableRecord& record : filterDbgVars(instruction->getDbgRecordRange())) {
        if (record.getVariable()->getScope() == source_) names_.insert(record.getVariable()->getName());
        // A struct that is passed or returned in memory lies behind an argument, whose register is soon reused.
        if (!record.isDbgDeclare() || !isa_and_present<Argument>(record.getAddress())) continue;
        record.replaceVariableLocationOp(0U, keep(record.getAddress()));
        record.setExpression(behind_pointer(record.getExpression()));
      }
    }
  }

  void add_built_ins(DIType* triple) {
    using abi::BlockContext;
    AllocaInst* context = keep(read_register(builder_, Primitive::Context));
    const DIExpression* there = DIExpression::get(builder_.getContext(), {});
    declare("threadIdx", triple, context, behind_pointer(there, offsetof(BlockContext, thread_index)));
    declare("blockIdx", triple, context, behind_pointer(there, offsetof(BlockContext, block_index)));
    declare("blockDim", triple, context, behind_pointer(there, offsetof(BlockContext, block_dim)));
    declare("gridDim", triple, context, behind_pointer(there, offsetof(BlockContext, grid_dim)));
  }

  void add(const Alias& alias) { declare(alias.name, alias.type, keep(alias.variable), behind_pointer(alias.place)); }

 private:
  AllocaInst* keep(Value* pointer) {
    BasicBlock* entry = builder_.GetInsertBlock();
    auto* slot = new AllocaInst(pointer->getType(), 0, "", entry->begin());
    builder_.CreateStore(pointer, slot);
    return slot;
  }

  void declare(StringRef name, DIType* type, AllocaInst* slot, DIExpression* place) {
    if (!names_.insert(name).second) return;
    DIBuilder describer(*slot->getModule(), /*AllowUnresolved=*/false);
    DILocalVariable* variable =
        describer.createAutoVariable(source_, name, source_->getFile(), source_->getLine(), type);
    describer.insertDeclare(slot, variable, place, DILocation::get(slot->getContext(), source_->getLine(), 0, source_),
                            builder_.GetInsertPoint());
  }

  DISubprogram* source_;
  Builder builder_;
  StringSet<> names_;
};

/// The types for which Clang gives no description.
class Types {
 public:
  Types(Module& module, const DebugInfoFinder& known)
      : module_(module), known_(known), describer_(module, /*AllowUnresolved=*/false) {}

  DIType* triple() {
    return vector("uint3", describer_.createBasicType("unsigned int", 32, dwarf::DW_ATE_unsigned), 3);
  }

  /// The nearest to what the IR knows of `type`, which is not whether an integer is signed.
  DIType* guess(Type* type) {
    const uint64_t bits = type->isSized() ? module_.getDataLayout().getTypeAllocSizeInBits(type).getFixedValue() : 0;
    if (type->isArrayTy()) {
      const int64_t count = bits != 0 ? static_cast<int64_t>(type->getArrayNumElements()) : -1;
      return describer_.createArrayType(bits, 0, guess(type->getArrayElementType()),
                                        describer_.getOrCreateArray({describer_.getOrCreateSubrange(0, count)}));
    }
    if (type->isFloatTy()) return describer_.createBasicType("float", bits, dwarf::DW_ATE_float);
    if (type->isDoubleTy()) return describer_.createBasicType("double", bits, dwarf::DW_ATE_float);
    if (type->isIntegerTy(16)) return describer_.createBasicType("short", bits, dwarf::DW_ATE_signed);
    if (type->isIntegerTy(32)) return describer_.createBasicType("int", bits, dwarf::DW_ATE_signed);
    if (type->isIntegerTy(64)) return describer_.createBasicType("long", bits, dwarf::DW_ATE_signed);
    if (type->isPointerTy()) return describer_.createPointerType(nullptr, bits);
    if (auto* structure = dyn_cast<StructType>(type); structure && structure->hasName()) {
      if (DIType* found = find_struct(*structure, bits)) return found;
    }
    if (bits > 8) return guess(ArrayType::get(Type::getInt8Ty(type->getContext()), bits / 8));
    return describer_.createBasicType("char", 8, dwarf::DW_ATE_signed_char);
  }

 private:
  DIType* vector(StringRef name, DIType* element, unsigned count) {
    const uint64_t bits = element->getSizeInBits();
    SmallVector<Metadata*, 4> members;
    for (const unsigned index : seq(count)) {
      members.push_back(describer_.createMemberType(nullptr, StringRef("xyzw").substr(index, 1), nullptr, 0, bits, 0,
                                                    bits * index, DINode::FlagZero, element));
    }
    return describer_.createStructType(nullptr, name, nullptr, 0, bits * count, 0, DINode::FlagZero, nullptr,
                                       describer_.getOrCreateArray(members));
  }

  DIType* find_struct(const StructType& structure, uint64_t bits) {
    // The name is as in `struct.geometry::Point.3`.
    StringRef name = structure.getName().split('.').second.split('.').first;
    name = name.substr(name.rfind(':') + 1);
    const auto found = find_if(known_.types(), [&](DIType* type) {
      return isa<DICompositeType>(type) && type->getName() == name && type->getSizeInBits() == bits;
    });
    if (found != known_.types().end()) return *found;
    // One such as float4 is described only if a variable has it.
    const unsigned count = structure.getNumElements();
    const bool is_vector =
        count >= 1 && count <= 4 && name.ends_with(std::to_string(count)) && all_equal(structure.elements());
    return is_vector ? vector(name, guess(structure.getElementType(0)), count) : nullptr;
  }

  Module& module_;
  const DebugInfoFinder& known_;
  DIBuilder describer_;
};

void forget(Module& module, const DenseSet<const DIGlobalVariable*>& variables) {
  for (DICompileUnit* unit : module.debug_compile_units()) {
    SmallVector<Metadata*> rest;
    for (DIGlobalVariableExpression* description : unit->getGlobalVariables()) {
      if (!variables.contains(description->getVariable())) rest.push_back(description);
    }
    unit->replaceGlobalVariables(MDTuple::get(module.getContext(), rest));
  }
}

}  // namespace

DeviceVariables describe_as_locals(Module& module, const DebugInfoFinder& known) {
  Types types(module, known);
  DeviceVariables device_variables;
  DenseMap<const DISubprogram*, SmallVector<Alias, 0>> aliases;
  DenseSet<const DIGlobalVariable*> made_local;
  for (GlobalVariable& variable : module.globals()) {
    DIGlobalVariableExpression* description = description_of(variable);
    DIGlobalVariable* source = description ? description->getVariable() : nullptr;
    const auto* scope = source ? dyn_cast_if_present<DILocalScope>(source->getScope()) : nullptr;
    variable.eraseMetadata(LLVMContext::MD_dbg);
    if (!scope && !is_shared_variable(variable)) {
      if (!description) continue;
      variable.addDebugInfo(description);
      device_variables[variable.getName()] = description;
      continue;
    }

    Alias alias{&variable, "", nullptr, DIExpression::get(module.getContext(), {})};
    if (source) {
      alias = {&variable, source->getName().str(), source->getType(), description->getExpression()};
      made_local.insert(source);
    } else {  // It is `extern __shared__`, which is only a declaration.
      const std::string name = demangle(variable.getName());
      alias.name = name.substr(name.rfind(':') + 1);
      alias.type = types.guess(variable.getValueType());
    }
    SetVector<Function*> users;
    find_users(variable, users);
    for (Function* user : users) aliases[user->getSubprogram()].push_back(alias);
    if (scope) aliases[scope->getSubprogram()].push_back(alias);
  }
  forget(module, made_local);

  DIType* triple = types.triple();
  for (Function& function : module) {
    if (function.isDeclaration() || !is_debuggable(function)) continue;
    Locals locals(function);
    for (const Alias& alias : aliases.lookup(function.getSubprogram())) locals.add(alias);
    locals.add_built_ins(triple);
  }
  return device_variables;
}

void describe_device_variables(Module& module, const DeviceVariables& variables, const ProgramInfo& program) {
  Function* initializer = module.getFunction(kGlobalsInitializer);
  Builder builder(initializer->getEntryBlock().getTerminator());
  auto* start = new GlobalVariable(module, builder.getPtrTy(), false, GlobalValue::InternalLinkage,
                                   Constant::getNullValue(builder.getPtrTy()), "heddle.globals");
  builder.CreateStore(initializer->getArg(0), start, /*isVolatile=*/true);
  for (Function& kernel : module) {
    if (!is_kernel(kernel) || !is_debuggable(kernel)) continue;
    Builder entry(&kernel.getEntryBlock(), kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    entry.CreateStore(read_register(entry, Primitive::Globals), start, /*isVolatile=*/true);
  }
  for (const VariableInfo& variable : program.variables) {
    const DIGlobalVariableExpression* description = variables.lookup(variable.name);
    if (!description) continue;
    start->addDebugInfo(DIGlobalVariableExpression::get(module.getContext(), description->getVariable(),
                                                        behind_pointer(description->getExpression(), variable.offset)));
  }
}

}  // namespace heddle::compiler

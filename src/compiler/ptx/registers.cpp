#include "compiler/ptx/registers.hpp"

#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace heddle::compiler::ptx {

using namespace llvm;

namespace {

constexpr StringLiteral kLastingPrefix = "heddle.ptx.register.";

unsigned bits_of(const Declaration& declaration) {
  const std::optional<Type> type = Type::named(declaration.type);
  if (!type) throw Refusal("registers of type '." + declaration.type + "' are not supported");
  return type->total_bits();
}

}  // namespace

std::optional<Type> Type::named(StringRef name) {
  if (name == "pred") return kPredicate;
  const unsigned count = name.consume_back("x2") ? 2 : 1;
  if (name == "f16") return Type{Kind::Half, 16, count};
  if (name == "bf16") return Type{Kind::Bfloat, 16, count};
  unsigned bits = 0;
  if (count != 1 || name.substr(1).getAsInteger(10, bits)) return std::nullopt;
  if (name == "b128") return Type{Kind::Bits, bits};
  if (name == "f32" || name == "f64") return Type{Kind::Float, bits};
  const size_t kind = StringRef("bus").find(name.front());
  if (kind == StringRef::npos || !is_contained({8u, 16u, 32u, 64u}, bits)) return std::nullopt;
  return Type{static_cast<Kind>(kind), bits};
}

llvm::Type* Type::in(LLVMContext& context) const {
  if (kind != Kind::Float) return IntegerType::get(context, total_bits());
  return bits == 32 ? llvm::Type::getFloatTy(context) : llvm::Type::getDoubleTy(context);
}

Value* reinterpret(Builder& builder, Value* value, llvm::Type* type, bool is_signed) {
  if (value->getType() == type) return value;
  const auto integer_like = [&](llvm::Type* other) {
    return builder.getIntNTy(other->isPointerTy() ? 64 : other->getPrimitiveSizeInBits());
  };
  Value* bits = builder.CreateBitOrPointerCast(value, integer_like(value->getType()));
  return builder.CreateBitOrPointerCast(builder.CreateIntCast(bits, integer_like(type), is_signed), type);
}

void LastingRegisters::declare(const Statement& statement) {
  for (const Declaration& declaration : statement.registers) {
    if (statement.scopes[declaration.scope].is_closed) continue;
    latest_[declaration.name] = variable(declaration.name, bits_of(declaration));
  }
}

std::optional<Register> LastingRegisters::find(StringRef name) const {
  const auto found = latest_.find(name);
  return found == latest_.end() ? std::nullopt : std::optional(found->second);
}

Register LastingRegisters::variable(StringRef name, unsigned bits) {
  IntegerType* type = IntegerType::get(module_.getContext(), bits);
  return {module_.getOrInsertGlobal((kLastingPrefix + name + "." + Twine(bits)).str(), type), type};
}

void LastingRegisters::make_local(Module& module) {
  for (GlobalVariable& variable : make_early_inc_range(module.globals())) {
    if (!variable.getName().starts_with(kLastingPrefix)) continue;
    DenseMap<Function*, AllocaInst*> copies;
    for (Use& use : make_early_inc_range(variable.uses())) {
      Function* function = cast<Instruction>(use.getUser())->getFunction();
      AllocaInst*& copy = copies[function];
      if (!copy) {
        Builder builder(&function->getEntryBlock().front());
        copy = builder.CreateAlloca(variable.getValueType());
        builder.CreateStore(Constant::getNullValue(variable.getValueType()), copy);
      }
      use.set(copy);
    }
    for (const auto& [function, copy] : copies) {
      DominatorTree dominators(*function);
      PromoteMemToReg(copy, dominators);
    }
    variable.eraseFromParent();
  }
}

Names::Names(Builder& builder, const Statement& statement, LastingRegisters& lasting)
    : statement_(statement), lasting_(lasting) {
  lasting.declare(statement);
  for (const Declaration& declaration : statement.registers) {
    if (!statement.scopes[declaration.scope].is_closed) continue;
    add_register(builder, declaration.scope, declaration.name, bits_of(declaration));
  }
  for (const Line& line : statement.lines) {
    if (line.label.empty()) continue;
    BasicBlock*& block = labels_[{line.scope, line.label}];
    if (block) throw Refusal("the label '" + line.label + "' is defined twice");
    block = BasicBlock::Create(builder.getContext(), "", builder.GetInsertBlock()->getParent());
  }
}

Register Names::add_register(Builder& builder, Scope scope, const std::string& name, unsigned bits) {
  IntegerType* type = builder.getIntNTy(bits);
  const Register added = {builder.CreateAlloca(type), type};
  builder.CreateStore(Constant::getNullValue(type), added.storage);
  return registers_[{scope, name}] = added;
}

template <class T>
const T* Names::look_up(const Table<T>& table, Scope scope, const std::string& name) const {
  for (;; scope = statement_.scopes[scope].parent) {
    if (const auto found = table.find({scope, name}); found != table.end()) return &found->second;
    if (scope == 0) return nullptr;
  }
}

std::optional<Register> Names::find_register(Scope scope, const std::string& name) const {
  const Register* found = look_up(registers_, scope, name);
  return found ? *found : lasting_.find(name);
}

BasicBlock* Names::label(Scope scope, const std::string& name) const {
  if (BasicBlock* const* found = look_up(labels_, scope, name)) return *found;
  throw Refusal("the label '" + name + "' is not in the same asm statement");
}

}  // namespace heddle::compiler::ptx

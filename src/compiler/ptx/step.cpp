#include "compiler/ptx/step.hpp"

#include <llvm/ADT/StringExtras.h>

#include <bit>

namespace heddle::compiler::ptx {

using namespace llvm;
using Kind = Operand::Kind;

namespace {

/// PTX takes most modifiers in any order. This puts a shape first, then a count, and types last.
int place_in_spelling(StringRef modifier) {
  if (modifier == "tf32" || Type::named(modifier)) return 3;
  if (modifier.size() < 2 || !isDigit(modifier[1])) return 2;
  return modifier.front() == 'm' ? 0 : 1;
}

Constant* literal(LLVMContext& context, const Operand& operand, Type type) {
  const auto integer = static_cast<int64_t>(operand.bits);
  if (operand.kind == Kind::Integer && type.kind != Type::Kind::Float) {
    return ConstantInt::getSigned(llvm::Type::getInt64Ty(context), type.bits == 1 ? integer != 0 : integer);
  }
  if (operand.kind == Kind::Float && type.bits == 32) return ConstantInt::get(context, APInt(64, operand.bits));
  if (type.bits != 32 && type.bits != 64) return nullptr;
  const double value = operand.kind == Kind::Integer ? static_cast<double>(integer)
                       : operand.kind == Kind::Float ? std::bit_cast<float>(static_cast<uint32_t>(operand.bits))
                                                     : std::bit_cast<double>(operand.bits);
  return ConstantFP::get(Type{Type::Kind::Float, type.bits}.in(context), value);
}

}  // namespace

Step::Step(Builder& builder, const Line& line, Names& names, const Module& library)
    : builder(builder),
      names(names),
      scope(line.scope),
      library_(library),
      opcode_(line.opcode),
      operands_(line.operands) {
  opcode_.split(modifiers_, '.');
  name_ = modifiers_.front();
  modifiers_.erase(modifiers_.begin());
}

void Step::finish() const {
  if (!modifiers_.empty()) refuse("is not supported with '." + modifiers_.front() + "'");
  if (!operands_.empty()) refuse("has too many operands");
}

void Step::refuse(const Twine& reason) const {
  throw Refusal("the instruction '" + opcode_.str() + "' " +
                (reason.isTriviallyEmpty() ? "is not supported" : reason.str()));
}

StringRef Step::take_any(ArrayRef<StringRef> choices) {
  auto* found = find_if(modifiers_, [&](StringRef modifier) { return is_contained(choices, modifier); });
  if (found == modifiers_.end()) return {};
  const StringRef taken = *found;
  modifiers_.erase(found);
  return taken;
}

StringRef Step::take_one(ArrayRef<StringRef> choices) {
  const StringRef taken = take_any(choices);
  if (taken.empty()) refuse("needs one of ." + join(choices, ", ."));
  return taken;
}

void Step::take_cache_hints() {
  if (take("L2::cache_hint") && !operands_.empty()) operands_ = operands_.drop_back();
  erase_if(modifiers_, [](StringRef modifier) {
    return modifier.starts_with("L1::") || modifier.starts_with("L2::") ||
           is_contained({"ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc"}, modifier);
  });
}

bool Step::take_shared_space() {
  return take_any({"shared", "shared::cta", "global", "local", "const"}).starts_with("shared");
}

Type Step::take_type() {
  for (const StringRef modifier : modifiers_) {
    if (const std::optional<Type> type = Type::named(modifier); type && take(modifier)) return *type;
  }
  refuse("lacks a type that is supported");
}

AtomicOrdering Step::take_ordering() {
  return StringSwitch<AtomicOrdering>(take_any({"weak", "relaxed", "acquire", "release", "acq_rel", "sc"}))
      .Case("relaxed", AtomicOrdering::Monotonic)
      .Case("acquire", AtomicOrdering::Acquire)
      .Case("release", AtomicOrdering::Release)
      .Case("acq_rel", AtomicOrdering::AcquireRelease)
      .Case("sc", AtomicOrdering::SequentiallyConsistent)
      .Default(AtomicOrdering::NotAtomic);
}

SyncScope::ID Step::take_scope() {
  const bool is_block = take_any({"cta", "cluster", "gpu", "gl", "sys"}) == "cta";
  return builder.getContext().getOrInsertSyncScopeID(is_block ? "block" : "");
}

bool Step::has_real_type() const {
  return any_of(modifiers_, [](StringRef modifier) { return Type::named(modifier).value_or(kWord).is_real(); });
}

std::string Step::take_spelling() {
  std::multimap<int, StringRef> ordered = {{-1, name_}};
  for (const StringRef modifier : std::exchange(modifiers_, {})) ordered.emplace(place_in_spelling(modifier), modifier);
  return join(make_second_range(ordered), "_");
}

const Operand& Step::take_operand() {
  if (operands_.empty()) refuse("has too few operands");
  return operands_.consume_front();
}

Value* Step::address(bool is_shared) {
  const Operand& operand = take_operand();
  if (operand.kind != Kind::Address) refuse("needs an address in brackets");
  const Operand& base = operand.parts.front();
  Value* offset = builder.getInt64(operand.bits);
  if (Value* pointer = names.pointers.lookup(base.name)) return builder.CreatePtrAdd(pointer, offset);
  if (!is_shared) {
    return builder.CreatePtrAdd(builder.CreateIntToPtr(read(base, {Type::Kind::Bits, 64}), builder.getPtrTy()), offset);
  }
  // Signed, because the register may lie below the window if the offset brings it back.
  Value* within = builder.CreateSExt(read(base, kWord), builder.getInt64Ty());
  return builder.CreatePtrAdd(builder.CreatePtrAdd(shared_base(), within), offset);
}

Value* Step::read_name(const std::string& name) {
  if (const std::optional<Register> found = names.find_register(scope, name)) {
    return builder.CreateLoad(found->type, found->storage);
  }
  if (name == "WARP_SZ") return builder.getInt32(32);
  if (!name.starts_with('%')) refuse("reads '" + name + "', which is not a register");
  const auto [base, axis] = StringRef(name).drop_front().split('.');
  const bool is_coordinate =
      is_contained({"tid", "ntid", "ctaid", "nctaid"}, base) && is_contained({"x", "y", "z"}, axis);
  if (is_coordinate || name == "%laneid") {
    Module* module = builder.GetInsertBlock()->getModule();
    return builder.CreateCall(
        module->getOrInsertFunction("llvm.nvvm.read.ptx.sreg." + name.substr(1), builder.getInt32Ty()));
  }
  const std::string function = "__heddle_nvvm_read_ptx_sreg_" + name.substr(1);
  if (!find_function(function)) refuse("reads '" + name + "', which is not supported");
  return call(function, {});
}

Value* Step::read(const Operand& operand, Type type) {
  llvm::Type* wanted = type.in(builder.getContext());
  if (operand.kind == Kind::Name) {
    Value* value = reinterpret(builder, read_name(operand.name), wanted);
    if (operand.is_inverted && type.bits != 1) refuse("applies '!' to what is not a predicate");
    return operand.is_inverted ? builder.CreateNot(value) : value;
  }
  if (operand.kind == Kind::Vector && type.total_bits() % operand.parts.size() == 0) {
    const Type part = {Type::Kind::Bits, static_cast<unsigned>(type.total_bits() / operand.parts.size())};
    Value* whole = builder.getIntN(type.total_bits(), 0);
    for (const auto [index, element] : enumerate(operand.parts)) {
      whole = builder.CreateOr(
          builder.CreateShl(builder.CreateZExt(read(element, part), whole->getType()), index * part.bits), whole);
    }
    return reinterpret(builder, whole, wanted);
  }
  const bool is_literal = is_contained({Kind::Integer, Kind::Float, Kind::Double}, operand.kind);
  Constant* value = is_literal ? literal(builder.getContext(), operand, type) : nullptr;
  if (!value) refuse("has an operand that does not fit its type");
  return reinterpret(builder, value, wanted, true);
}

void Step::write(const Operand& operand, Value* value, bool is_signed) {
  const unsigned bits = value->getType()->getPrimitiveSizeInBits();
  if (operand.kind == Kind::Vector && bits % operand.parts.size() == 0) {
    const unsigned part = bits / operand.parts.size();
    Value* whole = reinterpret(builder, value, builder.getIntNTy(bits));
    for (const auto [index, element] : enumerate(operand.parts)) {
      write(element, builder.CreateTrunc(builder.CreateLShr(whole, index * part), builder.getIntNTy(part)), is_signed);
    }
  } else if (operand.name != "_") {
    const std::optional<Register> found = names.find_register(scope, operand.name);
    if (!found || operand.is_inverted) refuse("writes to what is not a register");
    builder.CreateStore(reinterpret(builder, value, found->type, is_signed), found->storage);
  }
}

ArrayRef<Operand> Step::elements(const Operand& operand, size_t count) const {
  const ArrayRef<Operand> parts = operand.kind == Kind::Vector ? ArrayRef(operand.parts) : ArrayRef(operand);
  if (parts.size() != count) refuse("needs a vector of length " + Twine(count));
  return parts;
}

void Step::write_pair(const Operand& operand, Value* first, Value* second) {
  if (operand.kind != Kind::Pair) return write(operand, first);
  write(operand.parts[0], first);
  write(operand.parts[1], second);
}

const Function* Step::find_function(const Twine& function) const { return library_.getFunction(function.str()); }

Value* Step::call(const Twine& function, ArrayRef<Value*> arguments) {
  const Function* callee = find_function(function);
  if (!callee || callee->arg_size() != arguments.size()) refuse();
  Values passed;
  for (const auto [argument, parameter] : zip(arguments, callee->args())) {
    passed.push_back(reinterpret(builder, argument, parameter.getType()));
  }
  Module* module = builder.GetInsertBlock()->getModule();
  return builder.CreateCall(
      module->getOrInsertFunction(callee->getName(), callee->getFunctionType(), callee->getAttributes()), passed);
}

void translate_by_library(Step& step) {
  Builder& builder = step.builder;
  step.take("sync");
  step.take("aligned");
  const bool is_shared = step.take_shared_space();
  const std::string name = "__heddle_ptx_" + step.take_spelling();
  const Function* function = step.find_function(name);
  if (!function) step.refuse();

  const Operand* result = function->getReturnType()->isVoidTy() ? nullptr : &step.take_operand();
  Step::Values arguments;
  SmallVector<std::tuple<const Operand*, Value*, llvm::Type*>> outputs;
  for (const Argument& parameter : function->args()) {
    const uint64_t array_bytes = parameter.getDereferenceableBytes();
    if (!parameter.getType()->isPointerTy()) {
      const auto kind = parameter.getType()->isFloatingPointTy() ? Type::Kind::Float : Type::Kind::Bits;
      arguments.push_back(step.source({kind, parameter.getType()->getScalarSizeInBits()}));
    } else if (array_bytes == 0) {
      arguments.push_back(step.address(is_shared));
    } else {
      const unsigned bytes = parameter.getParamAlign().valueOrOne().value();
      IntegerType* type = builder.getIntNTy(8 * bytes);
      BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
      Value* array = Builder(&entry, entry.begin()).CreateAlloca(ArrayType::get(type, array_bytes / bytes));
      for (const auto [index, element] : enumerate(step.elements(step.take_operand(), array_bytes / bytes))) {
        Value* place = builder.CreateConstGEP1_32(type, array, index);
        if (arguments.empty() && !result) {
          outputs.emplace_back(&element, place, type);
        } else {
          builder.CreateStore(step.read(element, {Type::Kind::Bits, 8 * bytes}), place);
        }
      }
      arguments.push_back(array);
    }
  }
  Value* returned = step.call(name, arguments);
  if (result) step.write(*result, returned);
  for (const auto& [operand, place, type] : outputs) step.write(*operand, builder.CreateLoad(type, place));
}

}  // namespace heddle::compiler::ptx

#include "compiler/ptx/inline_ptx.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/device_library/bitcode.hpp"
#include "compiler/lower/arguments.hpp"
#include "compiler/ptx/step.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace ptx {
namespace {

constexpr StringLiteral kRefusalAttribute = "heddle-ptx-refusal";

/// What `$N` stands for.
struct Binding {
  char constraint;
  llvm::Type* type;
  std::optional<unsigned> argument, result;

  bool is_immediate() const { return constraint == 'n' || constraint == 'i'; }
  unsigned register_bits() const {
    const unsigned least = constraint == 'h' ? 16 : constraint == 'r' ? 32 : constraint == 'l' ? 64 : 1;
    return std::max(least, type->isPointerTy() ? 64 : static_cast<unsigned>(type->getPrimitiveSizeInBits()));
  }
};

const InlineAsm& assembly_of(const CallBase& call) { return *cast<InlineAsm>(call.getCalledOperand()); }

SmallVector<Binding> bindings_of(const CallBase& call) {
  SmallVector<Binding> bindings;
  unsigned arguments = 0;
  for (const InlineAsm::ConstraintInfo& info : assembly_of(call).ParseConstraints()) {
    if (info.Type == InlineAsm::isClobber) continue;
    if (info.isIndirect || info.Type == InlineAsm::isLabel || info.Codes.empty()) {
      throw Refusal("only operands in registers and constants are supported");
    }
    const StringRef code = info.Codes.front();
    if (const unsigned index = bindings.size(); info.Type == InlineAsm::isOutput) {
      llvm::Type* type = call.getType();
      bindings.push_back({code.front(), type->isStructTy() ? type->getStructElementType(index) : type, {}, index});
    } else {
      if (unsigned tied = 0; !code.getAsInteger(10, tied)) bindings[tied].argument = arguments;
      bindings.push_back({code.front(), call.getArgOperand(arguments)->getType(), arguments, {}});
      ++arguments;
    }
    if (!bindings.back().type->isSingleValueType()) throw Refusal("an operand is not a scalar");
  }
  return bindings;
}

/// Undoes LLVM's escapes, and writes constants into the text as the GPU's compiler would.
Statement parse_statement(const CallBase& call) {
  const SmallVector<Binding> bindings = bindings_of(call);
  std::string text;
  for (StringRef rest = assembly_of(call).getAsmString(); !rest.empty();) {
    if (!rest.consume_front("$") || rest.starts_with("$")) {
      text += rest.front();
      rest = rest.drop_front();
      continue;
    }
    if (rest.consume_front("{:uid}")) continue;  // Labels are a statement's own anyway.
    unsigned index = 0;
    const bool has_modifier = rest.consume_front("{");
    if (rest.consumeInteger(10, index) || index >= bindings.size()) throw Refusal("an operand's number is wrong");
    if (has_modifier) rest = rest.split('}').second;
    const Binding& binding = bindings[index];
    const auto* constant = binding.is_immediate() && binding.argument
                               ? dyn_cast<ConstantInt>(call.getArgOperand(*binding.argument))
                               : nullptr;
    if (!constant) {
      text += "$" + std::to_string(index);
    } else {
      text += toString(constant->getValue(), 10, constant->getBitWidth() > 1);
    }
  }
  return parse(text);
}

void translate_line(Builder& builder, const Line& line, Names& names, const Module& library) {
  if (!line.label.empty()) {
    BasicBlock* block = names.label(line.scope, line.label);
    builder.CreateBr(block);
    return builder.SetInsertPoint(block);
  }
  Step step(builder, line, names, library);
  BasicBlock* after = nullptr;
  if (!line.guard.name.empty()) {
    Function* function = builder.GetInsertBlock()->getParent();
    BasicBlock* guarded = BasicBlock::Create(builder.getContext(), "", function);
    after = BasicBlock::Create(builder.getContext(), "", function);
    builder.CreateCondBr(step.read(line.guard, kPredicate), guarded, after);
    builder.SetInsertPoint(guarded);
  }
  const bool is_done = translate_integer(step) || translate_floating(step) || translate_comparison(step) ||
                       translate_memory(step) || translate_control(step) || translate_video(step);
  if (!is_done) translate_by_library(step);
  step.finish();
  if (!after) return;
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
}

/// Whether the statement has `name` among the destinations of any instruction.
bool may_write(const Statement& statement, const std::string& name) {
  return any_of(statement.lines,
                [&](const Line& line) { return !line.operands.empty() && line.operands.front().name == name; });
}

void define(Function& function, const CallBase& call, const Statement& statement, LastingRegisters& lasting,
            const Module& library) {
  Builder builder(BasicBlock::Create(function.getContext(), "", &function));
  Names names(builder, statement, lasting);
  const SmallVector<Binding> bindings = bindings_of(call);
  SmallVector<Register> registers;
  for (const auto [index, binding] : enumerate(bindings)) {
    const std::string name = "$" + std::to_string(index);
    registers.push_back(names.add_register(builder, 0, name, binding.register_bits()));
    if (!binding.argument) continue;
    Value* value = function.getArg(*binding.argument);
    builder.CreateStore(reinterpret(builder, value, registers.back().type), registers.back().storage);
    if (value->getType() == builder.getPtrTy() && !binding.result && !may_write(statement, name))
      names.pointers[name] = value;
  }

  for (const Line& line : statement.lines) translate_line(builder, line, names, library);
  // An empty statement is there to restrain the compiler.
  if (assembly_of(call).getAsmString().trim().empty() && call.getType()->isVoidTy()) {
    builder.CreateFence(AtomicOrdering::SequentiallyConsistent, SyncScope::SingleThread);
  }

  Step::Values results;
  for (const auto [binding, place] : zip(bindings, registers)) {
    if (binding.result)
      results.push_back(reinterpret(builder, builder.CreateLoad(place.type, place.storage), binding.type));
  }
  if (results.size() > 1) {
    builder.CreateAggregateRet(results.data(), results.size());
  } else {
    builder.CreateRet(results.empty() ? nullptr : results.front());
  }
}

void refuse(CallBase& call, const Refusal& refusal) {
  call.addFnAttr(Attribute::get(call.getContext(), kRefusalAttribute, refusal.what()));
  // Two refused statements must not be merged into one without a line.
  call.setCannotMerge();
}

}  // namespace
}  // namespace ptx

void translate_inline_ptx(Module& module) {
  // All are parsed first, since a register may be declared in a function that comes later in the module.
  ptx::LastingRegisters lasting(module);
  std::vector<std::pair<CallBase*, ptx::Statement>> statements;
  for (Function& function : module) {
    for (CallBase* call : collect<CallBase>(function)) {
      if (!call->isInlineAsm()) continue;
      try {
        ptx::Statement statement = ptx::parse_statement(*call);
        lasting.declare(statement);
        statements.emplace_back(call, std::move(statement));
      } catch (const ptx::Refusal& refusal) {
        ptx::refuse(*call, refusal);
      }
    }
  }
  if (statements.empty()) return;

  const auto library =
      cantFail(getLazyBitcodeModule(MemoryBufferRef(device_library_bitcode(), "library"), module.getContext()));
  for (const auto& [call, statement] : statements) {
    Function* function = Function::Create(call->getFunctionType(), GlobalValue::InternalLinkage, "heddle.ptx", module);
    function->setConvergent();
    function->setDoesNotThrow();
    try {
      ptx::define(*function, *call, statement, lasting, *library);
      call->setAttributes({});
      call->setCalledFunction(function);
    } catch (const ptx::Refusal& refusal) {
      function->eraseFromParent();
      ptx::refuse(*call, refusal);
    }
  }
}

void finish_inline_ptx(Module& module) {
  ptx::LastingRegisters::make_local(module);
  for (Function& function : module) {
    if (!is_kernel(function)) continue;
    for (IntrinsicInst* call : collect<IntrinsicInst>(function)) {
      if (call->getIntrinsicID() != Intrinsic::nvvm_exit) continue;
      BasicBlock* block = call->getParent();
      changeToUnreachable(call);
      ReplaceInstWithInst(block->getTerminator(), ReturnInst::Create(module.getContext()));
    }
  }
}

std::string why_untranslated(const CallBase& statement) {
  return ("this inline PTX cannot run on the CPU: " + statement.getFnAttr(ptx::kRefusalAttribute).getValueAsString() +
          "; write it in CUDA C++ instead")
      .str();
}

}  // namespace heddle::compiler

#include "compiler/check/sites.hpp"

#include <llvm/Demangle/Demangle.h>

#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/ir/source_location.hpp"
#include "compiler/lower/variables.hpp"

namespace heddle::compiler {

using namespace llvm;

SmallVector<MemoryAccess> find_accesses(Function& function) {
  SmallVector<MemoryAccess> found;
  for (Instruction& instruction : instructions(function)) {
    const auto add = [&](Value* address, Type* type, Align alignment, bool writes) {
      Value* bytes = Builder(&instruction).getInt64(function.getDataLayout().getTypeStoreSize(type));
      found.push_back({&instruction, address, bytes, alignment, writes});
    };
    if (isa<LoadInst, StoreInst>(instruction)) {
      add(getLoadStorePointerOperand(&instruction), getLoadStoreType(&instruction), getLoadStoreAlignment(&instruction),
          isa<StoreInst>(instruction));
    } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
      Type* type = instruction.getOperand(1)->getType();
      add(instruction.getOperand(0), type, function.getDataLayout().getABITypeAlign(type), true);
    } else if (auto* fill = dyn_cast<MemIntrinsic>(&instruction)) {
      if (auto* copy = dyn_cast<MemTransferInst>(fill))
        found.push_back({copy, copy->getRawSource(), copy->getLength(), copy->getSourceAlign().valueOrOne(), false});
      found.push_back({fill, fill->getRawDest(), fill->getLength(), fill->getDestAlign().valueOrOne(), true});
    }
  }
  return found;
}

bool orders_threads(const Instruction& instruction) {
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) return isStrongerThanMonotonic(load->getOrdering());
  if (const auto* store = dyn_cast<StoreInst>(&instruction)) return isStrongerThanMonotonic(store->getOrdering());
  if (const auto* update = dyn_cast<AtomicRMWInst>(&instruction)) return isStrongerThanMonotonic(update->getOrdering());
  if (const auto* swap = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return isStrongerThanMonotonic(swap->getSuccessOrdering());
  return isa<FenceInst>(instruction) ||
         is_contained({Primitive::Barrier, Primitive::WarpBarrier, Primitive::Shuffle, Primitive::Ballot},
                      primitive_of(&instruction));
}

Sites::Sites(Module& module) : module_(module) {
  Builder builder(module.getContext());
  Type* word = builder.getInt32Ty();
  type_ = StructType::get(builder.getPtrTy(), word, word, word, word, word);
  placeholder_ = cast<GlobalVariable>(module.getOrInsertGlobal("heddle.sites", type_));
  // Loads and stores may pass a test, since it reads none of what the kernel can.
  Function* check = module.getFunction("__heddle_check");
  check->setOnlyAccessesInaccessibleMemory();
  check->setWillReturn();
  check->setNotConvergent();
}

Constant* Sites::text(StringRef value) {
  Constant*& text = texts_[value];
  if (!text) text = Builder(module_.getContext()).CreateGlobalString(value, "", 0, &module_);
  return text;
}

Sites::Site Sites::add(const Instruction& at, abi::Test test, bool writes, Align alignment) {
  Builder builder(module_.getContext());
  const Diagnostic place = diagnose(at, "");
  const auto index = static_cast<unsigned>(rows_.size());
  rows_.push_back(ConstantStruct::get(type_, text(place.file), builder.getInt32(place.line), builder.getInt32(index),
                                      builder.getInt32(static_cast<uint32_t>(test)), builder.getInt32(writes ? 1 : 0),
                                      builder.getInt32(alignment.value())));
  return {ConstantExpr::getGetElementPtr(type_, placeholder_, builder.getInt64(index)), index};
}

Constant* Sites::describe(const Value& variable) {
  const auto* global = dyn_cast<GlobalVariable>(&variable);
  const char* kind = !global                        ? "local"
                     : !is_shared_variable(*global) ? "device"
                     : global->isDeclaration()      ? "dynamic shared"
                                                    : "shared";
  // LLVM adds suffixes after a dot, and a static variable's name starts with its function's.
  const std::string whole = demangle(variable.getName().split('.').first);
  const StringRef own = StringRef(whole).contains("::") ? StringRef(whole).rsplit("::").second : StringRef(whole);
  return text(own.empty() ? (Twine("a ") + kind + " variable").str()
                          : (Twine("the ") + kind + " variable '" + own + "'").str());
}

void Sites::finish() {
  Constant* rows = ConstantArray::get(ArrayType::get(type_, rows_.size()), rows_);
  placeholder_->replaceAllUsesWith(
      new GlobalVariable(module_, rows->getType(), true, GlobalValue::InternalLinkage, rows));
  placeholder_->eraseFromParent();
}

Value* Sites::call(Builder& builder, StringRef name, ArrayRef<Value*> arguments) const {
  Function* function = module_.getFunction((kFunctionPrefix + name).str());
  const auto generic = map_to_vector(arguments, [&](Value* argument) {
    return argument->getType()->isPointerTy() ? builder.CreateAddrSpaceCast(argument, builder.getPtrTy()) : argument;
  });
  return builder.CreateCall(function, generic);
}

void Sites::test(Builder& builder, ArrayRef<Value*> arguments) const {
  builder.CreateCall(module_.getFunction("__heddle_check"), arguments);
}

}  // namespace heddle::compiler

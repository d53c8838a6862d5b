#include "compiler/gpu/memory_model.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/llvm_passes.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// The name of a function at global scope, without its template arguments and parameters. Empty for any other.
StringRef global_name(const Function& function) {
  StringRef name = function.getName();
  size_t length = 0;
  if (!name.consume_front("_Z")) return {};
  name.consume_front("L");
  return name.consumeInteger(10, length) ? StringRef() : name.take_front(length);
}

/// LLVM would copy an `int4` in two halves. If one side is cast from an array, Clang gives it only the array's
/// alignment, and LLVM would then take the other side in pieces as small.
void widen_aligned_copies(Function& function) {
  constexpr uint64_t kWidest = 16, kLargest = 64;
  for (MemCpyInst* copy : collect<MemCpyInst>(function)) {
    const auto* length = dyn_cast<ConstantInt>(copy->getLength());
    const uint64_t bytes = length ? length->getZExtValue() : 0;
    const Align to = commonAlignment(copy->getDestAlign().valueOrOne(), kWidest),
                from = commonAlignment(copy->getSourceAlign().valueOrOne(), kWidest);
    if (bytes == 0 || bytes > kLargest || bytes % kWidest != 0 || std::max(to, from) < kWidest) continue;
    Builder builder(copy);
    Type* const piece = FixedVectorType::get(builder.getInt32Ty(), kWidest / 4);
    SmallVector<Value*> pieces;
    for (uint64_t index = 0; index < bytes / kWidest; ++index) {
      pieces.push_back(builder.CreateAlignedLoad(piece, builder.CreateConstGEP1_64(piece, copy->getRawSource(), index),
                                                 from, copy->isVolatile()));
    }
    for (const auto [index, value] : enumerate(pieces)) {
      builder.CreateAlignedStore(value, builder.CreateConstGEP1_64(piece, copy->getRawDest(), index), to,
                                 copy->isVolatile());
    }
    copy->eraseFromParent();
  }
}

/// `__ldg` goes through the read-only cache. `__ldcg` must see other blocks' stores, so it must miss the first level.
void apply_load_hint(Function& function) {
  const StringRef name = global_name(function);
  if (name != "__ldg" && name != "__ldcg") return;
  for (LoadInst* load : collect<LoadInst>(function)) {
    if (!isa<Argument>(getUnderlyingObject(load->getPointerOperand()))) continue;
    if (name == "__ldg") {
      load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(function.getContext(), {}));
    } else {
      load->setVolatile(true);
    }
  }
}

/// The operation and type of PTX's `atom`, without the width, or empty if it has none. Subtraction is an addition.
std::string atom_operation(AtomicRMWInst::BinOp operation, uint64_t bits) {
  using enum AtomicRMWInst::BinOp;
  static const DenseMap<AtomicRMWInst::BinOp, const char*> kNames = {
      {Xchg, "exch.b"},    {Add, "add.u"},      {Sub, "add.u"}, {FAdd, "add.f"}, {And, "and.b"},
      {Or, "or.b"},        {Xor, "xor.b"},      {Max, "max.s"}, {Min, "min.s"},  {UMax, "max.u"},
      {UIncWrap, "inc.u"}, {UDecWrap, "dec.u"}, {UMin, "min.u"}};
  const bool wraps = operation == UIncWrap || operation == UDecWrap;
  return bits == 32 || (bits == 64 && !wraps) ? kNames.lookup_or(operation, "") : "";
}

/// LLVM makes the others loops of a compare-and-swap, which is system-wide already.
void widen_to_system(AtomicRMWInst* atomic) {
  Type* const type = atomic->getType();
  const uint64_t bits = atomic->getDataLayout().getTypeSizeInBits(type);
  const std::string operation = atom_operation(atomic->getOperation(), bits);
  if (operation.empty() || type->isVectorTy()) return;
  Builder builder(atomic);
  Value *address = atomic->getPointerOperand(), *operand = atomic->getValOperand();
  if (atomic->getOperation() == AtomicRMWInst::Sub) operand = builder.CreateNeg(operand);
  const std::string kind(1, type->isFloatingPointTy() ? "fd"[bits / 64] : "rl"[bits / 64]);
  InlineAsm* const atom = InlineAsm::get(FunctionType::get(type, {address->getType(), type}, false),
                                         "atom.sys." + operation + std::to_string(bits) + " $0, [$1], $2;",
                                         "=" + kind + ",l," + kind + ",~{memory}", true);
  replace(atomic, builder.CreateCall(atom, {address, operand}));
}

/// LLVM makes every `atom` but a compare-and-swap relaxed, whatever order it was given.
void order_by_fences(AtomicRMWInst* atomic) {
  const AtomicOrdering order = atomic->getOrdering();
  if (isReleaseOrStronger(order)) {
    const bool is_total = order == AtomicOrdering::SequentiallyConsistent;
    Builder(atomic).CreateFence(is_total ? order : AtomicOrdering::AcquireRelease);
  }
  if (isAcquireOrStronger(order)) Builder(atomic->getNextNode()).CreateFence(AtomicOrdering::AcquireRelease);
  atomic->setOrdering(AtomicOrdering::Monotonic);
}

/// Clang drops an atomic's scope. LLVM then makes a compare-and-swap system-wide, which is slow, and every other atomic
/// device-wide, which may be too narrow. Only CUDA's own functions still tell their scope, by their names.
void restore_atomics(Function& function) {
  const StringRef name = global_name(function);
  const bool is_within_device = name.starts_with("atomic") && !name.ends_with("_system");
  for (AtomicRMWInst* atomic : collect<AtomicRMWInst>(function)) {
    order_by_fences(atomic);
    if (!is_within_device) widen_to_system(atomic);
  }
  if (name == "atomicCAS" || name == "atomicCAS_block") {
    const SyncScope::ID scope = function.getContext().getOrInsertSyncScopeID(name == "atomicCAS" ? "device" : "block");
    for (AtomicCmpXchgInst* swap : collect<AtomicCmpXchgInst>(function)) swap->setSyncScopeID(scope);
  }
}

bool orders_threads(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (!call) return isa<FenceInst>(instruction);
  const auto* assembly = dyn_cast<InlineAsm>(call->getCalledOperand());
  const StringRef text = assembly                   ? StringRef(assembly->getAsmString())
                         : isa<IntrinsicInst>(call) ? call->getCalledOperand()->getName()
                                                    : StringRef();
  return text.contains("bar") || text.contains("fence");
}

/// `__restrict__` does not stop other threads from reading and writing, but for it LLVM would move or drop an access
/// across a barrier. What is only read keeps it, and with it the read-only cache.
void forget_restrict_across_barriers(Module& module) {
  const auto is_restricted = [](const Argument& argument) {
    return argument.hasNoAliasAttr() && !argument.hasStructRetAttr() && !argument.onlyReadsMemory();
  };
  for (Function& function : module) {
    if (none_of(function.args(), is_restricted)) continue;
    const bool synchronises = any_of(reachable_functions(function),
                                     [](Function* callee) { return any_of(instructions(*callee), orders_threads); });
    for (Argument& argument : function.args()) {
      if (synchronises && is_restricted(argument)) argument.removeAttr(Attribute::NoAlias);
    }
  }
}

/// Clang puts every `const` table in constant memory, which holds only 64 KiB and serves a warp one address at a time.
void move_tables_to_global_memory(Module& module) {
  for (GlobalVariable& table : make_early_inc_range(module.globals())) {
    if (table.getAddressSpace() != NVPTXAS::ADDRESS_SPACE_CONST || !table.hasDefinitiveInitializer() ||
        !table.isConstant()) {
      continue;
    }
    auto* moved = new GlobalVariable(module, table.getValueType(), true, table.getLinkage(), table.getInitializer(), "",
                                     &table, GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_GLOBAL);
    moved->copyAttributesFrom(&table);
    moved->takeName(&table);
    // Clang refers to a variable only through a cast to a generic pointer, with which this cast folds.
    table.replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(moved, table.getType()));
    table.eraseFromParent();
  }
}

/// As under nvcc, a program may keep any type there, whichever it declared.
void align_dynamic_shared_memory(Module& module) {
  for (GlobalVariable& array : module.globals()) {
    if (array.isDeclaration() && array.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED) {
      array.setAlignment(std::max(array.getAlign().valueOrOne(), Align(16)));
    }
  }
}

}  // namespace

void adopt_cuda_memory_model(Module& module) {
  move_tables_to_global_memory(module);
  align_dynamic_shared_memory(module);
  for (Function& function : module) widen_aligned_copies(function);
  // These show which loads go through an argument, and which arguments are only read.
  run_llvm_passes(module, "function(sroa<preserve-cfg>),cgscc(function-attrs)");
  for (Function& function : module) {
    apply_load_hint(function);
    restore_atomics(function);
  }
  forget_restrict_across_barriers(module);
}

}  // namespace heddle::compiler

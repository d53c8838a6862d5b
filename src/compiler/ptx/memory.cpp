// Loads, stores, atomics, copies and address spaces.
#include "compiler/ptx/step.hpp"

namespace heddle::compiler::ptx {

using namespace llvm;

namespace {

constexpr Type kAddress = {Type::Kind::Bits, 64};

/// The modifiers of a load or store.
struct Access {
  bool is_volatile;
  bool is_shared;
  AtomicOrdering ordering;
  SyncScope::ID scope;
  Type type;
  unsigned count = 1;

  /// Programs poll with the loads that pass by a GPU's nearest cache, so those count as volatile.
  explicit Access(Step& step)
      : is_volatile(!step.take_any({"volatile", "mmio"}).empty() ||
                    (step.name() == "ld" && !step.has("nc") && (step.has("cv") || step.has("cg")))),
        is_shared(step.take_shared_space()),
        ordering(step.take_ordering()),
        scope(step.take_scope()),
        type(step.take_type()) {
    step.take_cache_hints();
    step.take_any({"v2", "v4", "v8"}).substr(1).getAsInteger(10, count);
    const auto one_way = step.name() == "st" ? AtomicOrdering::Release : AtomicOrdering::Acquire;
    if (type.bits < 8 ||
        (is_atomic() && (bytes() > 16 || (ordering != AtomicOrdering::Monotonic && ordering != one_way))))
      step.refuse();
  }

  /// An atomic vector moves as one integer, since CUB's scans count on its flag and value arriving together.
  bool is_atomic() const { return ordering != AtomicOrdering::NotAtomic; }
  unsigned bytes() const { return count * type.total_bits() / 8; }
};

void load(Step& step) {
  Builder& builder = step.builder;
  const Access access(step);
  const Operand& result = step.take_operand();
  const ArrayRef<Operand> elements = step.elements(result, access.count);
  Value* address = step.address(access.is_shared);
  if (access.is_atomic()) {
    LoadInst* whole = builder.CreateAlignedLoad(builder.getIntNTy(8 * access.bytes()), address, Align(access.bytes()),
                                                access.is_volatile);
    whole->setAtomic(access.ordering, access.scope);
    return step.write(result, whole, access.type.is_signed());
  }
  llvm::Type* type = access.type.in(builder.getContext());
  for (const auto [index, element] : enumerate(elements)) {
    Value* place = builder.CreateConstGEP1_32(type, address, index);
    step.write(element, builder.CreateLoad(type, place, access.is_volatile), access.type.is_signed());
  }
}

void store(Step& step) {
  Builder& builder = step.builder;
  const Access access(step);
  Value* address = step.address(access.is_shared);
  const Operand& source = step.take_operand();
  const ArrayRef<Operand> elements = step.elements(source, access.count);
  if (access.is_atomic()) {
    Value* whole = step.read(source, access.count == 1 ? access.type : Type{Type::Kind::Bits, 8 * access.bytes()});
    whole = builder.CreateBitCast(whole, builder.getIntNTy(8 * access.bytes()));
    return builder.CreateAlignedStore(whole, address, Align(access.bytes()), access.is_volatile)
        ->setAtomic(access.ordering, access.scope);
  }
  for (const auto [index, element] : enumerate(elements)) {
    Value* value = step.read(element, access.type);
    builder.CreateStore(value, builder.CreateConstGEP1_32(value->getType(), address, index), access.is_volatile);
  }
}

AtomicRMWInst::BinOp update_named(StringRef name, Type type) {
  return StringSwitch<AtomicRMWInst::BinOp>(name)
      .Case("add", type.is_real() ? AtomicRMWInst::FAdd : AtomicRMWInst::Add)
      .Case("min", type.is_signed() ? AtomicRMWInst::Min : AtomicRMWInst::UMin)
      .Case("max", type.is_signed() ? AtomicRMWInst::Max : AtomicRMWInst::UMax)
      .Case("inc", AtomicRMWInst::UIncWrap)
      .Case("dec", AtomicRMWInst::UDecWrap)
      .Case("and", AtomicRMWInst::And)
      .Case("or", AtomicRMWInst::Or)
      .Case("xor", AtomicRMWInst::Xor)
      .Default(AtomicRMWInst::Xchg);
}

void atomic(Step& step) {
  Builder& builder = step.builder;
  const StringRef name = step.take_one({"add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"});
  const bool is_shared = step.take_shared_space();
  AtomicOrdering ordering = step.take_ordering();
  if (ordering == AtomicOrdering::NotAtomic) ordering = AtomicOrdering::Monotonic;
  const SyncScope::ID scope = step.take_scope();
  const Type type = step.take_type();
  if (type.bits < 16 || type.bits > 64 || (type.is_real() && name != "add")) step.refuse();
  step.take_cache_hints();
  const Operand* result = step.name() == "atom" ? &step.take_operand() : nullptr;
  Value *address = step.address(is_shared), *operand = step.source(type), *old = nullptr;
  const Align alignment(type.total_bits() / 8);
  if (name == "cas") {
    const AtomicOrdering on_failure = AtomicCmpXchgInst::getStrongestFailureOrdering(ordering);
    old = builder.CreateExtractValue(
        builder.CreateAtomicCmpXchg(address, operand, step.source(type), alignment, ordering, on_failure, scope), 0);
  } else if (type.is_narrow() && step.take("noftz")) {
    if (isReleaseOrStronger(ordering)) builder.CreateFence(AtomicOrdering::Release, scope);
    old = step.call(Twine("__heddle_atomic_add_") + (type.kind == Type::Kind::Half ? "half" : "bfloat16") +
                        (type.count > 1 ? "2" : ""),
                    {address, operand});
    if (isAcquireOrStronger(ordering)) builder.CreateFence(AtomicOrdering::Acquire, scope);
  } else {
    if (type.is_narrow()) step.refuse("needs .noftz");
    old = builder.CreateAtomicRMW(update_named(name, type), address, operand, alignment, ordering, scope);
  }
  if (result) step.write(*result, old, type.is_signed());
}

void fence(Step& step) {
  AtomicOrdering ordering = step.name() == "membar" ? AtomicOrdering::SequentiallyConsistent : step.take_ordering();
  if (!isStrongerThanMonotonic(ordering)) ordering = AtomicOrdering::AcquireRelease;
  step.builder.CreateFence(ordering, step.take_scope());
}

void convert_address(Step& step) {
  Builder& builder = step.builder;
  const bool from_generic = step.take("to"), is_shared = step.take_shared_space();
  if (step.take_type().bits != 64) step.refuse();
  const Operand& result = step.take_operand();
  Value* address = step.source(kAddress);
  if (is_shared && from_generic) {
    address = builder.CreateSub(address, builder.CreatePtrToInt(step.shared_base(), address->getType()));
  } else if (is_shared) {
    address = builder.CreatePtrToInt(builder.CreatePtrAdd(step.shared_base(), address), address->getType());
  }
  step.write(result, address);
}

void test_space(Step& step) {
  const StringRef space = step.take_one({"global", "shared", "shared::cta", "local", "const"}).split("::").first;
  const Operand& result = step.take_operand();
  step.write(result, step.call("__heddle_nvvm_isspacep_" + space, step.source(kAddress)));
}

void skip_operands(Step& step) {
  while (step.operands_left() > 0) step.take_operand();
}

/// For instructions that only advise the caches.
void ignore(Step& step) {
  step.take_spelling();
  if (step.name() == "createpolicy") step.write(step.take_operand(), step.builder.getInt64(0));
  skip_operands(step);
}

/// An asynchronous copy is done at once, so there is never anything to wait for.
void copy(Step& step) {
  Builder& builder = step.builder;
  if (!step.take("async") || step.has("bulk")) step.refuse();
  if (!step.take_any({"commit_group", "wait_group", "wait_all"}).empty()) return skip_operands(step);
  if (step.take("mbarrier")) {
    step.take_one({"arrive"});
    step.take_type();
    Value* barrier = step.address(step.take_shared_space());
    if (step.take("noinc")) step.call("__heddle_mbarrier_arrive", {barrier, builder.getInt32(1), builder.getFalse()});
    return;
  }
  step.take_one({"shared", "shared::cta"});
  step.take_one({"global"});
  step.take_cache_hints();
  Value *to = step.address(true), *from = step.address(false);
  auto* size = dyn_cast<ConstantInt>(step.source(kWord));
  if (!size || !is_contained({4u, 8u, 16u}, size->getZExtValue())) step.refuse("copies 4, 8 or 16 bytes");
  Value* present = size;
  if (step.operands_left() > 0) {
    const Operand& limit = step.take_operand();
    const std::optional<Register> in_register = step.names.find_register(step.scope, limit.name);
    present = in_register && in_register->type->isIntegerTy(1)
                  ? builder.CreateSelect(step.read(limit, kPredicate), builder.getInt32(0), size)
                  : step.read(limit, kWord);
  }
  step.call("__heddle_copy_or_clear_" + Twine(size->getZExtValue()), {to, from, present});
}

}  // namespace

bool translate_memory(Step& step) {
  const auto translate = StringSwitch<void (*)(Step&)>(step.name())
                             .Cases({"ld", "ldu"}, load)
                             .Case("st", store)
                             .Cases({"atom", "red"}, atomic)
                             .Cases({"fence", "membar"}, fence)
                             .Case("cvta", convert_address)
                             .Case("isspacep", test_space)
                             .Cases({"prefetch", "prefetchu", "applypriority", "discard", "createpolicy"}, ignore)
                             .Case("cp", copy)
                             .Default(nullptr);
  if (translate) translate(step);
  return translate != nullptr;
}

}  // namespace heddle::compiler::ptx

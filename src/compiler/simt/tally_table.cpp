#include "compiler/simt/tally_table.hpp"

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Clearing and scanning this many elements costs about half of an atomic update.
constexpr uint64_t kElementsPerUpdate = 8;

Value* array_of(Builder& builder, const Tally& tally, uint64_t element_bytes) {
  if (!tally.argument) return read_register(builder, Primitive::Globals);
  Value* pointer = load_pointer_argument(builder, *tally.argument);
  // It may be a pointer to bytes, but the elements are aligned.
  Value* excess = builder.CreateAnd(builder.CreatePtrToInt(pointer, builder.getInt64Ty()), element_bytes - 1);
  return builder.CreatePtrAdd(pointer, builder.CreateNeg(excess));
}

}  // namespace

TallyTable::TallyTable(GangValues& values, const Tally& tally, Value* memory)
    : values_(values),
      builder_(values.builder),
      tally_(tally),
      element_bytes_(tally.type->getScalarSizeInBits() / 8),
      nothing_(tally.type->isIntegerTy() ? Constant::getNullValue(tally.type)
                                         : ConstantFP::getNegativeZero(tally.type)),
      table_(memory),
      array_(array_of(builder_, tally, element_bytes_)),
      covered_(new_variable(builder_, builder_.getInt64(0))),
      wanted_(new_variable(builder_, builder_.getInt64(0))),
      affordable_(new_variable(builder_, builder_.getInt64(0))) {}

Value* TallyTable::offset_of(Value* address) const {
  Type* type = address->getType()->getWithNewType(builder_.getInt64Ty());
  Value* start = builder_.CreatePtrToInt(array_, builder_.getInt64Ty());
  if (const auto* vector = dyn_cast<VectorType>(type))
    start = builder_.CreateVectorSplat(vector->getElementCount(), start);
  return builder_.CreateSub(builder_.CreatePtrToInt(address, type), start);
}

Value* TallyTable::covers(Value* address, uint64_t bytes) const {
  Value* room = builder_.CreateBinaryIntrinsic(Intrinsic::usub_sat, load_variable(builder_, covered_),
                                               builder_.getInt64(bytes - element_bytes_));
  return builder_.CreateICmpULT(builder_.CreateFreeze(offset_of(address)), room);
}

void TallyTable::add_covered(Value* address, Value* amounts) const {
  Value* entry = builder_.CreatePtrAdd(table_, offset_of(address));
  Value* old = builder_.CreateAlignedLoad(amounts->getType(), entry, Align(1));
  const auto addition = tally_.type->isIntegerTy() ? Instruction::Add : Instruction::FAdd;
  builder_.CreateAlignedStore(builder_.CreateBinOp(addition, old, amounts), entry, Align(1));
}

void TallyTable::add(Value* address, Value* amount) const {
  const auto miss = [&] {
    builder_.CreateAtomicRMW(tally_.operation, address, amount, Align(element_bytes_), AtomicOrdering::Monotonic);
    Value *offset = offset_of(address), *wanted = load_variable(builder_, wanted_);
    Value* end = builder_.CreateAdd(builder_.CreateOr(offset, element_bytes_ - 1), builder_.getInt64(1));
    Value* limit =
        builder_.CreateBinaryIntrinsic(Intrinsic::smax, load_variable(builder_, affordable_), builder_.getInt64(0));
    builder_.CreateStore(builder_.CreateSelect(builder_.CreateICmpULT(offset, limit),
                                               builder_.CreateBinaryIntrinsic(Intrinsic::umax, wanted, end), wanted),
                         wanted_);
  };
  emit_if(builder_, covers(address, element_bytes_), [&] { add_covered(address, amount); }, miss, Odds::Likely);
}

void TallyTable::grow(Value* updates) const {
  Value* earned = builder_.CreateMul(builder_.CreateZExt(updates, builder_.getInt64Ty()),
                                     builder_.getInt64(kElementsPerUpdate * element_bytes_));
  builder_.CreateStore(
      builder_.CreateBinaryIntrinsic(Intrinsic::smin, builder_.CreateAdd(load_variable(builder_, affordable_), earned),
                                     builder_.getInt64(kBytes)),
      affordable_);
  Value *covered = load_variable(builder_, covered_), *wanted = load_variable(builder_, wanted_);
  const auto extend = [&] {
    emit_for(builder_, builder_.CreateSub(wanted, covered), kCacheLineBytes, [&](Value* done) {
      builder_.CreateAlignedStore(builder_.CreateVectorSplat(kCacheLineBytes / element_bytes_, nothing_),
                                  builder_.CreatePtrAdd(table_, builder_.CreateAdd(covered, done)), Align(1));
    });
    builder_.CreateStore(wanted, covered_);
  };
  emit_if(builder_, builder_.CreateICmpUGT(wanted, covered), extend, nullptr, Odds::Unlikely);
}

void TallyTable::guard(Instruction& access, Mask mask) const {
  const bool is_plain = isa<LoadInst, StoreInst>(access);
  Value* address = accessed_address(access);
  const auto bytes = static_cast<int64_t>(
      access.getDataLayout().getTypeStoreSize(is_plain ? getLoadStoreType(&access) : access.getOperand(1)->getType()));
  const auto overlaps = [&](Value* first, int64_t size) {
    Value *offset = offset_of(first), *reach = values_.advance(load_variable(builder_, covered_), size - 1);
    if (first->getType()->isVectorTy()) reach = builder_.CreateVectorSplat(mask.size(), reach);
    return builder_.CreateFreeze(
        builder_.CreateICmpULT(builder_.CreateAdd(offset, ConstantInt::get(offset->getType(), size - 1)), reach));
  };
  const Shape shape = values_.divergence[address];
  AllocaInst* clashes = new_variable(builder_, builder_.getFalse());
  const auto test_rows = [&] {
    const int64_t span = shape.stride * (values_.gang.row_lanes - 1);
    for (unsigned row = 0; row < (shape.per_row ? values_.gang.rows() : 1); ++row) {
      Value* lowest = values_.advance(values_.base(address, row), std::min<int64_t>(span, 0));
      builder_.CreateStore(
          builder_.CreateOr(overlaps(lowest, std::abs(span) + bytes), load_variable(builder_, clashes)), clashes);
    }
  };
  const auto test_lanes = [&] {
    builder_.CreateStore(mask.where(builder_, overlaps(values_.vector(address), bytes)).any(builder_), clashes);
  };
  emit_if(builder_, shape.has_bases() ? values_.holds(address) : builder_.getFalse(), test_rows, test_lanes,
          Odds::Likely);

  const auto give_up = [&] {
    pass_on();
    builder_.CreateStore(builder_.getInt64(0), covered_);
    builder_.CreateStore(builder_.getInt64(0), wanted_);
    builder_.CreateStore(builder_.getInt64(INT64_MIN), affordable_);
  };
  emit_if(builder_, load_variable(builder_, clashes), give_up, nullptr, Odds::Unlikely);
}

void TallyTable::pass_on() const {
  builder_.CreateCall(pass_on_function(), {array_, table_, load_variable(builder_, covered_)});
}

Function* TallyTable::pass_on_function() const {
  Module& module = *builder_.GetInsertBlock()->getModule();
  const std::string name =
      "heddle.pass_on." + AtomicRMWInst::getOperationName(tally_.operation).str() + std::to_string(element_bytes_);
  if (Function* existing = module.getFunction(name)) return existing;
  Builder builder(module.getContext());
  auto* type =
      FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), builder.getPtrTy(), builder.getInt64Ty()}, false);
  Function* function = Function::Create(type, GlobalValue::InternalLinkage, name, module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
  Value *array = function->getArg(0), *table = function->getArg(1), *bytes = function->getArg(2);
  emit_if(builder, builder.CreateIsNotNull(bytes), [&] {
    emit_for(builder, bytes, element_bytes_, [&](Value* offset) {
      Type* bits = builder.getIntNTy(8 * element_bytes_);
      Value* sum = builder.CreateLoad(bits, builder.CreatePtrAdd(table, offset));
      emit_if(builder, builder.CreateICmpNE(sum, builder.CreateBitCast(nothing_, bits)), [&] {
        builder.CreateAtomicRMW(tally_.operation, builder.CreatePtrAdd(array, offset),
                                builder.CreateBitCast(sum, tally_.type), Align(element_bytes_),
                                AtomicOrdering::Monotonic);
      });
    });
  });
  builder.CreateRetVoid();
  return function;
}

}  // namespace heddle::compiler

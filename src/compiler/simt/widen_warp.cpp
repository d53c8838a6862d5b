#include "compiler/simt/widen_warp.hpp"

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Nothing that the lanes do before they are joined by the others can depend on having waited.
bool ends_its_arm(const CallInst& barrier) {
  const BasicBlock* block = barrier.getParent();
  const BasicBlock* next = block->getSingleSuccessor();
  return next && !next->getSinglePredecessor() &&
         none_of(make_range(std::next(barrier.getIterator()), block->end()),
                 [](const Instruction& after) { return after.mayReadOrWriteMemory(); });
}

}  // namespace

WarpFunctions::WarpFunctions(GangValues& values) : values_(values) {
  const auto no_lanes = [&] { return new_variable(values.builder, values.builder.getInt32(0)); };
  by_barriers_ = {no_lanes(), no_lanes()};
  by_exchanges_ = {no_lanes(), no_lanes()};
}

void WarpFunctions::widen(CallInst& call, Mask mask) {
  Builder& builder = values_.builder;
  const Primitive which = primitive_of(&call);

  if (which == Primitive::ActiveMask) return values_.set_scalar(&call, mask.bits(builder));

  check_named_lanes(call, mask);
  if (which == Primitive::WarpBarrier) return;
  const bool is_uniform = values_.divergence[&call].is_uniform();
  Value *named = call.getArgOperand(0), *value = call.getArgOperand(1);
  Value* result = nullptr;
  if (which == Primitive::Ballot) {
    Value* votes = mask.where(builder, values_.vector(value)).bits(builder);
    result = is_uniform ? builder.CreateAnd(votes, values_.scalar(named))
                        : builder.CreateAnd(builder.CreateVectorSplat(abi::kWarpSize, votes), values_.vector(named));
  } else if (values_.divergence[value].is_uniform()) {
    result = values_.scalar(value);
  } else {
    result = shuffle(builder.CreateFreeze(values_.vector(value)), call.getArgOperand(2));
  }
  is_uniform ? values_.set_scalar(&call, result) : values_.set_vector(&call, result);
}

// A GPU would wait for a named lane that is elsewhere. If that lane goes on to end, not waiting made no difference;
// if it comes to a call that names the first lanes back, the two were meant to meet.
void WarpFunctions::check_named_lanes(CallInst& call, Mask mask) {
  Builder& builder = values_.builder;
  const bool is_barrier = primitive_of(&call) == Primitive::WarpBarrier;
  const Missed& record = is_barrier ? by_barriers_ : by_exchanges_;
  Value* argument = call.getArgOperand(0);
  Value* named = nullptr;
  if (values_.divergence[argument].is_uniform()) {
    named = values_.scalar(argument);
  } else {
    Value* each = values_.vector(argument);
    named = builder.CreateOrReduce(mask.blend(builder, each, Constant::getNullValue(each->getType())));
  }
  Value *running = mask.bits(builder), *missed = load_variable(builder, record.lanes),
        *impatient = load_variable(builder, record.by);
  Value* is_late = builder.CreateAnd(builder.CreateIsNotNull(builder.CreateAnd(running, missed)),
                                     builder.CreateIsNotNull(builder.CreateAnd(named, impatient)));
  const auto stop = [&] {
    call_primitive(builder, Primitive::Stop, builder.getInt32(static_cast<uint32_t>(abi::Stop::DivergentWarpFunction)));
  };
  emit_if(builder, is_late, stop, nullptr, Odds::Unlikely);
  if (mask.is_full() || (is_barrier && ends_its_arm(call))) return;
  Value* absent = builder.CreateAnd(named, builder.CreateNot(running));
  builder.CreateStore(builder.CreateOr(missed, absent), record.lanes);
  builder.CreateStore(
      builder.CreateSelect(builder.CreateIsNull(absent), impatient, builder.CreateOr(impatient, running)), record.by);
}

Value* WarpFunctions::shuffle(Value* value, Value* source) {
  Builder& builder = values_.builder;
  constexpr unsigned kLastLane = abi::kWarpSize - 1;
  if (values_.divergence[source].is_uniform()) {
    return builder.CreateExtractElement(value, builder.CreateAnd(values_.scalar(source), kLastLane));
  }
  Value* sources = values_.vector(source);
  if (auto* pattern = dyn_cast<Constant>(sources)) {
    return permute(builder, value, abi::kWarpSize, [&](unsigned lane) -> unsigned {
      const auto* from = dyn_cast_or_null<ConstantInt>(pattern->getAggregateElement(lane));
      return from ? from->getZExtValue() & kLastLane : lane;
    });
  }
  sources = builder.CreateAnd(builder.CreateFreeze(sources), kLastLane);
  AllocaInst* table = values_.temporary(ArrayType::get(value->getType(), 1), 0);
  builder.CreateAlignedStore(value, table, table->getAlign());
  return builder.CreateMaskedGather(value->getType(), builder.CreateGEP(builder.getInt32Ty(), table, sources),
                                    Align(4));
}

}  // namespace heddle::compiler

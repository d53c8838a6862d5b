// Branches, barriers, and the instructions in which a warp's lanes meet.
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/ptx/step.hpp"

namespace heddle::compiler::ptx {

using namespace llvm;

namespace {

/// Follows a terminator with a block for whatever comes next.
void continue_unreached(Builder& builder) {
  builder.SetInsertPoint(BasicBlock::Create(builder.getContext(), "", builder.GetInsertBlock()->getParent()));
}

void branch(Step& step) {
  step.take("uni");
  step.builder.CreateBr(step.names.label(step.scope, step.take_operand().name));
  continue_unreached(step.builder);
}

void end_thread(Step& step) {
  step.builder.CreateIntrinsic(step.name() == "exit" ? Intrinsic::ID{Intrinsic::nvvm_exit} : Intrinsic::trap, {});
  step.builder.CreateUnreachable();
  continue_unreached(step.builder);
}

void sleep(Step& step) { step.call("__heddle_nvvm_nanosleep", step.source(step.take_type())); }

void barrier(Step& step) {
  step.take("cta");
  step.take("aligned");
  if (step.take("warp") && step.take("sync")) {
    step.call("__heddle_nvvm_bar_warp_sync", step.source(kWord));
    return;
  }
  const bool reduces = step.take("red");
  if (!reduces && !step.take("sync")) step.refuse();
  if (step.operands_left() > (reduces ? 3 : 1)) step.refuse("is not supported with a count of threads");
  if (!reduces) {
    step.call("__heddle_nvvm_barrier_cta_sync_all", step.source(kWord));
    return;
  }
  const StringRef operation = step.take_one({"popc", "and", "or"});
  step.take_type();
  const Operand& result = step.take_operand();
  step.write(result, step.call("__heddle_nvvm_barrier_cta_red_" + operation + "_aligned_all",
                               {step.source(kWord), step.source(kPredicate)}));
}

void memory_barrier(Step& step) {
  Builder& builder = step.builder;
  const StringRef operation = step.take_one({"init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait"});
  const bool is_shared = step.take_shared_space();
  step.take_type();
  step.take_ordering();
  step.take_scope();
  if (operation == "init" || operation == "inval") {
    Value* barrier = step.address(is_shared);
    if (operation == "init") step.call("__heddle_mbarrier_init", {barrier, step.source(kWord)});
    return;
  }
  const Operand& result = step.take_operand();
  Value* barrier = step.address(is_shared);
  if (operation.starts_with("arrive")) {
    step.take("noComplete");
    Value* count = step.operands_left() > 0 ? step.source(kWord) : builder.getInt32(1);
    return step.write(
        result, step.call("__heddle_mbarrier_arrive", {barrier, count, builder.getInt1(operation == "arrive_drop")}));
  }
  // The state that an arrival returns is the parity of its phase.
  step.take("parity");
  step.write(result, step.call("__heddle_mbarrier_has_passed", {barrier, step.source(kWord)}));
  if (operation == "try_wait" && step.operands_left() > 0) step.take_operand();
}

/// The last operand names the lanes that take part. The forms without `.sync` take those that are active.
Value* members(Step& step) {
  return step.take("sync") ? step.source(kWord) : step.call("__heddle_nvvm_activemask", {});
}

void active_mask(Step& step) {
  step.take_type();
  step.write(step.take_operand(), step.call("__heddle_nvvm_activemask", {}));
}

void shuffle(Step& step) {
  const StringRef mode = step.take_one({"up", "down", "bfly", "idx"});
  step.take_one({"b32"});
  const Operand& result = step.take_operand();
  Value *value = step.source(kWord), *lane = step.source(kWord), *segment = step.source(kWord);
  Value* shuffled = step.call("__heddle_nvvm_shfl_sync_" + mode + "_i32", {members(step), value, lane, segment});
  step.write_pair(result, shuffled, step.call("__heddle_shuffle_reaches_" + mode, {lane, segment}));
}

void vote(Step& step) {
  const StringRef mode = step.take_one({"all", "any", "uni", "ballot"});
  step.take_type();
  const Operand& result = step.take_operand();
  Value* predicate = step.source(kPredicate);
  step.write(result, step.call("__heddle_nvvm_vote_" + mode + "_sync", {members(step), predicate}));
}

void match(Step& step) {
  Builder& builder = step.builder;
  const bool wants_all = step.take_one({"any", "all"}) == "all";
  const Type type = step.take_type();
  const Operand& result = step.take_operand();
  Value *value = step.source(type), *mask = members(step);
  Value* alike = step.call("__heddle_nvvm_match_any_sync_i" + Twine(type.bits), {mask, value});
  if (!wants_all) return step.write(result, alike);
  Value* all = builder.CreateICmpEQ(alike, step.call("__heddle_nvvm_vote_ballot_sync", {mask, builder.getTrue()}));
  step.write_pair(result, builder.CreateSelect(all, mask, builder.getInt32(0)), all);
}

void reduce(Step& step) {
  const StringRef operation = step.take_one({"add", "min", "max", "and", "or", "xor"});
  const bool is_unsigned = step.take_one({"b32", "s32", "u32"}) == "u32" && operation.starts_with("m");
  const Operand& result = step.take_operand();
  step.write(result, step.call(Twine("__heddle_nvvm_redux_sync_") + (is_unsigned ? "u" : "") + operation,
                               {step.source(kWord), members(step)}));
}

}  // namespace

bool translate_control(Step& step) {
  const auto translate = StringSwitch<void (*)(Step&)>(step.name())
                             .Case("bra", branch)
                             .Cases({"exit", "trap", "brkpt"}, end_thread)
                             .Case("nanosleep", sleep)
                             .Cases({"bar", "barrier"}, barrier)
                             .Case("mbarrier", memory_barrier)
                             .Case("activemask", active_mask)
                             .Case("shfl", shuffle)
                             .Case("vote", vote)
                             .Case("match", match)
                             .Case("redux", reduce)
                             .Default(nullptr);
  if (translate) translate(step);
  return translate != nullptr;
}

}  // namespace heddle::compiler::ptx

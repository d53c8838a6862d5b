#include "compiler/simt/widen_checks.hpp"

#include "compiler/simt/widen_calls.hpp"

namespace heddle::compiler {

using namespace llvm;

void widen_check(GangValues& values, CallInst& check, Mask mask) {
  Builder& builder = values.builder;
  Value* failed = check.getArgOperand(0);
  const auto by_lanes = [&] {
    const Mask failing = mask.where(builder, builder.CreateFreeze(values.vector(failed)));
    emit_if(builder, failing.any(builder), [&] { widen_call(values, check, failing); }, nullptr, Odds::Unlikely);
  };
  Value* all_pass = values.surely(failed, false);
  all_pass ? emit_if(builder, builder.CreateNot(all_pass), by_lanes, nullptr, Odds::Unlikely) : by_lanes();
}

}  // namespace heddle::compiler

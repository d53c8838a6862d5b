#include "compiler/simt/widen_calls.hpp"

#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/context.hpp"
#include "compiler/simt/lane_loop.hpp"
#include "compiler/simt/serialise.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

StringRef libm_name(const CallInst& call) { return call.getCalledFunction()->getName().drop_front(kLibmPrefix.size()); }

bool has_vector_math(const CallInst& call, const Target& target) {
  if (primitive_of(&call) != Primitive::Libm || target.vector_math_letter == 0) return false;
  StringRef name = libm_name(call);
  if (call.getType()->isFloatTy()) name.consume_back("f");
  // What glibc has had since 2.35.
  return is_contained(
      {"acos",  "acosh", "asin",  "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf",  "erfc", "exp",
       "exp10", "exp2",  "expm1", "hypot", "log",  "log10", "log1p", "log2", "pow", "sin",  "sinh", "tan",  "tanh"},
      name);
}

Value* call_vector_math(GangValues& values, CallInst& call, Mask mask) {
  Builder& builder = values.builder;
  const unsigned width = values.target.vector_bytes * 8 / call.getType()->getScalarSizeInBits();
  Type* type = widen(call.getType(), width);
  const std::string name = "_ZGV" + std::string(1, values.target.vector_math_letter) + "N" + std::to_string(width) +
                           std::string(call.arg_size(), 'v') + "_" + libm_name(call).str();
  FunctionCallee callee = call.getModule()->getOrInsertFunction(
      name, FunctionType::get(type, SmallVector<Type*>(call.arg_size(), type), false));
  // What an idle lane holds might send the function down a slow path.
  const auto arguments = map_to_vector(call.args(), [&](Value* argument) {
    Value* vector = values.vector(argument);
    return mask.blend(builder, vector, ConstantFP::get(vector->getType(), 0.5));
  });
  SmallVector<Value*> parts;
  for (unsigned first = 0; first < mask.size(); first += width) {
    CallInst* part = builder.CreateCall(
        callee, map_to_vector(arguments, [&](Value* whole) { return slice(builder, whole, first, width); }));
    part->setDoesNotAccessMemory();
    parts.push_back(part);
  }
  return concatenate(builder, parts);
}

/// From the block's context, where a gang does not otherwise keep it.
bool reads_thread_index(const CallInst& call) {
  if (!call.hasFnAttr(kSerialAttribute))
    return calls_device_function(call) ||
           is_contained({Primitive::FailAssertion, Primitive::Check}, primitive_of(&call));
  return any_of(instructions(*call.getCalledFunction()),
                [](Instruction& inner) { return primitive_of(&inner) == Primitive::Check; });
}

bool is_done_once(const CallInst& call) {
  return is_contained({Primitive::Stop, Primitive::Poll}, primitive_of(&call));
}

}  // namespace

bool is_called_per_lane(const CallInst& call, const Target& target) {
  return !is_done_once(call) && !has_vector_math(call, target);
}

void widen_call(GangValues& values, CallInst& call, Mask mask) {
  if (is_done_once(call)) {
    values.apply(call, [&](Value* operand) { return values.scalar(operand); });
  } else if (has_vector_math(call, values.target)) {
    values.set_vector(&call, call_vector_math(values, call, mask));
  } else {
    values.set_vector(&call, Lane::for_each(values, mask, call.getType(), [&](Lane& lane) {
      if (reads_thread_index(call)) {
        publish_thread_index(values.builder, map_to_vector(seq(3U), [&](unsigned axis) {
                               return lane.element_of([&] { return values.thread_index_vector(axis); });
                             }));
      }
      return values.apply(call, lane);
    }));
  }
}

}  // namespace heddle::compiler

#include "compiler/ir/primitive.hpp"

#include <array>

namespace heddle::compiler {

using namespace llvm;

namespace {

constexpr StringLiteral kPrefix = "__heddle_";

// In the order of the enumerators.
// clang-format off
constexpr auto kNames = std::to_array<StringLiteral>({
    "", "thread_x", "thread_y", "thread_z", "block_x", "block_y", "block_z", "block_dim_x", "block_dim_y",
    "block_dim_z", "grid_dim_x", "grid_dim_y", "grid_dim_z", "warp_lane", "gang_lane", "context", "arguments",
    "globals", "shared_base", "gang_private",
    "barrier", "warp_barrier", "shuffle", "ballot", "active_mask", "is_shared", "fail_assertion", "print", "allocate",
    "release", "now", "poll", "grid_barrier", "device_runtime", "check", "libm", "stop", "yield", "whole_gang",
    "first_lane", "rejoin", "suspend"});
// clang-format on
static_assert(kNames.size() == static_cast<size_t>(Primitive::Suspend) + 1);

std::string name_of(Primitive which) { return (kPrefix + kNames[static_cast<size_t>(which)]).str(); }

/// The half-open range of an integer register, which launch validation guarantees.
std::pair<uint32_t, uint32_t> range_of(Primitive which) {
  switch (which) {
    case Primitive::ThreadX:
    case Primitive::ThreadY:
      return {0, 1024};
    case Primitive::ThreadZ:
    case Primitive::GangLane:
      return {0, 64};
    case Primitive::BlockX:
      return {0, 0x7fffffff};
    case Primitive::BlockY:
    case Primitive::BlockZ:
      return {0, 65535};
    case Primitive::BlockDimX:
    case Primitive::BlockDimY:
      return {1, 1025};
    case Primitive::BlockDimZ:
      return {1, 65};
    case Primitive::GridDimX:
      return {1, 0x80000000};
    case Primitive::GridDimY:
    case Primitive::GridDimZ:
      return {1, 65536};
    default:
      return {0, 32};
  }
}

}  // namespace

Primitive primitive_of(const Function& function) {
  StringRef name = function.getName();
  if (!function.isDeclaration()) return Primitive::None;
  if (name.starts_with(kLibmPrefix)) return Primitive::Libm;
  if (!name.consume_front(kPrefix)) return Primitive::None;
  const auto index = static_cast<size_t>(find(kNames, name.split('.').first) - kNames.begin());
  return index == kNames.size() ? Primitive::None : static_cast<Primitive>(index);
}

Primitive primitive_of(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  const Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee ? primitive_of(*callee) : Primitive::None;
}

Function* declare_register(Module& module, Primitive which) {
  LLVMContext& context = module.getContext();
  const bool is_address = which >= Primitive::Context;
  Type* type = is_address ? static_cast<Type*>(PointerType::get(context, 0)) : Type::getInt32Ty(context);
  auto* function = cast<Function>(module.getOrInsertFunction(name_of(which), type).getCallee());
  function->setAttributes({});
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setSpeculatable();
  function->addRetAttr(Attribute::NoUndef);
  if (!is_address) {
    const auto [low, high] = range_of(which);
    function->addRangeRetAttr(ConstantRange(APInt(32, low), APInt(32, high)));
  }
  return function;
}

CallInst* read_register(Builder& builder, Primitive which) {
  return builder.CreateCall(declare_register(*builder.GetInsertBlock()->getModule(), which));
}

CallInst* call_primitive(Builder& builder, Primitive which, ArrayRef<Value*> arguments) {
  Module& module = *builder.GetInsertBlock()->getModule();
  Type* result = which == Primitive::WholeGang ? builder.getInt1Ty() : builder.getVoidTy();
  auto* type = FunctionType::get(result, /*isVarArg=*/!arguments.empty());
  CallInst* call = builder.CreateCall(module.getOrInsertFunction(name_of(which), type), arguments);
  call->setConvergent();
  call->setCannotMerge();
  call->setDoesNotThrow();
  return call;
}

CallInst* read_first_lane(Builder& builder, Value* integer) {
  Type* type = integer->getType();
  const std::string name = name_of(Primitive::FirstLane) + ".i" + std::to_string(type->getIntegerBitWidth());
  CallInst* call =
      builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(name, type, type), integer);
  call->setConvergent();
  call->setOnlyAccessesInaccessibleMemory();
  call->setDoesNotThrow();
  return call;
}

std::optional<int64_t> argument_offset(const Value* value) {
  const auto* load = dyn_cast<LoadInst>(value);
  int64_t offset = 0;
  const bool is_argument =
      load && primitive_of(GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset,
                                                            load->getDataLayout())) == Primitive::Arguments;
  return is_argument ? std::optional(offset) : std::nullopt;
}

std::optional<int64_t> pointer_argument_of(const Value* pointer) {
  return argument_offset(getUnderlyingObject(pointer, /*MaxLookup=*/0));
}

Value* load_pointer_argument(Builder& builder, int64_t offset) {
  return builder.CreateLoad(
      builder.getPtrTy(), builder.CreatePtrAdd(read_register(builder, Primitive::Arguments), builder.getInt64(offset)));
}

bool points_into(const Value* pointer, Primitive base) {
  SmallVector<const Value*, 4> objects;
  getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  return all_of(objects, [&](const Value* object) { return primitive_of(object) == base; });
}

}  // namespace heddle::compiler

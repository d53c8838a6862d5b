#include "compiler/emit/bind_context.hpp"

#include "compiler/ir/context.hpp"
#include "compiler/ir/debuggable.hpp"

namespace heddle::compiler {

using namespace llvm;
using abi::BlockContext;
using abi::Services;

namespace {

/// The most shared memory that a block can have, rounded up. Nothing else lies this close after it.
constexpr uint64_t kSharedWindowBytes = 164 * 1024;

std::optional<size_t> service_of(Primitive which) {
  switch (which) {
    case Primitive::Stop:
      return offsetof(Services, stop);
    case Primitive::FailAssertion:
      return offsetof(Services, fail_assertion);
    case Primitive::Print:
      return offsetof(Services, print);
    case Primitive::Allocate:
      return offsetof(Services, allocate);
    case Primitive::Release:
      return offsetof(Services, release);
    case Primitive::Now:
      return offsetof(Services, now);
    case Primitive::GridBarrier:
      return offsetof(Services, grid_barrier);
    case Primitive::DeviceRuntime:
      return offsetof(Services, device_runtime);
    case Primitive::Poll:
      return offsetof(Services, poll);
    default:
      return std::nullopt;
  }
}

size_t field_of(Primitive which) {
  if (which == Primitive::Arguments) return offsetof(BlockContext, arguments);
  if (which == Primitive::Globals) return offsetof(BlockContext, globals);
  if (which == Primitive::Shared) return offsetof(BlockContext, shared);
  constexpr std::array kTriples{offsetof(BlockContext, thread_index), offsetof(BlockContext, block_index),
                                offsetof(BlockContext, block_dim), offsetof(BlockContext, grid_dim)};
  const unsigned index = static_cast<unsigned>(which) - static_cast<unsigned>(Primitive::ThreadX);
  return kTriples.at(index / 3) + size_t{4} * (index % 3);
}

Value* lower_call(CallInst& call) {
  Builder builder(&call);
  const Primitive which = primitive_of(&call);
  const SmallVector<Value*> arguments(call.args());
  if (const std::optional<size_t> service = service_of(which))
    return call_service(builder, *service, call.getType(), arguments);
  if (which == Primitive::Check) {
    MDNode* seldom = MDBuilder(builder.getContext()).createUnlikelyBranchWeights();
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(builder.CreateFreeze(arguments.front()), call.getIterator(),
                                                     /*Unreachable=*/false, seldom));
    return call_service(builder, offsetof(Services, check), call.getType(), ArrayRef(arguments).drop_front());
  }
  if (which == Primitive::IsShared) {
    Value* distance =
        builder.CreatePtrDiff(builder.getInt8Ty(), arguments.front(), read_register(builder, Primitive::Shared));
    return builder.CreateICmpULT(distance, builder.getInt64(kSharedWindowBytes));
  }
  if (which != Primitive::Libm) return nullptr;
  const StringRef name = call.getCalledFunction()->getName().drop_front(kLibmPrefix.size());
  CallInst* direct = builder.CreateCall(call.getModule()->getOrInsertFunction(name, call.getFunctionType()), arguments);
  direct->setDoesNotAccessMemory();
  return direct;
}

Value* load_register(Builder& builder, Value* context, const CallInst& call) {
  const Primitive which = primitive_of(&call);
  if (which == Primitive::Context) return context;
  LoadInst* load =
      builder.CreateLoad(call.getType(), offset_by(builder, context, static_cast<int64_t>(field_of(which))));
  if (const std::optional<ConstantRange> range = call.getRange()) {
    load->setMetadata(LLVMContext::MD_range,
                      MDBuilder(builder.getContext()).createRange(range->getLower(), range->getUpper()));
  }
  return load;
}

}  // namespace

void bind_context(Function& function) {
  for (CallInst* call : collect<CallInst>(function)) {
    if (Value* lowered = lower_call(*call)) replace(call, lowered);
  }
  // Registers, and the kernel's arguments, are read once at the start: no store can then seem to change them.
  Builder builder(function.getContext());
  const auto at_start = [&]() -> Builder& {
    builder.SetInsertPoint(function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    return builder;
  };
  SmallDenseMap<Primitive, Value*> registers;
  for (CallInst* call : collect<CallInst>(function)) {
    if (!is_register(primitive_of(call))) continue;
    Value*& value = registers[primitive_of(call)];
    if (!value) value = load_register(at_start(), function.getArg(0), *call);
    replace(call, value);
  }
  auto* arguments = cast_or_null<Instruction>(registers.lookup(Primitive::Arguments));
  if (!arguments) return;
  builder.SetInsertPoint(std::next(arguments->getIterator()));
  for (LoadInst* load : collect<LoadInst>(function)) {
    int64_t offset = 0;
    if (GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, function.getDataLayout()) != arguments)
      continue;
    if (load == &*builder.GetInsertPoint()) builder.SetInsertPoint(load->getNextNode());
    replace(load, builder.CreateAlignedLoad(load->getType(), offset_by(builder, arguments, offset), Align(1)));
  }
}

void guard_stack(Function& function, uint64_t callee_bytes) {
  Instruction* start = &*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  // A breakpoint on the function would lie here, and must find the arguments in their places.
  while (is_debuggable(function) && !start->getDebugLoc() && !start->isTerminator()) start = start->getNextNode();
  Builder builder(start);
  Value* limit = load_context_pointer(builder, offsetof(BlockContext, stack_limit));
  Value* overflows =
      builder.CreateICmpULT(builder.CreateStackSave(), offset_by(builder, limit, static_cast<int64_t>(callee_bytes)));
  MDNode* seldom = MDBuilder(function.getContext()).createUnlikelyBranchWeights();
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(overflows, builder.GetInsertPoint(), /*Unreachable=*/true, seldom));
  call_primitive(builder, Primitive::Stop, builder.getInt32(static_cast<uint32_t>(abi::Stop::StackOverflow)));
}

uint64_t estimate_stack_bytes(const Function& function) {
  const DataLayout& layout = function.getDataLayout();
  uint64_t objects = 0, largest_value = 8;
  for (const Instruction& instruction : instructions(function)) {
    if (const auto* object = dyn_cast<AllocaInst>(&instruction)) {
      objects += object->getAllocationSize(layout).value_or(TypeSize::getZero()) + object->getAlign().value();
    } else if (instruction.getType()->isSized()) {
      largest_value = std::max<uint64_t>(largest_value, layout.getTypeAllocSize(instruction.getType()));
    }
  }
  if (is_debuggable(function)) objects += uint64_t{8} * function.getInstructionCount();  // Its spills share no slots.
  // Spill slots are shared by liveness; abi::kStackReserve is further room for them.
  return objects + largest_value * std::min(function.getInstructionCount(), 512U);
}

}  // namespace heddle::compiler

#include "compiler/emit/thread_mode.hpp"

#include "compiler/ir/context.hpp"
#include "compiler/ir/debuggable.hpp"
#include "compiler/simt/polling.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Scratch for `__activemask`, per warp: the call at which each lane waits, or 0, and then each lane's answer.
constexpr unsigned kSitesBytes = abi::kWarpSize * 4, kWarpScratchBytes = 2 * kSitesBytes;

Value* thread_rank(Builder& builder) {
  Value* rank = read_register(builder, Primitive::ThreadZ);
  for (const unsigned axis : {1U, 0U}) {
    rank = builder.CreateMul(rank, read_register(builder, along(Primitive::BlockDimX, axis)));
    rank = builder.CreateAdd(rank, read_register(builder, along(Primitive::ThreadX, axis)));
  }
  return rank;
}

Value* own_lane(Builder& builder) { return builder.CreateAnd(thread_rank(builder), abi::kWarpSize - 1); }

Value* warp_scratch(Builder& builder) {
  Value* warp = builder.CreateUDiv(thread_rank(builder), builder.getInt32(abi::kWarpSize));
  Value* scratch = load_context_pointer(builder, offsetof(abi::BlockContext, scratch));
  return builder.CreatePtrAdd(scratch, builder.CreateMul(warp, builder.getInt32(kWarpScratchBytes)));
}

Value* load_lanes(Builder& builder, Value* address) {
  return builder.CreateAlignedLoad(widen(builder.getInt32Ty(), abi::kWarpSize), address, Align(4));
}

// Each lane signs in and lets the others catch up. The first to wake answers for all who signed in at the same call,
// so that they agree.
Value* find_active_lanes(Builder& builder, uint32_t site) {
  Type* word = builder.getInt32Ty();
  Value *sites = warp_scratch(builder), *answers = offset_by(builder, sites, kSitesBytes), *lane = own_lane(builder);
  builder.CreateStore(builder.getInt32(site), builder.CreateGEP(word, sites, lane));
  call_service(builder, offsetof(abi::Services, step), builder.getVoidTy());

  Value* waiting = load_lanes(builder, sites);
  Value* wanted = builder.CreateSelect(builder.CreateIsNull(builder.CreateExtractElement(waiting, lane)),
                                       builder.getInt32(~0U), builder.getInt32(site));
  Value* here = builder.CreateICmpEQ(waiting, builder.CreateVectorSplat(abi::kWarpSize, wanted));
  Value* answer = builder.CreateVectorSplat(abi::kWarpSize, builder.CreateBitCast(here, word));
  builder.CreateAlignedStore(builder.CreateSelect(here, answer, load_lanes(builder, answers)), answers, Align(4));
  builder.CreateAlignedStore(builder.CreateSelect(here, Constant::getNullValue(waiting->getType()), waiting), sites,
                             Align(4));
  return builder.CreateLoad(word, builder.CreateGEP(word, answers, lane));
}

Value* exchange(Builder& builder, CallInst& call) {
  const Primitive which = primitive_of(&call);
  Type* word = builder.getInt32Ty();
  Value* brought =
      which == Primitive::WarpBarrier ? builder.getInt32(0) : builder.CreateZExt(call.getArgOperand(1), word);
  Value* met =
      call_service(builder, offsetof(abi::Services, exchange), builder.getPtrTy(), {call.getArgOperand(0), brought});
  Value* values = offset_by(builder, met, offsetof(abi::WarpExchange, values));
  if (which == Primitive::WarpBarrier) return nullptr;
  if (which == Primitive::Shuffle) {
    return builder.CreateLoad(
        word, builder.CreateGEP(word, values, builder.CreateAnd(call.getArgOperand(2), abi::kWarpSize - 1)));
  }
  Value* votes = builder.CreateBitCast(builder.CreateIsNotNull(load_lanes(builder, values)), word);
  return builder.CreateAnd(votes,
                           builder.CreateLoad(word, offset_by(builder, met, offsetof(abi::WarpExchange, present))));
}

Function* copy_as_entry(Function& kernel, const Twine& suffix) {
  Function* entry = create_entry(kernel, suffix);
  ValueToValueMapTy unused;
  // A debuggable kernel has no other variant, and a copy would leave its local types behind.
  Function* copy = is_debuggable(kernel) ? &kernel : CloneFunction(&kernel, unused);
  entry->getEntryBlock().eraseFromParent();
  entry->splice(entry->end(), copy);
  entry->setSubprogram(copy->getSubprogram());
  if (copy != &kernel) copy->eraseFromParent();
  return entry;
}

Function* emit_serial_threads(Function& kernel) {
  Function* thread = copy_as_entry(kernel, "thread");
  thread->setLinkage(GlobalValue::InternalLinkage);
  thread->addFnAttr(Attribute::AlwaysInline);
  return create_block_loop(kernel, "threads", [&](Builder& builder, BlockLoop for_each_block) {
    const auto for_axis = [&](unsigned axis, function_ref<void(Value*)> body) {
      emit_for(builder, read_register(builder, along(Primitive::BlockDimX, axis)), 1, body);
    };
    for_each_block([&] {
      for_axis(2, [&](Value* z) {
        for_axis(1, [&](Value* y) {
          for_axis(0, [&](Value* x) {
            publish_thread_index(builder, {x, y, z});
            builder.CreateCall(thread, {read_register(builder, Primitive::Context), builder.getInt32(1)});
          });
        });
      });
    });
  });
}

}  // namespace

Variant emit_thread_variant(Function& kernel, const KernelTraits& traits) {
  Variant variant;
  if (!traits.suspends && !traits.polls) {
    variant.entry = emit_serial_threads(kernel);
    variant.table.mode = abi::Mode::SerialThreads;
    return variant;
  }
  variant.entry = copy_as_entry(kernel, "threads");
  variant.table.mode = abi::Mode::SuspendingThreads;
  for (Instruction* access : collect(*variant.entry)) {
    if (!access->isVolatile()) continue;
    Builder builder(access);
    call_service(builder, offsetof(abi::Services, step), builder.getVoidTy());
  }
  if (traits.reads_active_mask) {
    variant.table.scratch_bytes_per_block = kWarpScratchBytes * (variant.table.max_x / abi::kWarpSize);
    Builder builder(&*variant.entry->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    builder.CreateMemSet(warp_scratch(builder), builder.getInt8(0), kSitesBytes, Align(4));
    call_primitive(builder, Primitive::Barrier);
  }
  return variant;
}

void suspend_at_meetings(Function& function) {
  relax_polling_loops(function, /*yields=*/false);
  // Sites need only differ within a kernel and its callees.
  uint32_t site = static_cast<uint32_t>(std::distance(function.getParent()->begin(), function.getIterator())) << 16;
  for (CallInst* call : collect<CallInst>(function)) {
    const Primitive which = primitive_of(call);
    Builder builder(call);
    Value* result = nullptr;
    if (which == Primitive::Barrier) {
      call_service(builder, offsetof(abi::Services, barrier), builder.getVoidTy());
    } else if (which == Primitive::WarpLane) {
      result = own_lane(builder);
    } else if (which == Primitive::ActiveMask) {
      result = find_active_lanes(builder, ++site);
    } else if (is_warp_function(which)) {
      result = exchange(builder, *call);
    } else {
      continue;
    }
    if (result) call->replaceAllUsesWith(result);
    call->eraseFromParent();
  }
}

}  // namespace heddle::compiler

#include "compiler/emit/variant.hpp"

#include "compiler/ir/context.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Makes the source lines that `entry` took from `kernel` count as inlined into it.
void adopt_line_info(Function& entry, const Function& kernel) {
  DISubprogram* source = kernel.getSubprogram();
  if (!source) return;
  LLVMContext& context = entry.getContext();
  DISubprogram* own = MDNode::replaceWithDistinct(source->clone());
  own->replaceRetainedNodes(DINodeArray());
  entry.setSubprogram(own);
  DILocation* start = DILocation::getDistinct(context, source->getLine(), 0, own);
  DenseMap<const MDNode*, MDNode*> cache;
  for (Instruction& instruction : instructions(entry)) {
    instruction.dropDbgRecords();
    instruction.setMetadata(LLVMContext::MD_loop, nullptr);
    const DebugLoc& place = instruction.getDebugLoc();
    instruction.setDebugLoc(!place ? start
                                   : DILocation::get(context, place.getLine(), place.getCol(), place.getScope(),
                                                     DebugLoc::appendInlinedAt(place, start, context, cache)));
  }
}

}  // namespace

Function* create_entry(Function& kernel, const Twine& suffix) {
  LLVMContext& context = kernel.getContext();
  auto* type =
      FunctionType::get(Type::getVoidTy(context), {PointerType::get(context, 0), Type::getInt32Ty(context)}, false);
  Function* entry =
      Function::Create(type, GlobalValue::ExternalLinkage, kernel.getName() + "." + suffix, kernel.getParent());
  BasicBlock::Create(context, "entry", entry);
  return entry;
}

Function* create_block_loop(Function& kernel, const Twine& suffix, function_ref<void(Builder&, BlockLoop)> body) {
  Function* entry = create_entry(kernel, suffix);
  Builder builder(&entry->getEntryBlock());
  Value* field = context_field(builder, offsetof(abi::BlockContext, block_index));
  Value* first = builder.CreateLoad(builder.getInt32Ty(), field);
  body(builder, [&](Emit block) {
    emit_for(builder, entry->getArg(1), 1, [&](Value* done) {
      Value* index = builder.CreateAdd(first, done, "block.x", true, true);
      builder.CreateStore(index, field, /*isVolatile=*/true);  // A fault reports it.
      block();
      for (CallInst* call : collect<CallInst>(*entry)) {
        if (primitive_of(call) == Primitive::BlockX) replace(call, index);
      }
    });
  });
  builder.CreateRetVoid();
  adopt_line_info(*entry, kernel);
  return entry;
}

}  // namespace heddle::compiler

#include "compiler/debug/match_optimised.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/DebugInfo.h>

#include "compiler/ir/debuggable.hpp"
#include "compiler/ir/flow.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/lower/unsupported.hpp"
#include "compiler/simt/polling.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// A passing copy of a function, with the same control flow but with its variables in registers, where the flow of
/// values can be seen.
class Twin {
 public:
  explicit Twin(Function& original) : original_(original), copy_(CloneFunction(&original, copies_)) {
    for (BasicBlock& block : original) {
      originals_[copies_.lookup(&block)] = &block;
      for (Instruction& instruction : block) {
        if (instruction.getOpcode() == Instruction::FMul) originals_[copies_.lookup(&instruction)] = &instruction;
      }
    }
    stripDebugInfo(*copy_);
    run_llvm_passes({copy_}, "sroa<preserve-cfg>,early-cse<memssa>");
  }
  Twin(const Twin&) = delete;
  Twin& operator=(const Twin&) = delete;
  ~Twin() { copy_->eraseFromParent(); }

  /// Gives a sum the product itself, in place of the variable that holds it, so that the two can fuse.
  void forward_products() {
    for (BinaryOperator* sum : collect<BinaryOperator>(original_)) {
      if (!is_contained({Instruction::FAdd, Instruction::FSub}, sum->getOpcode()) || !sum->hasAllowContract()) continue;
      for (Use& operand : sum->operands()) {
        Value* value = copies_.lookup(operand.get());
        auto* product = value ? dyn_cast_if_present<Instruction>(originals_.lookup(value)) : nullptr;
        if (!product || product == operand.get()) continue;
        // Which of two products fuses depends on whether they have other uses.
        if (value->hasOneUse()) {
          product = product->clone();
          product->insertBefore(sum->getIterator());
          product->setDebugLoc(sum->getDebugLoc());
        }
        operand.set(product);
      }
    }
  }

  /// Spoils the twin for other uses.
  void poll_in_waiting_loops() {
    run_llvm_passes({copy_}, "loop-mssa(licm)");
    DenseSet<const Value*> headers;
    for (const PollingLoop& loop : find_polling_loops(*copy_)) {
      // LLVM gives an outer loop a header of its own if it shared the inner one's.
      BasicBlock* header = loop.header;
      while (header && !originals_.count(header)) header = header->getSingleSuccessor();
      headers.insert(originals_.lookup(header));
    }
    SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
    FindFunctionBackedges(original_, back_edges);
    for (const auto& [latch, header] : back_edges) {
      if (!headers.contains(header)) continue;
      Builder builder(const_cast<Instruction*>(latch->getTerminator()));
      call_primitive(builder, Primitive::Poll);
    }
  }

 private:
  /// An entry goes when its key is deleted, and does not pass to what replaces the key.
  struct ExactKeys : ValueMapConfig<const Value*> {
    enum { FollowRAUW = false };
  };

  Function& original_;
  ValueToValueMapTy copies_;
  ValueMap<const Value*, Value*, ExactKeys> originals_;
  Function* copy_;
};

/// A volatile access lets the rest of the warp catch up.
void print_by_warps(Function& function) {
  for (CallInst* call : collect<CallInst>(function)) {
    if (primitive_of(call) != Primitive::Print) continue;
    Builder builder(call);
    builder.CreateStore(builder.getInt8(0), new_variable(builder, builder.getInt8Ty()), /*isVolatile=*/true);
  }
}

}  // namespace

void match_optimised(Module& module, ProgramInfo& program, const ProgramInfo& optimised) {
  for (auto [kernel, model] : zip_equal(program.kernels, optimised.kernels)) {
    kernel.unsupported = model.unsupported;
    kernel.private_bytes = model.private_bytes;
  }
  // The optimiser has shown that nothing reaches these.
  for (GlobalObject* symbol : undefined_symbols(module)) {
    symbol->replaceAllUsesWith(Constant::getNullValue(symbol->getType()));
    symbol->eraseFromParent();
  }
  for (Function* function : to_vector(make_pointer_range(module))) {
    if (!is_debuggable(*function)) continue;
    removeUnreachableBlocks(*function);
    Twin twin(*function);
    twin.forward_products();
    twin.poll_in_waiting_loops();
    print_by_warps(*function);
  }
}

}  // namespace heddle::compiler

#include "compiler/simt/prefetch_rows.hpp"

#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/simt/exclusive_memory.hpp"
#include "compiler/simt/linear_address.hpp"
#include "compiler/simt/loop_step.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

constexpr double kLongestRow = 512;

bool has_barrier(const Loop& loop) {
  return any_of(loop.blocks(), [](const BasicBlock* block) {
    return any_of(*block, [](const Instruction& call) { return primitive_of(&call) == Primitive::Barrier; });
  });
}

}  // namespace

void prefetch_rows(const RegionTree& kernel, const Divergence& divergence) {
  SmallVector<LinearAddress> covered;
  for (BasicBlock* block : kernel.order()) {
    // By the time such a loop ends, what it prefetched would be gone.
    const Loop* loop = kernel.loop_of(block);
    if (loop && has_barrier(*loop->getOutermostLoop())) continue;
    for (Instruction& access : *block) {
      Value* address = getLoadStorePointerOperand(&access);
      if (!address || is_exclusive(address) || !divergence[address].has_bases() || divergence[address].stride <= 0)
        continue;
      const double row = step_between_blocks(address);
      if (row == 0 || row > kLongestRow) continue;
      const LinearAddress linear(address, access.getDataLayout());
      const auto is_near = [&](const LinearAddress& other) {
        return linear.differs_by_constant(other) && std::abs(linear.offset - other.offset) < kCacheLineBytes;
      };
      if (any_of(covered, is_near)) continue;
      covered.push_back(linear);
      Builder builder(&access);
      emit_prefetch(builder, offset_by(builder, address, std::max(static_cast<int64_t>(row), kCacheLineBytes)),
                    isa<StoreInst>(access));
    }
  }
}

}  // namespace heddle::compiler

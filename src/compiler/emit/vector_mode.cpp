#include "compiler/emit/vector_mode.hpp"

#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/ir/source_location.hpp"
#include "compiler/simt/choose_lanes.hpp"
#include "compiler/simt/interleave_loops.hpp"
#include "compiler/simt/polling.hpp"
#include "compiler/simt/private_arrays.hpp"
#include "compiler/simt/schedule_gangs.hpp"
#include "compiler/simt/serialise_loops.hpp"
#include "compiler/simt/slow_spots.hpp"
#include "compiler/simt/split_barriers.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Narrower rows would not fill a vector register.
constexpr unsigned kNarrowestRow = 8;

/// The gangs to compile for, most specialised first.
SmallVector<Gang> choose_gangs(unsigned lanes, const KernelTraits& traits, const Target& target) {
  SmallVector<Gang> gangs;
  if (target.specialises || traits.needs_warps) gangs.push_back({lanes, lanes, lanes});
  if (target.specialises && traits.reads_thread_y) {
    for (unsigned width = lanes / 2; width >= kNarrowestRow; width /= 2) gangs.push_back({lanes, width, width});
  }
  gangs.push_back({lanes, lanes, lanes, /*is_ragged=*/true, /*is_linear=*/traits.needs_warps && traits.reads_thread_y});
  return gangs;
}

/// A warp function that might have to wait for lanes, which lock-step code cannot do.
std::optional<Diagnostic> find_obstacle(const Regions& regions, const Divergence& divergence) {
  if (const Instruction* call = divergence.meeting_across_arms()) {
    return diagnose(*call, "lanes may meet at this warp function from both arms of a branch");
  }
  if (!divergence.splits()) return std::nullopt;
  for (const RegionTree& region : regions) {
    const auto calls = collect<CallInst>(region.function());
    const auto* warp_function = find_if(calls, [](CallInst* call) { return is_warp_function(primitive_of(call)); });
    const bool polls = any_of(calls, [](CallInst* call) { return primitive_of(call) == Primitive::Poll; });
    if (polls && warp_function != calls.end()) {
      return diagnose(**warp_function,
                      "lanes may reach this warp function while others wait in a loop for another thread");
    }
  }
  return std::nullopt;
}

/// Rows narrower than the gang cost more scalar work, but give a stride to the likes of `threadIdx.x % 16`.
Gang with_best_rows(Gang gang, const Regions& regions, const Target& target) {
  if (gang.is_ragged) return gang;
  Gang best = gang;
  size_t fewest = SIZE_MAX;
  for (; gang.row_lanes >= kNarrowestRow && fewest > 0; gang.row_lanes /= 2) {
    const Divergence divergence(regions, gang);
    const size_t count = find_slow_spots(regions, divergence, target).size();
    if (count >= fewest || (gang.row_lanes < gang.width && find_obstacle(regions, divergence))) continue;
    fewest = count;
    best = gang;
  }
  return best;
}

unsigned best_lanes(Function& kernel, const Target& target) {
  run_llvm_passes(&kernel, kCanonicalControlFlow);
  Regions whole;
  const RegionTree& tree = whole.emplace_back(kernel);
  return choose_lanes(tree, Divergence(whole, Gang{target.lanes, target.lanes, target.lanes}), target);
}

/// Takes loops out of lock-step, in either direction, where that is faster.
void reorder_loops(Function& kernel, const Gang& tile, const Target& target) {
  run_llvm_passes(&kernel, kCanonicalControlFlow);
  Regions whole;
  const RegionTree& tree = whole.emplace_back(kernel);
  const Gang gang = with_best_rows(tile, whole, target);
  const Divergence divergence(whole, gang);
  const SmallVector<const Loop*> serial = find_serial_loops(tree, divergence);
  SmallVector<std::pair<BasicBlock*, BasicBlock*>> skipping;
  for (const Loop* loop : find_skipping_loops(tree, divergence)) {
    if (none_of(serial, [&](const Loop* outer) { return outer->contains(loop); }))
      skipping.emplace_back(loop->getHeader(), loop->getLoopLatch());
  }
  for (const auto& [header, latch] : skipping) interleave_loop(*header, *latch);
  for (const Loop* loop : serial) serialise_loop(loop->getBlocks());
}

std::string name_of(const Gang& gang) {
  if (gang.is_ragged) return gang.is_linear ? "linear" : "ragged";
  return "gang" + std::to_string(gang.width) + "x" + std::to_string(gang.height());
}

}  // namespace

VectorVariants emit_vector_variants(Function& kernel, const KernelTraits& traits, const Target& target, IrDump& dump) {
  ValueToValueMapTy unused;
  Function* copy = CloneFunction(&kernel, unused);
  relax_polling_loops(*copy, /*yields=*/true);
  expose_quotients(*copy);
  const unsigned lanes = traits.needs_warps ? abi::kWarpSize : best_lanes(*copy, target);
  uint64_t private_bytes = place_private_arrays(*copy, lanes);

  if (target.specialises) reorder_loops(*copy, {lanes, lanes, lanes}, target);
  private_bytes = place_private_arrays(*copy, lanes, private_bytes);
  const SmallVector<Function*> functions = split_barriers(*copy);
  dump(*kernel.getParent(), "regions");

  Regions regions;
  for (Function* function : functions) regions.emplace_back(*function);
  const Divergence by_block(regions, std::nullopt);
  VectorVariants result;
  for (const Gang& tile : choose_gangs(lanes, traits, target)) {
    const Gang gang = with_best_rows(tile, regions, target);
    const Divergence by_gang(regions, gang);
    if (std::optional<Diagnostic> obstacle = find_obstacle(regions, by_gang)) {
      if (!result.variants.empty()) continue;
      result.remarks = {std::move(*obstacle)};
      break;
    }
    std::vector<Diagnostic> slow_spots = find_slow_spots(regions, by_gang, target);
    // A gather may walk down a column, and then the block's own shape is what keeps its lines in the cache.
    const bool sweeps_rows = regions.size() == 1 && traits.reads_thread_y && !traits.uses_shared_memory &&
                             !gang.is_ragged && slow_spots.empty();
    if (result.variants.empty()) result.remarks = std::move(slow_spots);

    Variant& variant = result.variants.emplace_back();
    variant.entry = create_block_loop(kernel, name_of(gang), [&](Builder& builder, BlockLoop for_each_block) {
      const KernelPlan plan{regions, gang, by_gang, by_block, private_bytes, sweeps_rows};
      const ScratchSize scratch = schedule_gangs(builder, target, plan, for_each_block);
      variant.table.scratch_bytes_per_block = scratch.per_block;
      variant.table.scratch_bytes_per_gang = scratch.per_gang;
    });
    variant.entry->addFnAttr(kVectorCodeAttribute);
    variant.table.gang_x = gang.width;
    variant.table.gang_y = variant.table.y_multiple = gang.height();
    variant.table.x_multiple = gang.is_ragged ? 1 : gang.width;
    // A tile of several rows is a warp only if it spans the block.
    if (traits.needs_warps && gang.height() > 1) variant.table.max_x = gang.width;
    variant.table.needs_one_row = traits.needs_warps && gang.is_ragged && !gang.is_linear;
    result.fit_any_block = gang.is_ragged && !variant.table.needs_one_row;
  }
  regions.clear();
  for (Function* function : functions) function->eraseFromParent();
  return result;
}

}  // namespace heddle::compiler

#include "compiler/simt/plan_kernel.hpp"

#include "compiler/check/instrument.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/ir/source_location.hpp"
#include "compiler/simt/choose_lanes.hpp"
#include "compiler/simt/divide_once.hpp"
#include "compiler/simt/fix_distances.hpp"
#include "compiler/simt/interleave_loops.hpp"
#include "compiler/simt/merge_fields.hpp"
#include "compiler/simt/narrow_indices.hpp"
#include "compiler/simt/polling.hpp"
#include "compiler/simt/prefetch_rows.hpp"
#include "compiler/simt/private_arrays.hpp"
#include "compiler/simt/serialise.hpp"
#include "compiler/simt/slow_spots.hpp"
#include "compiler/simt/split_barriers.hpp"
#include "compiler/simt/streaming_stores.hpp"
#include "compiler/simt/unroll_runs.hpp"
#include "compiler/simt/warp_totals.hpp"
#include "compiler/simt/widen_memory.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Narrower rows would not fill a vector register.
constexpr unsigned kNarrowestRow = 8;
constexpr unsigned kMostQuotientLoops = 4;
/// Each starts a region, with a copy of all the code that follows up to the next barrier.
constexpr size_t kMostYields = 6;

/// What a known block shape or argument lets LLVM simplify, such as the loop of a tree reduction or a small filter.
constexpr StringLiteral kUseConstants =
    "instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-unroll-full),instcombine<no-verify-fixpoint>,simplifycfg";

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

unsigned power_of_two_in(uint32_t extent) { return 1U << countr_zero(extent); }

/// The largest tile of at most `lanes` that divides the block, or a ragged row if that would be much larger.
Gang tile_for(Dim3 block, unsigned lanes) {
  const unsigned width = std::min(lanes, power_of_two_in(block.x));
  const unsigned tiled = std::min(lanes, width * power_of_two_in(block.y));
  const unsigned row = std::clamp<unsigned>(PowerOf2Ceil(block.x), kNarrowestRow, lanes);
  if (width >= kNarrowestRow && (tiled >= 2 * kNarrowestRow || tiled >= row)) return {tiled, width, width};
  return {row, row, row, /*is_ragged=*/true};
}

SmallVector<Gang> choose_tiles(unsigned lanes, const KernelTraits& traits, const Launches& launches) {
  if (const auto* block = std::get_if<Dim3>(&launches)) {
    const bool is_ragged_warp = traits.needs_warps && tile_for(*block, lanes).lanes != lanes;
    return {is_ragged_warp ? Gang{lanes, lanes, lanes, /*is_ragged=*/true} : tile_for(*block, lanes)};
  }
  if (std::holds_alternative<AnyLaunch>(launches)) {
    return {{lanes, lanes, lanes, /*is_ragged=*/true, /*is_linear=*/traits.needs_warps && traits.reads_thread_y}};
  }
  SmallVector<Gang> tiles{{lanes, lanes, lanes}};
  for (unsigned width = lanes / 2; traits.reads_thread_y && width >= kNarrowestRow; width /= 2)
    tiles.push_back({lanes, width, width});
  return tiles;
}

/// Reads each register once, at the start, so that any other part of the kernel may move to a function of its own.
void hoist_registers(Function& kernel) {
  SmallDenseMap<Primitive, CallInst*> hoisted;
  for (CallInst* call : collect<CallInst>(kernel)) {
    if (!is_register(primitive_of(call))) continue;
    if (const auto [first, is_new] = hoisted.try_emplace(primitive_of(call), call); !is_new) {
      replace(call, first->second);
    } else if (const auto start = kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca(); &*start != call) {
      call->moveBefore(start);
    }
  }
}

void bound_thread_indices(Function& kernel, Dim3 block) {
  for (CallInst* call : collect<CallInst>(kernel)) {
    for (const auto& [axis, extent] : enumerate(std::array{block.x, block.y, block.z})) {
      if (primitive_of(call) == along(Primitive::ThreadX, axis))
        call->addRangeRetAttr({APInt(32, 0), APInt(32, extent)});
    }
  }
}

void swap_thread_axes(Function& kernel) {
  for (CallInst* call : collect<CallInst>(kernel)) {
    const Primitive which = primitive_of(call);
    if (which != Primitive::ThreadX && which != Primitive::ThreadY) continue;
    call->setCalledFunction(
        declare_register(*kernel.getParent(), which == Primitive::ThreadX ? Primitive::ThreadY : Primitive::ThreadX));
  }
}

/// Nothing else may learn a thread's index, or which threads are its neighbours.
bool may_swap_axes(Dim3 block, const KernelTraits& traits) {
  return block.y >= kNarrowestRow && !traits.needs_warps && !traits.calls_functions && !traits.asserts;
}

/// The whole kernel as one region.
struct WholeKernel {
  static Regions canonical(Function& kernel) {
    run_llvm_passes(&kernel, kCanonicalControlFlow);
    Regions regions;
    regions.emplace_back(kernel);
    return regions;
  }
  WholeKernel(Function& kernel, Gang tile, const Target& target)
      : regions(canonical(kernel)), analysis(regions, tile, target) {}

  const RegionTree& tree() const { return regions.front(); }
  const Divergence& divergence() const { return analysis.divergence; }

  /// The accesses that go lane by lane, with those in loops counted several times.
  unsigned scattered_weight(const Target& target) const {
    unsigned weight = 0;
    for (Instruction& access : instructions(tree().function())) {
      const Loop* loop = tree().loop_of(access.getParent());
      if (isa<LoadInst, StoreInst>(access) && why_scattered(access, divergence(), target))
        weight += 1U << (loop ? 3 * std::min(loop->getLoopDepth(), 4U) : 0);
    }
    return weight;
  }

  Regions regions;
  GangAnalysis analysis;
};

/// Takes code out of lock-step, in either direction, where that is faster.
void reorder(const WholeKernel& kernel, const Target& target, bool is_only_gang) {
  const SmallVector<SerialCode> serial = find_serial_code(kernel.tree(), kernel.divergence(), target);
  const SmallVector<SkippingLoop> skipping = find_skipping_loops(kernel.tree(), kernel.divergence());
  for (const SkippingLoop& loop : ArrayRef(skipping).take_front(kMostYields)) {
    if (!is_only_gang && none_of(serial, [&](const SerialCode& code) { return is_contained(code, loop.header); }))
      interleave_loop(loop);
  }
  for_each(serial, serialise);
}

}  // namespace

GangAnalysis::GangAnalysis(const Regions& regions, Gang tile, const Target& target)
    : gang(tile),
      divergence(regions, tile),
      slow_spots(find_slow_spots(regions, divergence, target)),
      obstacle(find_obstacle(regions, divergence)) {
  while (!tile.is_ragged && !slow_spots.empty() && tile.row_lanes > kNarrowestRow) {
    tile.row_lanes /= 2;
    Divergence narrower(regions, tile);
    std::vector<Diagnostic> spots = find_slow_spots(regions, narrower, target);
    if (spots.size() >= slow_spots.size() || find_obstacle(regions, narrower)) continue;
    gang = tile;
    divergence = std::move(narrower);
    slow_spots = std::move(spots);
    obstacle.reset();
  }
}

SplitKernel::SplitKernel(Function& kernel, const KernelTraits& traits, const Target& target, const Launches& launches,
                         ArrayRef<KnownArgument> arguments)
    : finishes_tiles(traits.uses_shared_memory) {
  ValueToValueMapTy copies;
  Function& copy = *CloneFunction(&kernel, copies);
  SmallVector<ArgumentCondition> conditions = find_conditions(kernel, arguments);
  for (const ArgumentCondition& condition : conditions)
    replace(cast<Instruction>(copies[condition.value]), condition.bound);
  if (!conditions.empty()) fold_constants(copy);
  const auto* block = std::get_if<Dim3>(&launches);
  const auto* general = std::get_if<AnyLaunch>(&launches);
  hoist_registers(copy);
  if (block) {
    fix_block_shape(copy, *block);
    bound_thread_indices(copy, *block);
  }
  if (block || !conditions.empty()) {
    run_llvm_passes(&copy, kUseConstants);
    drop_passed_checks(copy);
    hoist_registers(copy);
  }
  relax_polling_loops(copy, /*yields=*/true);
  expose_quotients(copy);
  expose_warp_totals(copy);
  narrow_indices(copy);

  std::optional<WholeKernel> whole;
  const auto analyse = [&] { whole.emplace(copy, tiles.front(), target); };
  const unsigned most_lanes = general ? general->most_lanes
                              : block ? target.lanes
                                      : std::min(target.lanes, abi::kWarpSize);
  tiles = choose_tiles(traits.needs_warps ? abi::kWarpSize : most_lanes, traits, launches);
  if (!traits.needs_warps && !general) {
    analyse();
    Launches seen = launches;
    const unsigned scattered = whole->scattered_weight(target);
    if (block && may_swap_axes(*block, traits) && (scattered > 0 || block->x < kNarrowestRow)) {
      const Launches swapped = Dim3{block->y, block->x, block->z};
      swap_thread_axes(copy);
      const WholeKernel trial(copy, choose_tiles(most_lanes, traits, swapped).front(), target);
      swaps_axes = trial.scattered_weight(target) < scattered || block->x <= kNarrowestRow / 2;
      swaps_axes ? void(seen = swapped) : swap_thread_axes(copy);
      tiles = choose_tiles(most_lanes, traits, seen);
      analyse();
    }
    tiles = choose_tiles(choose_lanes(whole->tree(), whole->divergence(), target, tiles.front().lanes), traits, seen);
  }
  const unsigned lanes = tiles.front().lanes;
  private_bytes = place_private_arrays(copy, lanes);

  if (target.specialises) {
    if (!whole || whole->analysis.gang.lanes != lanes || private_bytes != 0) analyse();
    // In a tile of several rows, a flat index is far from being one run.

    for (unsigned count = 0; !general && tiles.size() == 1 && count < kMostQuotientLoops; ++count) {
      const auto added = divide_once(whole->tree(), whole->divergence(), lanes);
      if (!added) break;
      append_range(conditions, *added);
      analyse();
    }

    if (const auto runs = find_run_loops(whole->tree(), whole->divergence(), target); !general && !runs.empty()) {
      unroll_runs(copy, map_to_vector(runs, [](const Loop* loop) { return loop->getHeader(); }));
      analyse();
    }
    const bool has_merged = merge_fields(whole->tree(), whole->divergence(), general ? nullptr : &conditions);
    if (!conditions.empty()) accepts = create_argument_test(kernel, conditions);
    if (has_merged) analyse();
    finishes_tiles |= walks_columns(whole->tree(), whole->divergence());
    if (!general && traits.reads_thread_y && finishes_tiles) prefetch_rows(whole->tree(), whole->divergence());
    streams = !general && !traits.polls && !traits.calls_functions && !traits.asserts &&
              mark_streaming_stores(whole->tree(), whole->divergence());
    reorder(*whole, target, /*is_only_gang=*/block && block->x * block->y * block->z <= lanes);
    private_bytes = place_private_arrays(copy, lanes, private_bytes);
  }
  whole.reset();
  const SmallVector<Function*> functions = split_barriers(copy);
  for (Function* region : functions) regions.emplace_back(*region);
  if (target.specialises && !general) {
    const Divergence divergence(regions, tiles.front());
    const auto distances =
        map_to_vector(regions, [&](const RegionTree& region) { return find_distance(regions, region, divergence); });
    regions.clear();
    for (const auto& [region, distance] : zip(functions, distances)) {
      if (distance) fix_distance(*region, distance, tiles.front().width);
      regions.emplace_back(*region);
    }
  }
}

SplitKernel::~SplitKernel() {
  const auto functions = map_to_vector(regions, [](const RegionTree& region) { return &region.function(); });
  regions.clear();
  for (Function* function : functions) function->eraseFromParent();
}

bool can_specialise_for(Dim3 block, const KernelTraits& traits) {
  if (!traits.needs_warps) return block.x > kNarrowestRow / 2 || may_swap_axes(block, traits);
  // A tile is a warp only if it spans the block, or is one row.
  const Gang tile = tile_for(block, abi::kWarpSize);
  const bool is_warp = !tile.is_ragged && tile.lanes == abi::kWarpSize && (tile.height() == 1 || tile.width == block.x);
  const bool is_one_row = block.y * block.z == 1;
  return is_warp || is_one_row;
}

void fix_block_shape(Function& function, Dim3 block) {
  for (CallInst* call : collect<CallInst>(function)) {
    const Primitive which = primitive_of(call);
    for (const auto& [axis, extent] : enumerate(std::array{block.x, block.y, block.z})) {
      if (which == along(Primitive::BlockDimX, axis)) replace(call, ConstantInt::get(call->getType(), extent));
    }
  }
}

}  // namespace heddle::compiler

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
    "instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-unroll-full),sroa<modify-cfg>,"
    "instcombine<no-verify-fixpoint>,simplifycfg";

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

/// Makes the choices for a SplitKernel, up to where it is split.
class Planner {
 public:
  Planner(SplitKernel& plan, Function& kernel, const KernelTraits& traits, const Target& target,
          const Launches& launches)
      : plan_(plan),
        kernel_(kernel),
        traits_(traits),
        target_(target),
        launches_(launches),
        block_(std::get_if<Dim3>(&launches)),
        general_(std::get_if<AnyLaunch>(&launches)) {}

  /// The copy of the kernel.
  Function& run(ArrayRef<KnownArgument> arguments) {
    copy_with_constants(arguments);
    relax_polling_loops(*copy_, /*yields=*/true);
    expose_quotients(*copy_);
    expose_warp_totals(*copy_);
    narrow_indices(*copy_);
    choose_gangs();
    plan_.private_bytes = place_private_arrays(*copy_, lanes());
    if (!target_.specialises) return *copy_;

    if (!whole_ || whole_->analysis.gang.lanes != lanes() || plan_.private_bytes != 0) analyse();
    avoid_gathers();
    if (!general_) plan_caching();
    leave_lock_step();
    plan_.private_bytes = place_private_arrays(*copy_, lanes(), plan_.private_bytes);
    return *copy_;
  }

 private:
  void analyse() { whole_ = std::make_unique<WholeKernel>(*copy_, plan_.tiles.front(), target_); }
  const RegionTree& tree() const { return whole_->tree(); }
  const Divergence& divergence() const { return whole_->divergence(); }
  unsigned lanes() const { return plan_.tiles.front().lanes; }

  void copy_with_constants(ArrayRef<KnownArgument> arguments) {
    ValueToValueMapTy copies;
    copy_ = CloneFunction(&kernel_, copies);
    const SmallVector<ArgumentCondition> conditions = find_conditions(kernel_, arguments);
    test_.require(conditions);
    for (const ArgumentCondition& condition : conditions)
      replace(cast<Instruction>(copies[condition.value]), condition.bound);
    hoist_registers(*copy_);
    if (!block_ && conditions.empty()) return;
    if (block_) {
      fix_block_shape(*copy_, *block_);
      bound_thread_indices(*copy_, *block_);
    }
    fold_constants(*copy_);
    run_llvm_passes(copy_, kUseConstants);
    drop_passed_checks(*copy_);
    hoist_registers(*copy_);
  }

  void choose_gangs() {
    const unsigned most_lanes = general_ ? general_->most_lanes
                                : block_ ? target_.lanes
                                         : std::min(target_.lanes, abi::kWarpSize);
    plan_.tiles = choose_tiles(traits_.needs_warps ? abi::kWarpSize : most_lanes, traits_, launches_);
    if (traits_.needs_warps || general_) return;
    analyse();
    Launches seen = launches_;
    const unsigned scattered = whole_->scattered_weight(target_);
    if (block_ && may_swap_axes(*block_, traits_) && (scattered > 0 || block_->x < kNarrowestRow)) {
      const Launches swapped = Dim3{block_->y, block_->x, block_->z};
      swap_thread_axes(*copy_);
      const WholeKernel trial(*copy_, choose_tiles(most_lanes, traits_, swapped).front(), target_);
      plan_.swaps_axes = trial.scattered_weight(target_) < scattered || block_->x <= kNarrowestRow / 2;
      plan_.swaps_axes ? void(seen = swapped) : swap_thread_axes(*copy_);
      plan_.tiles = choose_tiles(most_lanes, traits_, seen);
      analyse();
    }
    plan_.tiles = choose_tiles(choose_lanes(tree(), divergence(), target_, lanes()), traits_, seen);
  }

  void avoid_gathers() {
    // In a tile of several rows, a flat index is far from being one run.
    for (unsigned count = 0; !general_ && plan_.tiles.size() == 1 && count < kMostQuotientLoops; ++count) {
      const auto added = divide_once(tree(), divergence(), lanes());
      if (!added) break;
      test_.require(*added);
      analyse();
    }
    if (const auto runs = find_run_loops(tree(), divergence(), target_); !general_ && !runs.empty()) {
      unroll_runs(*copy_, map_to_vector(runs, [](const Loop* loop) { return loop->getHeader(); }));
      analyse();
    }
    SmallVector<ArgumentCondition> conditions;
    if (merge_fields(tree(), divergence(), general_ ? nullptr : &conditions)) analyse();
    test_.require(conditions);
    plan_.accepts = test_.function();
  }

  void plan_caching() {
    plan_.finishes_tiles |= walks_columns(tree(), divergence());
    if (traits_.reads_thread_y && plan_.finishes_tiles) prefetch_rows(tree(), divergence());
    plan_.streams =
        !traits_.polls && !traits_.calls_functions && !traits_.asserts && mark_streaming_stores(tree(), divergence());
  }

  /// In either direction, where that is faster.
  void leave_lock_step() {
    const bool is_only_gang = block_ && block_->x * block_->y * block_->z <= lanes();
    const SmallVector<SerialCode> serial = find_serial_code(tree(), divergence(), target_);
    const SmallVector<SkippingLoop> skipping = find_skipping_loops(tree(), divergence());
    for (const SkippingLoop& loop : ArrayRef(skipping).take_front(is_only_gang ? 0 : kMostYields)) {
      if (none_of(serial, [&](const SerialCode& code) { return is_contained(code, loop.header); }))
        interleave_loop(loop);
    }
    for_each(serial, serialise);
  }

  SplitKernel& plan_;
  Function& kernel_;
  const KernelTraits& traits_;
  const Target& target_;
  const Launches& launches_;
  const Dim3* block_;
  const AnyLaunch* general_;
  Function* copy_ = nullptr;
  ArgumentTest test_{kernel_};
  std::unique_ptr<WholeKernel> whole_;
};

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
  Function& copy = Planner(*this, kernel, traits, target, launches).run(arguments);
  const SmallVector<Function*> functions = split_barriers(copy);
  const auto build_trees = [&] {
    regions.clear();
    for (Function* region : functions) regions.emplace_back(*region);
  };
  build_trees();
  if (!target.specialises || std::holds_alternative<AnyLaunch>(launches)) return;
  const Divergence divergence(regions, tiles.front());
  const auto distances =
      map_to_vector(regions, [&](const RegionTree& region) { return find_distance(regions, region, divergence); });
  for (const auto& [region, distance] : zip(functions, distances)) {
    if (distance) fix_distance(*region, distance, tiles.front().width);
  }
  build_trees();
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

#include "compiler/emit/vector_mode.hpp"

#include "compiler/simt/plan_kernel.hpp"
#include "compiler/simt/schedule_gangs.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// The variant for any launch seldom runs, so it is kept small. Short gangs also waste less of a ragged row.
constexpr unsigned kMostGeneralLanes = 16;

std::string name_of(const Gang& gang, const Dim3* block) {
  if (block)
    return "block" + std::to_string(block->x) + "x" + std::to_string(block->y) + "x" + std::to_string(block->z);
  if (gang.is_ragged) return gang.is_linear ? "linear" : "ragged";
  return "gang" + std::to_string(gang.width) + "x" + std::to_string(gang.height());
}

void add_variants(VectorVariants& result, Function& kernel, const KernelTraits& traits, const Target& target,
                  const Launches& launches, ArrayRef<KnownArgument> arguments, IrDump& dump) {
  const SplitKernel split(kernel, traits, target, launches, arguments);
  dump(*kernel.getParent(), "regions");
  const auto* block = std::get_if<Dim3>(&launches);
  const bool is_general = std::holds_alternative<AnyLaunch>(launches);
  const Divergence by_block(split.regions, std::nullopt);
  for (const Gang& tile : split.tiles) {
    GangAnalysis analysis(split.regions, tile, target);
    const Gang& gang = analysis.gang;
    // A gather may walk down a column, and then the block's own shape is what keeps its lines in the cache.
    const bool sweeps_rows = split.regions.size() == 1 && traits.reads_thread_y && !split.finishes_tiles &&
                             !is_general && !split.swaps_axes && analysis.slow_spots.empty();
    if (result.variants.empty())
      result.remarks = analysis.obstacle ? std::vector{*analysis.obstacle} : std::move(analysis.slow_spots);
    if (analysis.obstacle) continue;

    const bool may_tally = target.specialises && !is_general && !traits.polls && !traits.asserts;
    const auto tallies = may_tally ? find_tallies(split.regions, analysis.divergence) : SmallVector<Tally, 0>();
    Variant& variant = result.variants.emplace_back();
    variant.entry = create_block_loop(kernel, name_of(gang, block), [&](Builder& builder, BlockLoop for_each_block) {
      const KernelPlan plan{split.regions,
                            gang,
                            analysis.divergence,
                            by_block,
                            split.private_bytes,
                            sweeps_rows,
                            /*copies_for_full_gangs=*/target.specialises && !is_general,
                            tallies};
      const ScratchSize scratch = schedule_gangs(builder, target, plan, for_each_block);
      if (split.streams) builder.CreateFence(AtomicOrdering::SequentiallyConsistent);
      variant.table.scratch_bytes_per_block = scratch.per_block;
      variant.table.scratch_bytes_per_gang = scratch.per_gang;
    });
    variant.entry->addFnAttr(kVectorCodeAttribute);
    variant.accepts = split.accepts;
    variant.table.gang_x = gang.width;
    variant.table.gang_y = variant.table.y_multiple = gang.height();
    variant.table.x_multiple = gang.is_ragged ? 1 : gang.width;
    // A tile of several rows is a warp only if it spans the block.
    if (traits.needs_warps && gang.height() > 1) variant.table.max_x = gang.width;
    variant.table.needs_one_row = traits.needs_warps && gang.is_ragged && !gang.is_linear;
    if (block) {
      fix_block_shape(*variant.entry, split.swaps_axes ? Dim3{block->y, block->x, block->z} : *block);
      if (split.swaps_axes) std::swap(variant.table.gang_x, variant.table.gang_y);
      variant.table.only_block = *block;
    }
    result.fit_any_block = is_general && !variant.table.needs_one_row;
  }
}

}  // namespace

VectorVariants emit_vector_variants(Function& kernel, const KernelTraits& traits, const KernelInfo& info,
                                    const Target& target, IrDump& dump) {
  VectorVariants result;
  const LaunchHints& hints = info.hints;
  SmallVector<KnownArgument> arguments;
  for (const auto& [position, offset, bytes, value] : hints.arguments) {
    if (target.specialises) arguments.push_back({info.parameters[position].offset + offset, bytes, value});
  }
  const auto add = [&](const Launches& launches) {
    add_variants(result, kernel, traits, target, launches, arguments, dump);
  };
  if (target.specialises) {
    for (const Dim3 block : hints.blocks) {
      if (can_specialise_for(block, traits)) add(block);
    }
  }
  // A warp needs whole rows if the block has several and the kernel does not tell them apart.
  const bool needs_rows = traits.needs_warps && !traits.reads_thread_y && result.variants.size() < hints.blocks.size();
  if (needs_rows ||
      (hints.other_blocks_expected && (target.specialises || (traits.needs_warps && !traits.reads_thread_y))))
    add(WholeRows());
  unsigned lanes = std::min(target.lanes, kMostGeneralLanes);
  for (const Variant& variant : result.variants) lanes = std::min(lanes, variant.table.gang_x * variant.table.gang_y);
  add_variants(result, kernel, traits, target, AnyLaunch{lanes}, {}, dump);
  return result;
}

}  // namespace heddle::compiler

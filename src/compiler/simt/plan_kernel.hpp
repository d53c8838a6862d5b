// The choices that are made on scalar code, before any of it is widened.
#pragma once

#include <variant>

#include "compiler/ir/target.hpp"
#include "compiler/simt/argument_test.hpp"
#include "compiler/simt/divergence.hpp"
#include "compiler/simt/traits.hpp"
#include "heddle/diagnostic.hpp"
#include "heddle/dim3.hpp"

namespace heddle::compiler {

/// A gang with the rows that suit some code best, and what follows for that code.
struct GangAnalysis {
  /// Rows narrower than `tile` cost more scalar work, but give a stride to the likes of `threadIdx.x % 16`.
  GangAnalysis(const Regions& regions, Gang tile, const Target& target);

  Gang gang;
  Divergence divergence;
  std::vector<Diagnostic> slow_spots;
  /// A warp function that might have to wait for lanes, which lock-step code cannot do.
  std::optional<Diagnostic> obstacle;
};

/// The launches that a plan is for.
struct AnyLaunch {
  unsigned most_lanes;
};
struct WholeRows {};
using Launches = std::variant<AnyLaunch, WholeRows, Dim3>;

/// A copy of a kernel, rearranged for one size of gang and cut into regions. It removes them from the module when it
/// ends.
class SplitKernel {
 public:
  SplitKernel(llvm::Function& kernel, const KernelTraits& traits, const Target& target, const Launches& launches,
              llvm::ArrayRef<KnownArgument> arguments);
  SplitKernel(const SplitKernel&) = delete;
  SplitKernel& operator=(const SplitKernel&) = delete;
  ~SplitKernel();

  Regions regions;
  /// The gangs to compile for, most specialised first.
  llvm::SmallVector<Gang> tiles;
  /// For a known block: its threadIdx.y runs across the lanes, and the code calls that x.
  bool swaps_axes = false;
  /// A block's rows have data in common. Otherwise it may be faster to run a row of threads through all the blocks.
  bool finishes_tiles;
  bool streams = false;        ///< See mark_streaming_stores().
  uint64_t private_bytes = 0;  ///< What a gang needs at GangPrivate.
  /// If set, the code is only for the launches whose arguments this function accepts.
  llvm::Function* accepts = nullptr;
};

/// Whether code for this shape alone can be built, and would fill its lanes.
bool can_specialise_for(Dim3 block, const KernelTraits& traits);

/// Replaces each read of `blockDim` by a constant.
void fix_block_shape(llvm::Function& function, Dim3 block);

}  // namespace heddle::compiler

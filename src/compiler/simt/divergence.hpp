#pragma once

#include "compiler/simt/region_tree.hpp"
#include "compiler/simt/shape.hpp"

namespace heddle::compiler {

/// The regions of one kernel.
using Regions = std::deque<RegionTree>;

/// Finds each value's shape and each branch's effect, in one fixed point over all the regions of a kernel.
///
/// The threads considered are those of one gang or, without one, those of the whole block.
class Divergence {
 public:
  Divergence(const Regions& regions, std::optional<Gang> gang);

  const ShapeTable& shapes() const { return shapes_; }
  Shape operator[](const llvm::Value* value) const { return shapes_[value]; }

  /// Whether only some of the threads that entered the node's parent may arrive here. Not kept for arms.
  bool is_partial(const RegionTree::Node& node) const { return partial_.contains(&node); }
  /// Whether threads may reach the block by different edges, or at different times.
  bool mixes_threads(const llvm::BasicBlock* block) const { return divergent_joins_.contains(block); }
  /// Whether threads may leave the loop on different turns.
  bool is_divergent(const llvm::Loop* loop) const { return divergent_loops_.contains(loop); }
  /// Whether some threads may reach a barrier while others end.
  bool loses_threads() const { return loses_threads_; }
  /// Whether threads may wait at different barriers.
  bool splits() const { return splits_; }
  /// A warp function that may have to meet another in the other arm of a branch, which lock-step code cannot do.
  const llvm::Instruction* meeting_across_arms() const;

 private:
  class Spread;

  bool update(const Regions& regions, const RegionTree& tree, const llvm::Instruction& instruction);
  /// Whether the lanes that meet here parted at an edge test, as most gangs' do not.
  bool is_decided_by_edges(const RegionTree& tree, const llvm::BasicBlock& join) const;
  /// Merges what `incoming` says into a phi or a parameter.
  bool merge(const llvm::Value* merged, const llvm::Value* incoming, bool threads_mix);

  ShapeTable shapes_;
  llvm::DenseSet<const llvm::Instruction*> divergent_branches_;
  llvm::DenseSet<const llvm::BasicBlock*> divergent_joins_;
  llvm::DenseSet<const llvm::Loop*> divergent_loops_;
  llvm::DenseSet<const RegionTree::Node*> partial_;
  bool loses_threads_ = false;
  bool splits_ = false;
  llvm::SmallVector<const llvm::CallInst*> calls_across_arms_;
};

}  // namespace heddle::compiler

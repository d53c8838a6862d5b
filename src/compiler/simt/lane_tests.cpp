#include "compiler/simt/lane_tests.hpp"

#include "compiler/simt/serialise.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

using Node = RegionTree::Node;

/// A test for any lane costs about this many, and more when it is mispredicted.
constexpr unsigned kMostUntestedOperations = 6;

}  // namespace

bool needs_a_lane(const BasicBlock* from, const BasicBlock* to, const RegionTree& tree, const Divergence& divergence) {
  if (tree.is_back_edge(from, to)) return false;
  const Node& node = tree.entered(to);
  return node.is_arm ? !runs_without_lanes(node, tree, divergence)
                     : !node.is_inevitable && !divergence.is_partial(node);
}

bool runs_without_lanes(const Node& node, const RegionTree& tree, const Divergence& divergence) {
  const auto* branch = dyn_cast<BranchInst>(node.block->getTerminator());
  if (node.loop || !branch || (branch->isConditional() && divergence[branch->getCondition()].is_uniform()))
    return false;
  unsigned operations = 0;
  for (const Instruction& instruction : make_range(node.block->getFirstNonPHIIt(), std::prev(node.block->end()))) {
    if (instruction.mayReadFromMemory() || !isSafeToSpeculativelyExecute(&instruction) || is_slow(instruction))
      return false;
    operations += divergence[&instruction].has_bases() ? 0 : 1;
  }
  // What follows has its own test, unless it counts on this one.
  const auto counts_on_lane = [&](const BasicBlock* to) {
    return tree.is_back_edge(node.block, to) ? !divergence.is_divergent(tree.loop_of(to))
                                             : needs_a_lane(node.block, to, tree, divergence);
  };
  // The gang may have gone there another way, and left values that this would overwrite.
  const auto sets_phis_outright = [&](const BasicBlock* to) {
    return !tree.is_back_edge(node.block, to) && !tree.entered(to).is_arm && !to->phis().empty() &&
           !divergence.mixes_threads(to);
  };
  return operations <= kMostUntestedOperations && none_of(successors(node.block), sets_phis_outright) &&
         none_of(node.children, [&](const Node* child) { return !child->is_arm && !divergence.is_partial(*child); }) &&
         (branch->isConditional() || !counts_on_lane(branch->getSuccessor(0)));
}

}  // namespace heddle::compiler

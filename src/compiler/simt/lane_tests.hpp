// Where a gang has to test that it still has a lane on.
#pragma once

#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// Whether taking the edge starts code running that needs one, rather than just adding to a mask.
bool needs_a_lane(const llvm::BasicBlock* from, const llvm::BasicBlock* to, const RegionTree& tree,
                  const Divergence& divergence);

/// Whether the node is harmless with no lane on, and costs less than the test.
bool runs_without_lanes(const RegionTree::Node& node, const RegionTree& tree, const Divergence& divergence);

}  // namespace heddle::compiler

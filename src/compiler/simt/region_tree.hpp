#pragma once

#include <deque>

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// The function passes that give the form that a RegionTree needs.
inline constexpr llvm::StringLiteral kCanonicalControlFlow = "lower-switch,fix-irreducible,loop-simplify,lcssa";

/// A region's control flow as a tree that can be emitted top down with every definition enclosing its uses.
///
/// It is the dominator tree, except that each loop is a node of its own: its first child is its header, and its other
/// children are the blocks outside it that blocks inside it dominate. Children are in topological order.
class RegionTree {
 public:
  struct Node {
    llvm::BasicBlock* block = nullptr;  ///< For a loop, its header.
    const llvm::Loop* loop = nullptr;   ///< Set if the node stands for a whole loop.
    const Node* parent = nullptr;
    llvm::SmallVector<const Node*, 2> children;
    /// It is entered only by its parent's own branch. The other nodes are joins, and run after those.
    bool is_arm = false;
    /// Every thread that enters the parent gets here, before the enclosing loop goes round.
    bool is_inevitable = false;

    bool encloses(const Node* other) const;
  };

  explicit RegionTree(llvm::Function& region);

  llvm::Function& function() const { return *order_.front()->getParent(); }
  const Node& root() const { return *entered_.lookup(order_.front()); }
  /// The node that a forward edge to `block` enters: the loop, if `block` is a header.
  const Node& entered(const llvm::BasicBlock* block) const { return *entered_.lookup(block); }
  /// The node that holds the instructions of `block`.
  const Node& holder(const llvm::BasicBlock* block) const;

  /// Reverse post-order: only back edges go backwards.
  llvm::ArrayRef<llvm::BasicBlock*> order() const { return order_; }
  unsigned position(const llvm::BasicBlock* block) const { return positions_.lookup(block); }
  bool is_back_edge(const llvm::BasicBlock* from, const llvm::BasicBlock* to) const {
    return position(to) <= position(from);
  }
  const llvm::Loop* loop_of(const llvm::BasicBlock* block) const { return loops_.getLoopFor(block); }

 private:
  bool find_inevitable(const Node& node) const;

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::SmallVector<llvm::BasicBlock*> order_;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> positions_;
  std::deque<Node> nodes_;
  llvm::DenseMap<const llvm::BasicBlock*, Node*> entered_;
};

}  // namespace heddle::compiler

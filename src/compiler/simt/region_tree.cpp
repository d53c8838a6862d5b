#include "compiler/simt/region_tree.hpp"

namespace heddle::compiler {

using namespace llvm;

bool RegionTree::Node::encloses(const Node* other) const {
  while (other && other != this) other = other->parent;
  return other != nullptr;
}

RegionTree::RegionTree(Function& region) : dominators_(region), loops_(dominators_) {
  append_range(order_, ReversePostOrderTraversal<Function*>(&region));
  for (const auto& [position, block] : enumerate(order_)) positions_[block] = position;

  DenseMap<const BasicBlock*, Node*> holders;
  const auto add = [&](BasicBlock* block, Node* parent) {
    Node& node = nodes_.emplace_back();
    node.block = block;
    node.parent = parent;
    if (parent) parent->children.push_back(&node);
    return &node;
  };
  for (BasicBlock* block : order_) {
    Node* parent = nullptr;
    if (const DomTreeNode* dominator = dominators_.getNode(block)->getIDom()) {
      parent = holders[dominator->getBlock()];
      for (const Loop* left = loop_of(parent->block); left && !left->contains(block); left = left->getParentLoop()) {
        parent = entered_[left->getHeader()];
      }
    }
    Node* node = holders[block] = entered_[block] = add(block, parent);
    const auto entries = count_if(predecessors(block), [&](BasicBlock* from) { return !is_back_edge(from, block); });
    node->is_arm = parent && !parent->loop && entries == 1;
    if (loops_.isLoopHeader(block)) {
      node->loop = loop_of(block);
      holders[block] = add(block, node);
    }
  }
  for (Node& node : nodes_) node.is_inevitable = node.parent && find_inevitable(node);
}

const RegionTree::Node& RegionTree::holder(const BasicBlock* block) const {
  const Node& node = entered(block);
  return node.loop ? *node.children.front() : node;
}

bool RegionTree::find_inevitable(const Node& node) const {
  const Node& parent = *node.parent;
  if (parent.block == node.block) return true;
  SmallSetVector<const BasicBlock*, 16> reached;
  reached.insert(parent.block);
  for (size_t next = 0; next < reached.size(); ++next) {
    const BasicBlock* block = reached[next];
    if (succ_empty(block)) return false;
    for (const BasicBlock* target : successors(block)) {
      const bool bypasses =
          is_back_edge(block, target) ? loop_of(target)->contains(node.block) : !parent.encloses(&entered(target));
      if (bypasses) return false;
      if (target != node.block) reached.insert(target);
    }
  }
  return true;
}

}  // namespace heddle::compiler

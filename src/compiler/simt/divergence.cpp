#include "compiler/simt/divergence.hpp"

#include <map>

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/split_barriers.hpp"

namespace heddle::compiler {

using namespace llvm;

/// Follows the two sides of one divergent branch until they are together again.
///
/// Each block reached gets the label of the side that leads to it. Where two labels meet, threads mix: that block is
/// a divergent join, and labels what follows.
class Divergence::Spread {
 public:
  Spread(Divergence& result, const RegionTree& tree, const BranchInst& branch)
      : result_(result), tree_(tree), origin_(branch.getParent()), loop_(tree.loop_of(origin_)) {
    for (const BasicBlock* side : successors(origin_)) follow(side, new_label());
    while (!run_within_loop()) leave_loop();
  }

 private:
  using Label = unsigned;
  /// The labels of the branch's own two sides are those below this.
  static constexpr Label kFirstMixedLabel = 2;

  Label new_label() { return label_count_++; }

  /// Lanes that have parted never go this way.
  bool needs_whole_gang(const BasicBlock* block) const {
    const BasicBlock* before = block->getSinglePredecessor();
    const auto* branch = before ? dyn_cast<BranchInst>(before->getTerminator()) : nullptr;
    return branch && branch->isConditional() && branch->getSuccessor(0) == block &&
           primitive_of(branch->getCondition()) == Primitive::WholeGang && result_.shapes_.is_for_gang();
  }

  void follow(const BasicBlock* target, Label label) {
    if (loop_ && target == loop_->getHeader()) {
      going_round_ = label;
    } else if (loop_ && !loop_->contains(target)) {
      leaving_.emplace_back(target, label);
    } else if (auto [entry, is_first] = frontier_.emplace(tree_.position(target), label); entry->second != label) {
      entry->second = new_label();
      result_.divergent_joins_.insert(target);
    }
  }

  /// Returns whether the threads are together again, or have all ended.
  bool run_within_loop() {
    while (!frontier_.empty()) {
      if (frontier_.size() == 1 && !going_round_ && leaving_.empty() && !some_ended_) return true;
      const auto [position, label] = *frontier_.begin();
      frontier_.erase(frontier_.begin());
      const BasicBlock* block = tree_.order()[position];
      visit(block, label);
      some_ended_ |= succ_empty(block);
      for (const BasicBlock* target : successors(block)) {
        const bool is_inner_back_edge = tree_.is_back_edge(block, target) && tree_.loop_of(target) != loop_;
        if (!is_inner_back_edge && !needs_whole_gang(target)) follow(target, label);
      }
    }
    return loop_ == nullptr;
  }

  void leave_loop() {
    const Loop* loop = std::exchange(loop_, loop_->getParentLoop());
    const std::optional<Label> going_round = std::exchange(going_round_, std::nullopt);
    auto leaving = std::exchange(leaving_, {});
    if (going_round && any_of(leaving, [&](const auto& exit) { return exit.second != *going_round; })) {
      result_.divergent_loops_.insert(loop);
      SmallVector<BasicBlock*> exits;
      loop->getUniqueExitBlocks(exits);
      leaving.clear();
      for (const BasicBlock* exit : exits) {
        if (needs_whole_gang(exit)) continue;
        result_.divergent_joins_.insert(exit);
        leaving.emplace_back(exit, new_label());
      }
    }
    for (const auto& [target, label] : leaving) follow(target, label);
  }

  void visit(const BasicBlock* block, Label label) {
    const RegionTree::Node& node = tree_.entered(block);
    if (node.parent->encloses(&tree_.holder(origin_))) result_.partial_.insert(&node);
    for (const Instruction& instruction : *block) {
      const Primitive primitive = primitive_of(&instruction);
      if (primitive == Primitive::Suspend) {
        result_.loses_threads_ = true;
        result_.splits_ |= suspending_.value_or(label) != label;
        suspending_ = label;
      } else if (is_warp_function(primitive) && primitive != Primitive::ActiveMask && label < kFirstMixedLabel) {
        const auto& call = cast<CallInst>(instruction);
        for (const CallInst* other : warp_functions_[1 - label]) {
          if (may_meet(call, *other)) result_.calls_across_arms_.push_back(&call);
        }
        warp_functions_[label].push_back(&call);
      }
    }
  }

  static bool may_meet(const CallInst& a, const CallInst& b) {
    const Value *mask_a = a.getArgOperand(0), *mask_b = b.getArgOperand(0);
    const bool masks_differ = isa<Constant>(mask_a) && isa<Constant>(mask_b) && mask_a != mask_b;
    const auto is_own_arm = [](const CallInst& call) {
      const auto* mask = dyn_cast<Instruction>(call.getArgOperand(0));
      return mask && primitive_of(mask) == Primitive::ActiveMask && mask->getParent() == call.getParent();
    };
    return primitive_of(&a) == primitive_of(&b) && !masks_differ && !is_own_arm(a) && !is_own_arm(b);
  }

  Divergence& result_;
  const RegionTree& tree_;
  const BasicBlock* origin_;
  const Loop* loop_;
  Label label_count_ = 0;
  std::map<unsigned, Label> frontier_;
  std::optional<Label> going_round_, suspending_;
  SmallVector<std::pair<const BasicBlock*, Label>> leaving_;
  bool some_ended_ = false;
  std::array<SmallVector<const CallInst*>, 2> warp_functions_;
};

Divergence::Divergence(const Regions& regions, std::optional<Gang> gang) : shapes_(gang) {
  const auto settle = [&] {
    for (bool changed = true; changed;) {
      changed = false;
      for (const RegionTree& tree : regions) {
        for (const BasicBlock* block : tree.order()) {
          for (const Instruction& instruction : *block) changed |= update(regions, tree, instruction);
        }
      }
    }
  };
  // What is still unknown was only ever undefined, or belongs to a region that is never reached. Each guess for one
  // may decide the next.
  settle();
  for (const RegionTree& tree : regions) {
    SmallVector<const Value*> merged(make_pointer_range(tree.function().args()));
    for (const BasicBlock* block : tree.order()) append_range(merged, make_pointer_range(block->phis()));
    for (const Value* value : merged) {
      if (shapes_[value].kind != Shape::Kind::Unknown) continue;
      shapes_.set(value, Shape::affine(0));
      settle();
    }
  }
}

const Instruction* Divergence::meeting_across_arms() const {
  // A mask that differs between lanes names a tile, which takes one arm as a whole. That is checked at run time.
  const auto* call =
      find_if(calls_across_arms_, [&](const CallInst* call) { return shapes_[call->getArgOperand(0)].is_uniform(); });
  return call == calls_across_arms_.end() ? nullptr : *call;
}

bool Divergence::is_decided_by_edges(const RegionTree& tree, const BasicBlock& join) const {
  const RegionTree::Node& parent = *tree.entered(&join).parent;
  const auto* branch = cast<BranchInst>(parent.block->getTerminator());
  return !parent.loop && branch->isConditional() && shapes_.is_edge_test(branch->getCondition());
}

bool Divergence::merge(const Value* merged, const Value* incoming, bool threads_mix) {
  if (threads_mix) return shapes_.set(merged, Shape::varying());
  return !isa<UndefValue>(incoming) && shapes_.set(merged, join(shapes_[merged], shapes_[incoming]));
}

bool Divergence::update(const Regions& regions, const RegionTree& tree, const Instruction& instruction) {
  bool changed = false;
  if (const auto* phi = dyn_cast<PHINode>(&instruction)) {
    // A value from outside every loop that the threads are leaving is the same whenever each of them left.
    const Value* only = phi->hasConstantValue();
    const auto* definition = dyn_cast_or_null<Instruction>(only);
    const Loop* its_loop = definition ? tree.loop_of(definition->getParent()) : nullptr;
    const bool is_settled = only && (!its_loop || its_loop->contains(phi));
    const bool threads_mix = divergent_joins_.contains(phi->getParent()) && !is_settled;
    if (threads_mix && is_decided_by_edges(tree, *phi->getParent())) {
      Shape shape = shapes_.derive_decided(*phi);
      // Otherwise it is no index, or the test would cost as much as it might save.
      if (shape.has_bases() && shape.stride == 0) shape = Shape::varying();
      return shape.kind != Shape::Kind::Unknown && shapes_.set(phi, join(shapes_[phi], shape));
    }
    for (const Value* incoming : phi->incoming_values()) changed |= merge(phi, incoming, threads_mix);
  } else if (const auto* branch = dyn_cast<BranchInst>(&instruction)) {
    const Shape condition = branch->isConditional() ? shapes_[branch->getCondition()] : Shape();
    changed =
        condition.kind != Shape::Kind::Unknown && !condition.is_uniform() && divergent_branches_.insert(branch).second;
    if (changed) Spread(*this, tree, *branch);
  } else if (primitive_of(&instruction) == Primitive::Suspend) {
    const auto& suspend = cast<CallInst>(instruction);
    for (const Argument& parameter : regions[next_region(suspend)].function().args()) {
      changed |= merge(&parameter, passed_for(suspend, parameter), splits_);
    }
  } else {
    changed = shapes_.set(&instruction, shapes_.derive(instruction));
  }
  return changed;
}

}  // namespace heddle::compiler

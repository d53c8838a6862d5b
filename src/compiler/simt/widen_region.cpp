#include "compiler/simt/widen_region.hpp"

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/divide_once.hpp"
#include "compiler/simt/lane_loop.hpp"
#include "compiler/simt/lane_tests.hpp"
#include "compiler/simt/widen_atomics.hpp"
#include "compiler/simt/widen_calls.hpp"
#include "compiler/simt/widen_checks.hpp"
#include "compiler/simt/widen_memory.hpp"
#include "compiler/simt/widen_warp.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

using Node = RegionTree::Node;

/// Unmasked copies may add this many times a region's own size, and this many instructions.
constexpr unsigned kCopyFactor = 2, kCopyAllowance = 100;

/// An edge to a join, or round a loop, cannot be a jump, since other lanes may have code to run first. It leaves its
/// lanes and the values of its phis in variables, which the join picks up when its turn comes.
class RegionEmitter {
 public:
  RegionEmitter(GangValues& values, const RegionTree& tree, bool specialises, ArrayRef<TallyTable> tables,
                SuspendHandler suspend)
      : values_(values),
        builder_(values.builder),
        divergence_(values.divergence),
        tree_(tree),
        tables_(tables),
        suspend_(suspend),
        warp_(values),
        copy_budget_(specialises ? kCopyFactor * tree.function().getInstructionCount() + kCopyAllowance : 0) {}

  /// For a `mask` that is often full.
  void emit_hoping_for_all(const Node& node, Mask mask) {
    if (mask.is_full() || !claim_copy(node)) return emit(node, mask);
    emit_if(builder_, mask.all(builder_), [&] { emit(node, full()); }, [&] { emit(node, mask); });
  }

 private:
  struct OpenLoop {
    BasicBlock* header = nullptr;
    BasicBlock* end = nullptr;
    bool is_full = false;
    AllocaInst* going_round = nullptr;  ///< The lanes for the next turn. Null if the loop is uniform.
    bool hopes_for_all = false;         ///< Its header's arm is often taken by the whole gang.
  };

  Mask full() { return Mask::full(builder_, values_.gang.lanes); }
  Mask empty() { return Mask::empty(builder_, values_.gang.lanes); }
  Mask load_mask(AllocaInst* variable) { return Mask(load_variable(builder_, variable)); }

  /// Whether to emit an unmasked copy of the node. If so, it is charged to the budget.
  bool claim_copy(const Node& root, bool gains = false) {
    unsigned size = 0;
    for (SmallVector<const Node*> pending{&root}; !pending.empty();) {
      const Node* node = pending.pop_back_val();
      append_range(pending, node->children);
      if (node->loop) continue;
      size += node->block->size();
      gains |= any_of(*node->block, [&](const Instruction& instruction) {
        const Value* address = getLoadStorePointerOperand(&instruction);
        return address && !divergence_[address].is_uniform() && divergence_[address].has_bases();
      });
    }
    if (!gains || size > copy_budget_) return false;
    copy_budget_ -= size;
    return true;
  }

  void emit(const Node& node, Mask mask) {
    const auto children = drop_begin(node.children, node.loop ? 1 : 0);
    for (const Node* child : children) open(*child);
    node.loop ? emit_loop(node, mask) : emit_block(*node.block, mask);
    for (const Node* child : children) {
      if (!child->is_arm) emit_join(*child, mask);
    }
  }

  void open(const Node& node) {
    for (PHINode& phi : node.block->phis()) {
      phis_[&phi] = new_variable(builder_, values_.kept_type(&phi));
      shared_.erase(&phi);
    }
    arrivals_[&node] =
        new_variable(builder_, divergence_.is_partial(node) ? empty().lanes()->getType() : builder_.getInt1Ty());
    reset(node);
  }

  void reset(const Node& node) {
    for (PHINode& phi : node.block->phis()) {
      if (!shared_.contains(&phi)) builder_.CreateStore(PoisonValue::get(values_.kept_type(&phi)), phis_[&phi]);
    }
    builder_.CreateStore(Constant::getNullValue(arrivals_[&node]->getAllocatedType()), arrivals_[&node]);
  }

  void emit_join(const Node& join, Mask parent) {
    Value* arrivals = load_variable(builder_, arrivals_[&join]);
    if (join.is_inevitable) return emit(join, parent);
    if (!divergence_.is_partial(join)) return emit_if(builder_, arrivals, [&] { emit(join, parent); });
    const Mask mask(arrivals);
    if (runs_without_lanes(join, tree_, divergence_)) return emit(join, mask);
    emit_if(builder_, mask.any(builder_),
            [&] { parent.is_full() ? emit_hoping_for_all(join, mask) : emit(join, mask); });
  }

  /// Then most gangs' lanes stay together for most turns.
  bool ends_by_index(const Loop& loop) const {
    SmallVector<BasicBlock*> exiting;
    loop.getExitingBlocks(exiting);
    return all_of(exiting, [&](BasicBlock* block) {
      const Value* condition = cast<BranchInst>(block->getTerminator())->getCondition();
      return divergence_[condition].has_bases() || divergence_.shapes().is_edge_test(condition);
    });
  }

  /// A lane that leaves a divergent loop with the latest value of a variable keeps it in that very variable, which
  /// halves the registers that the loop needs for it.
  void share_variables_with_exits(const Node& node) {
    const Loop& loop = *node.loop;
    for (const Node* exit : drop_begin(node.children)) {
      if (!all_of(predecessors(exit->block), [&](BasicBlock* from) { return loop.contains(from); })) continue;

      SmallPtrSet<const PHINode*, 8> taken;
      const auto share = [&](function_ref<bool(PHINode & result, PHINode & variable)> suits) {
        for (PHINode& result : exit->block->phis()) {
          const auto variable = find_if(node.block->phis(), [&](PHINode& candidate) {
            return !divergence_[&candidate].has_bases() && !taken.contains(&candidate) && suits(result, candidate);
          });
          if (variable == node.block->phis().end() || divergence_[&result].has_bases() || shared_.contains(&result))
            continue;
          taken.insert(&*variable);
          phis_[&result] = phis_[&*variable];
          shared_.insert(&result);
          shared_.insert(&*variable);
        }
      };
      share([&](PHINode& result, PHINode& variable) {
        return is_contained(result.incoming_values(), &variable) ||
               is_contained(result.incoming_values(), variable.getIncomingValueForBlock(loop.getLoopLatch()));
      });
      // Lanes that take different exits can use the same variable for different things.
      share([&](PHINode& result, PHINode& variable) {
        return shared_.contains(&variable) && result.getType() == variable.getType();
      });
    }
  }

  void emit_loop(const Node& node, Mask mask) {
    const Node& body = *node.children.front();
    BasicBlock* end = new_block(builder_, "endloop");
    const auto start_turns = [&](bool is_full, AllocaInst* going_round) {
      BasicBlock* header = new_block(builder_, "loop");
      builder_.CreateBr(header);
      builder_.SetInsertPoint(header);
      loops_[node.loop] = {header, end, is_full, going_round};
      return header;
    };
    if (!divergence_.is_divergent(node.loop)) {
      start_turns(mask.is_full(), nullptr);
      emit(body, mask);
      builder_.CreateUnreachable();
      return builder_.SetInsertPoint(end);
    }

    share_variables_with_exits(node);
    AllocaInst* going_round = new_variable(builder_, mask.lanes());
    const auto emit_turn = [&](Mask running) {
      builder_.CreateStore(empty().lanes(), going_round);
      emit(body, running);
      return load_mask(going_round);
    };
    const bool takes_quotients = starts_quotient_loop(*node.block);
    if (mask.is_full() && !takes_quotients && claim_copy(body, ends_by_index(*node.loop))) {
      BasicBlock* header = start_turns(true, going_round);
      // No lane has left yet. Saying so keeps what they leave with out of the loop's registers.
      SmallVector<BasicBlock*> exits;
      node.loop->getUniqueExitBlocks(exits);
      for (const BasicBlock* exit : exits) reset(tree_.entered(exit));
      const Mask again = emit_turn(mask);
      BasicBlock *parted = new_block(builder_, "parted"), *rest = new_block(builder_, "rest");
      builder_.CreateCondBr(again.all(builder_), header, parted);
      builder_.SetInsertPoint(parted);
      builder_.CreateCondBr(again.any(builder_), rest, end);
      builder_.SetInsertPoint(rest);
    }
    BasicBlock* header = start_turns(false, going_round);
    loops_[node.loop].hopes_for_all = mask.is_full() && takes_quotients;
    builder_.CreateCondBr(emit_turn(load_mask(going_round)).any(builder_), header, end);
    builder_.SetInsertPoint(end);
  }

  void emit_block(BasicBlock& block, Mask mask) {
    for (Instruction& instruction : block) {
      if (instruction.getDebugLoc()) builder_.SetCurrentDebugLocation(instruction.getDebugLoc());
      for (const TallyTable& table : tables_) {
        if (table.tally().guarded.contains(&instruction)) table.guard(instruction, mask);
      }
      if (auto* store = dyn_cast<StoreInst>(&instruction)) {
        widen_store(values_, *store, mask);
      } else if (auto* branch = dyn_cast<BranchInst>(&instruction)) {
        emit_branch(*branch, mask);
      } else if (!instruction.isTerminator()) {
        emit_instruction(instruction, mask);
      }
    }
  }

  void emit_instruction(Instruction& instruction, Mask mask) {
    const Primitive primitive = primitive_of(&instruction);
    if (auto* phi = dyn_cast<PHINode>(&instruction)) {
      values_.restore(phi, load_variable(builder_, phis_[phi]));
    } else if (primitive == Primitive::Suspend) {
      suspend_(cast<CallInst>(instruction), mask);
    } else if (primitive == Primitive::Rejoin) {
      return;
    } else if (primitive == Primitive::Check) {
      widen_check(values_, cast<CallInst>(instruction), mask);
    } else if (primitive == Primitive::WholeGang) {
      values_.set_scalar(&instruction, mask.all(builder_));
    } else if (primitive == Primitive::FirstLane) {
      values_.set_scalar(&instruction, Lane::first(values_, mask, instruction.getOperand(0)));
    } else if (is_warp_function(primitive)) {
      warp_.widen(cast<CallInst>(instruction), mask);
    } else if (PatternMatch::match(&instruction, PatternMatch::m_Intrinsic<Intrinsic::prefetch>())) {
      widen_prefetch(values_, cast<IntrinsicInst>(instruction));
    } else if (isa<FenceInst>(instruction)) {
      values_.apply(instruction, std::identity());
    } else if (divergence_[&instruction].is_uniform() || has_vector_form(instruction, divergence_)) {
      values_.compute(instruction);
    } else if (auto* load = dyn_cast<LoadInst>(&instruction)) {
      widen_load(values_, *load, mask);
    } else if (auto* call = dyn_cast<CallInst>(&instruction)) {
      widen_call(values_, *call, mask);
    } else {
      const auto* table =
          find_if(tables_, [&](const TallyTable& own) { return own.tally().updates.contains(&instruction); });
      widen_atomic(values_, instruction, mask, table == tables_.end() ? nullptr : table);
    }
  }

  void emit_branch(BranchInst& branch, Mask mask) {
    BasicBlock* from = branch.getParent();
    const auto side = [&](bool outcome) { return branch.getSuccessor(outcome ? 0 : 1); };
    if (branch.isUnconditional() || side(true) == side(false)) return take_edge(from, side(true), mask);
    Value* condition = branch.getCondition();
    if (divergence_[condition].is_uniform()) {
      return emit_if(
          builder_, values_.scalar(condition), [&] { take_edge(from, side(true), mask); },
          [&] { take_edge(from, side(false), mask); });
    }

    const auto lanes_for = [&](bool outcome, Value* lanes) {
      return mask.where(builder_, outcome ? lanes : builder_.CreateNot(lanes));
    };
    const auto both_sides = [&] {
      Value* lanes = mask.is_full() ? values_.vector(condition) : condition_lanes(condition);
      const std::array masks{lanes_for(false, lanes), lanes_for(true, lanes)};
      // A loop's exit may keep the values of all its running lanes: those that go on will overwrite theirs.
      const Loop* loop = tree_.loop_of(from);
      // The first edge to a join has nothing to blend with, and an arm that comes second may be skipped, blend and all.
      const bool skips_arm = is_arm(from, side(true)) && !is_arm(from, side(false)) &&
                             !tree_.is_back_edge(from, side(false)) && (!loop || loop->contains(side(true)));
      const bool false_is_first = skips_arm || (loop && !loop->contains(side(false)));
      for (const bool outcome : {!false_is_first, false_is_first}) {
        const bool is_exit = outcome != false_is_first && loop && !loop->contains(side(outcome));
        const auto go = [&] { take_edge(from, side(outcome), masks[outcome], is_exit ? mask : masks[outcome]); };
        needs_a_lane(from, side(outcome), tree_, divergence_) ? emit_if(builder_, masks[outcome].any(builder_), go)
                                                              : go();
      }
    };
    if (!mask.is_full()) return both_sides();

    const auto has_shortcut = [&](bool outcome) {
      const Loop* loop = tree_.loop_of(from);
      const bool keeps_loop_full =
          loop && loops_[loop].going_round && loops_[loop].is_full && !loop->contains(side(!outcome));
      if (tree_.is_back_edge(from, side(outcome))) return keeps_loop_full;
      return is_arm(from, side(outcome)) && claim_copy(tree_.entered(side(outcome)), keeps_loop_full);
    };
    const std::array shortcuts{has_shortcut(false), has_shortcut(true)};
    const auto try_shortcut = [&](bool outcome, Emit otherwise) {
      // Going straight on to a join costs no copy, and is worth a scalar test.
      const bool is_free = !is_arm(from, side(outcome)) && shortcuts[!outcome];
      Value* all_agree = shortcuts[outcome] || is_free ? values_.surely(condition, outcome) : nullptr;
      if (!all_agree && !shortcuts[outcome]) return otherwise();
      emit_if(
          builder_, all_agree ? all_agree : lanes_for(outcome, values_.vector(condition)).all(builder_),
          [&] { take_edge(from, side(outcome), mask); }, otherwise,
          shortcuts[outcome] && !shortcuts[!outcome] ? Odds::Likely : Odds::Even);
    };
    const bool first = shortcuts[true];
    try_shortcut(first, [&] { try_shortcut(!first, both_sides); });
  }

  /// Comparing 64-bit indices lane by lane is slow, and they seldom disagree.
  Value* condition_lanes(Value* condition) {
    const auto is_long = [&](const Value* part) {
      const auto* comparison = dyn_cast<ICmpInst>(part);
      return comparison && !divergence_[part].has_bases() && comparison->getOperand(0)->getType()->isIntegerTy(64);
    };
    const Instruction* test = values_.deferred(condition);
    if (!test || !(is_long(test) || any_of(test->operand_values(), is_long))) return values_.vector(condition);
    Value *all = values_.surely(condition, true), *none = values_.surely(condition, false);
    if (!all || !none) return values_.vector(condition);
    AllocaInst* lanes = new_variable(builder_, builder_.CreateSelect(all, full().lanes(), empty().lanes()));
    emit_if(
        builder_, builder_.CreateNot(builder_.CreateOr(all, none)),
        [&] { builder_.CreateStore(values_.vector(condition), lanes); }, nullptr, Odds::Unlikely);
    return load_variable(builder_, lanes);
  }

  bool is_arm(const BasicBlock* from, const BasicBlock* to) const {
    return !tree_.is_back_edge(from, to) && tree_.entered(to).is_arm;
  }

  void take_edge(BasicBlock* from, BasicBlock* to, Mask mask) { take_edge(from, to, mask, mask); }

  /// `mask` may be empty, unless the edge needs a lane. The phis are set for `written`, which includes it.
  void take_edge(BasicBlock* from, BasicBlock* to, Mask mask, Mask written) {
    for (PHINode& phi : to->phis()) {
      const bool blends = divergence_.mixes_threads(to) || (shared_.contains(&phi) && tree_.is_back_edge(from, to));
      Value* incoming = phi.getIncomingValueForBlock(from);
      if (isa<UndefValue>(incoming)) continue;
      Value* kept = values_.kept_form(&phi, incoming);
      if (blends && !divergence_[&phi].is_affine())
        kept = written.blend(builder_, kept, load_variable(builder_, phis_[&phi]));
      builder_.CreateStore(kept, phis_[&phi]);
    }
    if (tree_.is_back_edge(from, to)) {
      const OpenLoop loop = loops_[tree_.loop_of(to)];
      if (!loop.going_round || (loop.is_full && mask.is_full())) return jump(loop.header);
      builder_.CreateStore(mask.lanes(), loop.going_round);
      return;
    }
    const Node& node = tree_.entered(to);
    if (node.is_arm) {
      const Loop* loop = tree_.loop_of(from);
      const bool hopes = loop && loop->getHeader() == from && loops_[loop].hopes_for_all;
      return hopes ? emit_hoping_for_all(node, mask) : emit(node, mask);
    }
    AllocaInst* arrivals = arrivals_[&node];
    builder_.CreateStore(
        divergence_.is_partial(node) ? load_mask(arrivals).joined(builder_, mask).lanes() : builder_.getTrue(),
        arrivals);

    // If the loops' lanes all leave together, none is left to wait for.
    BasicBlock* end = nullptr;
    for (const Loop* loop = tree_.loop_of(from); loop && !loop->contains(to); loop = loop->getParentLoop()) {
      if (loops_[loop].going_round && !(loops_[loop].is_full && mask.is_full())) break;
      end = loops_[loop].end;
    }
    if (end) jump(end);
  }

  void jump(BasicBlock* target) {
    builder_.CreateBr(target);
    builder_.SetInsertPoint(new_block(builder_, "unreachable"));
  }

  GangValues& values_;
  Builder& builder_;
  const Divergence& divergence_;
  const RegionTree& tree_;
  ArrayRef<TallyTable> tables_;
  SuspendHandler suspend_;
  WarpFunctions warp_;
  unsigned copy_budget_;
  DenseMap<const PHINode*, AllocaInst*> phis_;
  /// The phis of a loop and of its exits that have one variable between them.
  DenseSet<const PHINode*> shared_;
  /// For each join, the lanes that have arrived or, if all arrive together, whether they have.
  DenseMap<const Node*, AllocaInst*> arrivals_;
  DenseMap<const Loop*, OpenLoop> loops_;
};

}  // namespace

void widen_region(GangValues& values, const RegionTree& region, Mask mask, bool specialises,
                  ArrayRef<TallyTable> tables, SuspendHandler suspend) {
  RegionEmitter(values, region, specialises, tables, suspend).emit_hoping_for_all(region.root(), mask);
}

}  // namespace heddle::compiler

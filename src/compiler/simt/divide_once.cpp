#include "compiler/simt/divide_once.hpp"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <map>

#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/simt/pure_parts.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

bool is_signed(const Instruction& division) {
  return is_contained({Instruction::SDiv, Instruction::SRem}, division.getOpcode());
}

class QuotientLoop {
 public:
  QuotientLoop(const RegionTree& kernel, const Divergence& divergence, unsigned lanes, Instruction& first)
      : kernel_(kernel), divergence_(divergence), lanes_(lanes), first_(first), dominators_(kernel.function()) {}

  /// A gang takes at most three turns for one division.
  static int64_t least_divisor(const Instruction& division, const Divergence& divergence, unsigned lanes) {
    return divergence[division.getOperand(0)].stride * lanes / 2;
  }

  static bool is_candidate(const Instruction& division, const Divergence& divergence, unsigned lanes) {
    if (!division.isIntDivRem() || division.getType()->getIntegerBitWidth() < 32) return false;
    const Shape dividend = divergence[division.getOperand(0)];
    if (!dividend.has_bases() || dividend.stride <= 0 || dividend.per_row) return false;
    const auto* constant = dyn_cast<ConstantInt>(division.getOperand(1));
    return constant ? constant->getValue().sge(least_divisor(division, divergence, lanes))
                    : follows_from_arguments(division.getOperand(1));
  }

  std::optional<SmallVector<ArgumentCondition>> build() {
    find_divisions();
    const Instructions dependants = find_dependants();
    if (!decides_an_address(dependants) || !find_extent(dependants)) return std::nullopt;
    SmallVector<ArgumentCondition> divisors;
    for (Instruction* division : divisions_) {
      if (!isa<Constant>(division->getOperand(1)))
        divisors.push_back({division->getOperand(1), CmpInst::ICMP_SGE,
                            ConstantInt::get(division->getType(), least_divisor(*division, divergence_, lanes_))});
    }
    rewrite();
    return divisors;
  }

 private:
  const Loop* loop() const { return kernel_.loop_of(first_.getParent()); }
  bool is_before(Instruction* instruction) const { return dominators_.dominates(instruction, &first_); }

  /// The divisions that can be done where the first is, and what they need.
  void find_divisions() {
    for (BasicBlock* block : kernel_.order()) {
      for (Instruction& division : *block) {
        const bool follows = &division == &first_ || dominators_.dominates(&first_, &division);
        if (!follows || (loop() && !loop()->contains(block)) || !is_candidate(division, divergence_, lanes_)) continue;
        Instructions parts = hoisted_;
        if (!collect_pure_parts(&division, [&](Instruction* part) { return is_before(part); }, parts)) continue;
        hoisted_ = std::move(parts);
        divisions_.insert(&division);
      }
    }
  }

  /// The instructions that gain a shape, and their direct users.
  Instructions find_dependants() const {
    Instructions found = divisions_;
    for (size_t next = 0; next < found.size(); ++next) {
      if (!divergence_[found[next]].has_bases()) continue;
      for (User* user : found[next]->users()) found.insert(cast<Instruction>(user));
    }
    return found;
  }

  bool decides_an_address(const Instructions& dependants) const {
    return any_of(dependants, [&](Instruction* instruction) {
      auto* address = dyn_cast_or_null<Instruction>(getLoadStorePointerOperand(instruction));
      return address && dependants.contains(address) && divergence_[address].has_bases();
    });
  }

  /// Finds `end_`: the first instruction that every thread reaches, on this turn of the enclosing loop, after all the
  /// dependants. It is null if they only meet by ending.
  bool find_extent(const Instructions& dependants) {
    const PostDominatorTree post_dominators(kernel_.function());
    BasicBlock *start = first_.getParent(), *last = start;
    for (Instruction* dependant : dependants) {
      if (last) last = post_dominators.findNearestCommonDominator(last, dependant->getParent());
    }
    while (last && kernel_.loop_of(last) != loop()) last = post_dominators.getNode(last)->getIDom()->getBlock();
    // The last block may be shared with threads that never came by the divisions.
    const bool is_own = last && dominators_.dominates(start, last);
    if (is_own) {
      end_ = &*last->getFirstInsertionPt();
      for (Instruction& instruction : make_range(end_->getIterator(), last->getTerminator()->getIterator())) {
        if (dependants.contains(&instruction)) end_ = instruction.getNextNode();
      }
    }

    SmallSetVector<BasicBlock*, 8> blocks;
    blocks.insert(start);
    for (size_t next = 0; next < blocks.size(); ++next) {
      if (blocks[next] == last) continue;
      for (BasicBlock* successor : successors(blocks[next])) {
        const bool leaves_turn = loop() && (successor == loop()->getHeader() || !loop()->contains(successor));
        if (leaves_turn) return false;
        if (dominators_.dominates(start, successor)) {
          blocks.insert(successor);
        } else {
          if (shared_end_ && shared_end_ != successor) return false;
          shared_end_ = successor;
          exits_.push_back(blocks[next]);
        }
      }
    }
    if (is_own == (shared_end_ != nullptr)) return false;

    Instructions inside;
    for (BasicBlock* block : blocks) {
      const auto stop = block == last ? end_->getIterator() : block->end();
      inside.insert_range(make_pointer_range(make_range(block == start ? first_.getIterator() : block->begin(), stop)));
    }
    // Lanes take their turns apart, which those that meet cannot do. What leaves the loop loses its shape.
    return none_of(inside, [&](Instruction* instruction) {
      const Primitive primitive = primitive_of(instruction);
      const bool meets = is_warp_function(primitive) || instruction->isVolatile() ||
                         is_contained({Primitive::Barrier, Primitive::Yield, Primitive::Print}, primitive);
      const bool leaves =
          any_of(instruction->users(), [&](User* user) { return !inside.contains(cast<Instruction>(user)); });
      if (leaves && !dependants.contains(instruction) && divergence_[instruction].has_bases()) {
        return !collect_pure_parts(instruction, [&](Instruction* part) { return is_before(part); }, kept_outside_);
      }
      return meets;
    });
  }

  /// The first lane's quotient, and the test for the lanes that share it. The first lane always passes.
  static std::pair<Value*, Value*> divide_first_lane(Builder& builder, Value* dividend, Value* divisor,
                                                     bool is_signed) {
    Type* type = dividend->getType();
    Value* first = read_first_lane(builder, dividend);
    Value* quotient = builder.CreateBinOp(is_signed ? Instruction::SDiv : Instruction::UDiv, first, divisor);
    Value* remainder = builder.CreateSub(first, builder.CreateMul(quotient, divisor));
    // The run ends with the quotient, or where the sign changes.
    Value* room = builder.CreateBinaryIntrinsic(
        Intrinsic::umin, builder.CreateAdd(builder.CreateNot(remainder), divisor),
        builder.CreateAnd(builder.CreateNot(first), APInt::getSignedMaxValue(type->getIntegerBitWidth())));
    if (is_signed) room = builder.CreateSelect(builder.CreateIsNeg(first), Constant::getNullValue(type), room);
    return {quotient, builder.CreateICmpULE(builder.CreateSub(dividend, first), room)};
  }

  /// Moves the divisions to the builder, and returns the test for the lanes that they are right for.
  Value* emit_divisions(Builder& builder, const Instructions& speculated) {
    Value* is_due = nullptr;
    std::map<std::tuple<Value*, Value*, bool>, Value*> quotients;
    for (Instruction* part : hoisted_) {
      if (!divisions_.contains(part)) {
        part->moveBefore(builder.GetInsertPoint());
        if (speculated.contains(part)) part->dropPoisonGeneratingAnnotations();
        continue;
      }
      Value *dividend = part->getOperand(0), *divisor = part->getOperand(1);
      const bool has_sign = is_signed(*part);
      Value*& quotient = quotients[{dividend, divisor, has_sign}];
      if (!quotient) {
        Value* passes = nullptr;
        std::tie(quotient, passes) = divide_first_lane(
            builder, speculated.contains(part) ? builder.CreateFreeze(dividend) : dividend, divisor, has_sign);
        is_due = is_due ? builder.CreateLogicalAnd(is_due, passes) : passes;
      }
      const bool wants_quotient = is_contained({Instruction::SDiv, Instruction::UDiv}, part->getOpcode());
      replace(part, wants_quotient
                        ? quotient
                        : builder.CreateSub(dividend, builder.CreateMul(quotient, divisor), "", !has_sign, has_sign));
    }
    return is_due;
  }

  void rewrite() {
    Function& function = kernel_.function();
    BasicBlock* before = first_.getParent();
    const Instructions speculated(
        from_range, make_filter_range(hoisted_, [&](Instruction* part) { return part->getParent() != before; }));
    BasicBlock* body_end = end_ ? nullptr : SplitBlockPredecessors(shared_end_, exits_, ".divided");
    BasicBlock* after =
        end_ ? end_->getParent()->splitBasicBlock(end_) : body_end->splitBasicBlock(body_end->getTerminator());
    BasicBlock* head = before->splitBasicBlock(&first_, "quotients");
    BasicBlock* body = head->splitBasicBlock(&first_);
    body_end = after->getSinglePredecessor();
    for (Instruction* part : kept_outside_) {
      part->moveBefore(before->getTerminator()->getIterator());
      part->dropPoisonGeneratingAnnotations();
      hoisted_.remove(part);
    }

    Builder builder(head->getTerminator());
    Value* is_due = emit_divisions(builder, speculated);

    // The body stays inside the loop, where the quotients are uniform.
    BasicBlock* latch = BasicBlock::Create(function.getContext(), "quotients.next", &function);
    ReplaceInstWithInst(head->getTerminator(), BranchInst::Create(body, latch, is_due));
    body_end->getTerminator()->setSuccessor(0, latch);
    builder.SetInsertPoint(latch);
    call_primitive(builder, Primitive::Rejoin);
    builder.CreateCondBr(is_due, after, head);
    repair_definitions(*head);
  }

  /// The body no longer dominates what follows, although every thread still runs it first.
  static void repair_definitions(BasicBlock& head) {
    Function& function = *head.getParent();
    DominatorTree dominators(function);
    SmallVector<AllocaInst*> slots;
    for (Instruction* value : collect(function)) {
      if (any_of(value->uses(), [&](const Use& use) { return !dominators.dominates(value, use); }))
        slots.push_back(DemoteRegToStack(*value));
    }
    Builder builder(head.getTerminator());
    for (AllocaInst* slot : slots) builder.CreateStore(PoisonValue::get(slot->getAllocatedType()), slot);
    PromoteMemToReg(slots, dominators);
  }

  const RegionTree& kernel_;
  const Divergence& divergence_;
  unsigned lanes_;
  Instruction& first_;
  DominatorTree dominators_;
  Instructions divisions_, hoisted_, kept_outside_;
  /// The loop's body ends before `end_`, or else on the edges from `exits_` to `shared_end_`.
  Instruction* end_ = nullptr;
  BasicBlock* shared_end_ = nullptr;
  SmallVector<BasicBlock*> exits_;
};

}  // namespace

std::optional<SmallVector<ArgumentCondition>> divide_once(const RegionTree& kernel, const Divergence& divergence,
                                                          unsigned lanes) {
  for (BasicBlock* block : kernel.order()) {
    for (Instruction& division : *block) {
      if (!QuotientLoop::is_candidate(division, divergence, lanes)) continue;
      if (auto divisors = QuotientLoop(kernel, divergence, lanes, division).build()) return divisors;
    }
  }
  return std::nullopt;
}

bool starts_quotient_loop(const BasicBlock& block) {
  return any_of(block,
                [](const Instruction& instruction) { return primitive_of(&instruction) == Primitive::FirstLane; });
}

}  // namespace heddle::compiler

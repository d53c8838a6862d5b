#include "compiler/check/meetings.hpp"

#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

using Blocks = SmallSetVector<BasicBlock*, 16>;

/// A meeting that threads can go past.
struct Skippable {
  CallInst* call;
  Constant* site;
};

class MeetingChecker {
 public:
  MeetingChecker(Function& kernel, ArrayRef<MemoryAccess> accesses, Sites& sites)
      : builder_(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()),
        kernel_(kernel),
        sites_(sites),
        dominators_(kernel),
        barriers_(new_variable(builder_, builder_.getInt32(0))),
        skipped_(new_variable(builder_, builder_.getInt64(0))) {
    for (const MemoryAccess& access : accesses) {
      if (access.writes && !isa<AllocaInst>(getUnderlyingObject(access.address)))
        working_.insert(access.instruction->getParent());
    }
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&kernel))
      positions_.try_emplace(block, positions_.size());
  }

  AllocaInst* run() {
    SmallVector<CallInst*> meetings = collect<CallInst>(kernel_);
    erase_if(meetings, [](CallInst* call) { return !orders_threads(*call); });
    const auto numbers = map_to_vector(meetings, [&](CallInst* call) { return number_if_skippable(*call); });
    for (const auto& [block, bits] : bypassed_) {
      builder_.SetInsertPoint(block->getFirstInsertionPt());
      builder_.CreateStore(builder_.CreateOr(load_variable(builder_, skipped_), bits), skipped_);
    }
    for (const auto& [call, number] : zip(meetings, numbers)) {
      builder_.SetInsertPoint(call);
      is_barrier(*call) ? check_barrier(*call, number) : check_warp_function(*call, number);
    }
    for (ReturnInst* end : collect<ReturnInst>(kernel_)) {
      builder_.SetInsertPoint(end);
      confess(/*has_ended=*/true);
    }
    return barriers_;
  }

 private:
  static bool is_barrier(const CallInst& call) { return primitive_of(&call) == Primitive::Barrier; }

  static Blocks reachable_from(BasicBlock* start) {
    Blocks reached(from_range, successors(start));
    for (size_t next = 0; next < reached.size(); ++next) reached.insert_range(successors(reached[next]));
    return reached;
  }

  /// Marks the blocks that write memory after `meeting`, and that a thread can get to without it.
  std::optional<unsigned> number_if_skippable(CallInst& meeting) {
    if (skippable_.size() == abi::kMostSkippable) return std::nullopt;
    BasicBlock* own = meeting.getParent();
    bool is_skippable = false;
    for (BasicBlock* block : reachable_from(own)) {
      if (!working_.contains(block) || dominators_.dominates(own, block) || dominators_.dominates(block, own)) continue;
      // What only the next turn of a loop leads to may just as well come before it.
      if (positions_[block] < positions_[own] && reachable_from(block).contains(own)) continue;
      bypassed_[block] |= uint64_t{1} << skippable_.size();
      is_skippable = true;
    }
    if (!is_skippable) return std::nullopt;
    skippable_.push_back(
        {&meeting, sites_.add(meeting, is_barrier(meeting) ? abi::Test::BarrierLeft : abi::Test::WarpLeft).address});
    return skippable_.size() - 1;
  }

  /// The thread says which meetings it may have gone past. It does so as it ends, or for warp functions at a barrier.
  void confess(bool has_ended) {
    Value* skipped = load_variable(builder_, skipped_);
    for (const auto& [number, meeting] : enumerate(skippable_)) {
      Value* has_skipped = builder_.CreateIsNotNull(builder_.CreateAnd(skipped, uint64_t{1} << number));
      if (!is_barrier(*meeting.call)) {
        sites_.call(builder_, "lanes_skipped", {meeting.site, builder_.getInt32(number), has_skipped});
      } else if (has_ended) {
        sites_.call(builder_, "barrier_skipped",
                    {builder_.getInt32(number), load_variable(builder_, barriers_), has_skipped});
      }
    }
    builder_.CreateStore(builder_.getInt64(0), skipped_);
  }

  void check_barrier(CallInst& barrier, std::optional<unsigned> number) {
    confess(/*has_ended=*/false);
    Value* before = load_variable(builder_, barriers_);
    const Sites::Site site = sites_.add(barrier, abi::Test::SameBarrier);
    if (site.index < abi::Tag::kAtomic)
      sites_.call(builder_, "arrival", {site.address, builder_.getInt32(site.index), before});
    builder_.SetInsertPoint(barrier.getNextNode());
    Value* after = builder_.CreateAdd(before, builder_.getInt32(1));
    builder_.CreateStore(after, barriers_);
    if (number) sites_.call(builder_, "departure", {skippable_[*number].site, builder_.getInt32(*number), after});
  }

  void check_warp_function(CallInst& call, std::optional<unsigned> number) {
    Value* absent =
        sites_.call(builder_, "lanes", {sites_.add(call, abi::Test::WarpNamesSelf).address, call.getArgOperand(0)});
    if (number) sites_.call(builder_, "lanes_missed", {skippable_[*number].site, builder_.getInt32(*number), absent});
    if (primitive_of(&call) == Primitive::Shuffle)
      sites_.call(builder_, "source", {sites_.add(call, abi::Test::WarpSource).address, absent, call.getArgOperand(2)});
  }

  Builder builder_;
  Function& kernel_;
  Sites& sites_;
  DominatorTree dominators_;
  AllocaInst *barriers_, *skipped_;
  Blocks working_;
  DenseMap<BasicBlock*, unsigned> positions_;
  SmallVector<Skippable> skippable_;
  MapVector<BasicBlock*, uint64_t> bypassed_;
};

}  // namespace

AllocaInst* check_meetings(Function& kernel, ArrayRef<MemoryAccess> accesses, Sites& sites) {
  return MeetingChecker(kernel, accesses, sites).run();
}

}  // namespace heddle::compiler

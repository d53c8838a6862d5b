#include "compiler/simt/schedule_gangs.hpp"

#include "compiler/ir/context.hpp"
#include "compiler/simt/frame.hpp"
#include "compiler/simt/split_barriers.hpp"
#include "compiler/simt/vectors.hpp"
#include "compiler/simt/widen_region.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// No barrier leads to the first region, so its number also stands for having ended.
constexpr unsigned kEnded = 0;
constexpr int64_t kNextRegionOffset = 8;
/// The padding also starts each table in other cache sets.
constexpr int64_t kTableSpace = TallyTable::kBytes + abi::kRegionAlignment;

class Scheduler {
 public:
  Scheduler(Builder& builder, const Target& target, const KernelPlan& plan)
      : builder_(builder),
        gang_(plan.gang),
        regions_(plan.regions),
        by_block_(plan.by_block),
        values_(builder, target, gang_, plan.by_gang),
        frames_(values_, regions_, by_block_, status_bytes()),
        frame_bytes_(frames_.bytes() + plan.private_bytes),
        scratch_(load_context_pointer(builder, offsetof(abi::BlockContext, scratch))),
        copies_for_full_gangs_(plan.copies_for_full_gangs) {
    for (const Tally& tally : plan.tallies) {
      tables_.emplace_back(values_, tally, scratch_);
      scratch_ = offset_by(builder, scratch_, kTableSpace);
    }
  }

  /// Of the two loops, one is over the blocks and the other runs its body once.
  ScratchSize run(BlockLoop around_block, BlockLoop around_row) {
    around_row_ = around_row;
    around_block([&] { splits() ? run_in_rounds() : run_together(); });
    for (const TallyTable& table : tables_) table.pass_on();
    ScratchSize size{.per_block = tables_.size() * kTableSpace};
    (has_barriers() ? size.per_gang : size.per_block) += frame_bytes_;
    return size;
  }

 private:
  using GangBody = function_ref<void(Value* frame, Mask threads)>;

  bool has_barriers() const { return regions_.size() > 1; }
  bool gang_splits() const { return values_.divergence.splits(); }
  bool splits() const { return by_block_.splits() || gang_splits(); }
  bool has_idle_lanes() const { return gang_.is_ragged || values_.divergence.loses_threads(); }
  /// A frame starts with each lane's next region if the gang splits, and else with its live lanes and their region.
  uint64_t status_bytes() const {
    return gang_splits() ? 4 * gang_.lanes : splits() || tracks_endings() ? kNextRegionOffset + 4 : 0;
  }
  bool tracks_endings() const { return has_barriers() && (has_idle_lanes() || by_block_.loses_threads()); }

  Value* block_dim(unsigned axis) { return read_register(builder_, along(Primitive::BlockDimX, axis)); }
  Value* splat(Value* scalar) { return builder_.CreateVectorSplat(gang_.lanes, scalar); }
  Value* lanes_from(Value* first) {
    return builder_.CreateAdd(splat(first), steps(builder_.getInt32Ty(), gang_.lanes));
  }

  void for_each_gang(GangBody body) {
    AllocaInst* next_frame = new_variable(builder_, scratch_);
    const auto visit = [&](std::array<Value*, 3> thread, Mask threads) {
      Value* frame = load_variable(builder_, next_frame);
      values_.move_to({thread, offset_by(builder_, frame, static_cast<int64_t>(frames_.bytes()))});
      body(frame, threads);
      if (has_barriers())
        builder_.CreateStore(offset_by(builder_, frame, static_cast<int64_t>(frame_bytes_)), next_frame);
    };
    Value *across = block_dim(0), *down = block_dim(1), *deep = block_dim(2);
    if (gang_.is_linear) {
      Value* count = builder_.CreateMul(builder_.CreateMul(across, down), deep);
      return emit_for(builder_, count, gang_.lanes, [&](Value* first) {
        Value* index = lanes_from(first);
        Value* row = builder_.CreateUDiv(index, splat(across));
        Value* layer = builder_.CreateUDiv(row, splat(down));
        visit({builder_.CreateSub(index, builder_.CreateMul(row, splat(across))),
               builder_.CreateSub(row, builder_.CreateMul(layer, splat(down))), layer},
              Mask(builder_.CreateICmpSLT(index, splat(count))));
      });
    }
    AllocaInst *next_y = new_variable(builder_, builder_.getInt32(0)),
               *next_z = new_variable(builder_, builder_.getInt32(0));
    emit_do_while(builder_, [&] {
      Value *y = load_variable(builder_, next_y), *z = load_variable(builder_, next_z);
      around_row_([&] {
        emit_for(builder_, across, gang_.width, [&](Value* x) {
          visit({x, y, z}, gang_.is_ragged ? Mask(builder_.CreateICmpSLT(lanes_from(x), splat(across)))
                                           : Mask::full(builder_, gang_.lanes));
        });
      });
      Value* below = builder_.CreateAdd(y, builder_.getInt32(gang_.height()));
      Value* wraps = builder_.CreateICmpUGE(below, down);
      Value* behind = builder_.CreateAdd(z, builder_.CreateZExt(wraps, z->getType()));
      builder_.CreateStore(builder_.CreateSelect(wraps, builder_.getInt32(0), below), next_y);
      builder_.CreateStore(behind, next_z);
      return builder_.CreateICmpULT(behind, deep);
    });
  }

  /// `waits` notes the lanes that reach a barrier, and the region after it.
  void run_gang(const RegionTree& region, Value* frame, Mask mask, function_ref<void(Mask, unsigned)> waits) {
    frames_.restore_gang(region.function(), frame);
    widen_region(values_, region, mask, copies_for_full_gangs_, tables_, [&](CallInst& suspend, Mask lanes) {
      frames_.save(suspend, lanes, frame);
      waits(lanes, next_region(suspend));
    });
  }

  /// Every thread that has not ended waits at the same barrier, so the block as a whole goes from region to region.
  void run_together() {
    const auto starts = map_to_vector(regions_, [&](const RegionTree&) { return new_block(builder_, "region"); });
    BasicBlock* end = new_block(builder_, "endblock");
    builder_.CreateBr(starts.front());
    for (const auto& [region, start] : zip(regions_, starts)) {
      builder_.SetInsertPoint(start);
      const bool is_first = start == starts.front();
      AllocaInst* next = new_variable(builder_, builder_.getInt32(kEnded));
      SmallSetVector<unsigned, 4> successors;
      frames_.restore_block(region.function());
      for_each_gang([&](Value* frame, Mask threads) {
        const auto run = [&](Mask mask) {
          run_gang(region, frame, mask, [&](Mask lanes, unsigned successor) {
            if (tracks_endings()) builder_.CreateStore(lanes.bits(builder_), frame);
            builder_.CreateStore(builder_.getInt32(successor), next);
            successors.insert(successor);
          });
        };
        if (!tracks_endings()) return run(threads);
        Value* alive = builder_.CreateLoad(builder_.getIntNTy(gang_.lanes), frame);
        builder_.CreateStore(Constant::getNullValue(alive->getType()), frame);
        if (is_first) return run(threads);
        emit_if(builder_, builder_.CreateIsNotNull(alive),
                [&] { run(has_idle_lanes() ? Mask::from_bits(builder_, alive) : threads); });
      });
      SwitchInst* dispatch = builder_.CreateSwitch(load_variable(builder_, next), end);
      for (const unsigned successor : successors) dispatch->addCase(builder_.getInt32(successor), starts[successor]);
    }
    builder_.SetInsertPoint(end);
  }

  /// Threads may wait at different barriers, which a GPU counts as one. Each round takes every thread on to its next
  /// barrier or yield; but while any thread has only yielded, those at barriers stay there.
  void run_in_rounds() {
    AllocaInst *any_waits = new_variable(builder_, builder_.getFalse()),
               *any_yields = new_variable(builder_, builder_.getFalse());
    const auto run = [&](unsigned number, Value* frame, Mask mask) {
      set_next_region(frame, mask, kEnded);
      run_gang(regions_[number], frame, mask, [&](Mask lanes, unsigned successor) {
        set_next_region(frame, lanes, successor);
        builder_.CreateStore(builder_.getTrue(),
                             follows_yield(regions_[successor].function()) ? any_yields : any_waits);
      });
    };
    for_each_gang([&](Value* frame, Mask threads) {
      if (gang_splits()) set_next_region(frame, Mask::full(builder_, gang_.lanes), kEnded);
      run(0, frame, threads);
    });
    emit_do_while(builder_, [&] {
      Value* holds_barriers = load_variable(builder_, any_yields);
      builder_.CreateStore(builder_.getFalse(), any_yields);
      builder_.CreateStore(builder_.CreateAnd(holds_barriers, load_variable(builder_, any_waits)), any_waits);
      for (const RegionTree& region : regions_) frames_.restore_block(region.function());
      for_each_gang([&](Value* frame, Mask threads) {
        dispatch(frame, threads, [&](unsigned number, Mask waiting) {
          Value* may_go =
              follows_yield(regions_[number].function()) ? builder_.getTrue() : builder_.CreateNot(holds_barriers);
          emit_if(builder_, may_go, [&] { run(number, frame, waiting); });
        });
      });
      return builder_.CreateOr(load_variable(builder_, any_waits), load_variable(builder_, any_yields));
    });
  }

  void set_next_region(Value* frame, Mask lanes, unsigned number) {
    if (gang_splits()) {
      Type* type = widen(builder_.getInt32Ty(), gang_.lanes);
      builder_.CreateAlignedStore(
          lanes.blend(builder_, ConstantInt::get(type, number), builder_.CreateAlignedLoad(type, frame, Align(64))),
          frame, Align(64));
    } else {
      builder_.CreateStore(builder_.getInt32(number), offset_by(builder_, frame, kNextRegionOffset));
      if (has_idle_lanes() && number != kEnded) builder_.CreateStore(lanes.bits(builder_), frame);
    }
  }

  /// Calls `resume` for each region that lanes of the gang are waiting to run.
  void dispatch(Value* frame, Mask threads, function_ref<void(unsigned, Mask)> resume) {
    const auto numbers = seq<unsigned>(1, regions_.size());
    if (gang_splits()) {
      Value* status = builder_.CreateAlignedLoad(widen(builder_.getInt32Ty(), gang_.lanes), frame, Align(64));
      for (const unsigned number : numbers) {
        const Mask waiting(builder_.CreateICmpEQ(status, ConstantInt::get(status->getType(), number)));
        emit_if(builder_, waiting.any(builder_), [&] { resume(number, waiting); });
      }
      return;
    }
    const Mask alive = has_idle_lanes()
                           ? Mask::from_bits(builder_, builder_.CreateLoad(builder_.getIntNTy(gang_.lanes), frame))
                           : threads;
    BasicBlock* done = new_block(builder_, "resumed");
    SwitchInst* choice = builder_.CreateSwitch(
        builder_.CreateLoad(builder_.getInt32Ty(), offset_by(builder_, frame, kNextRegionOffset)), done);
    for (const unsigned number : numbers) {
      builder_.SetInsertPoint(new_block(builder_, "region"));
      choice->addCase(builder_.getInt32(number), builder_.GetInsertBlock());
      resume(number, alive);
      builder_.CreateBr(done);
    }
    builder_.SetInsertPoint(done);
  }

  Builder& builder_;
  const Gang& gang_;
  const Regions& regions_;
  const Divergence& by_block_;
  GangValues values_;
  Frames frames_;
  uint64_t frame_bytes_;
  Value* scratch_;
  bool copies_for_full_gangs_;
  std::vector<TallyTable> tables_;
  BlockLoop around_row_;
};

}  // namespace

ScratchSize schedule_gangs(Builder& builder, const Target& target, const KernelPlan& plan, BlockLoop for_each_block) {
  const auto once = [](Emit body) { body(); };
  Scheduler scheduler(builder, target, plan);
  return plan.sweeps_rows ? scheduler.run(once, for_each_block) : scheduler.run(for_each_block, once);
}

}  // namespace heddle::compiler

#include "compiler/simt/frame.hpp"

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/exclusive_memory.hpp"
#include "compiler/simt/split_barriers.hpp"

namespace heddle::compiler {

using namespace llvm;

Frames::Frames(GangValues& values, const Regions& regions, const Divergence& block, uint64_t reserved_bytes)
    : values_(values), regions_(regions), bytes_(reserved_bytes) {
  SmallVector<SmallVector<CallInst*>> suspends(regions.size());
  for (const RegionTree& region : regions) {
    for (CallInst* call : collect<CallInst>(region.function())) {
      if (primitive_of(call) == Primitive::Suspend) suspends[next_region(*call)].push_back(call);
    }
    for (Argument& parameter : region.function().args()) {
      if (block[&parameter].is_uniform() && values.divergence[&parameter].is_uniform()) {
        block_variables_[&parameter] = new_variable(values.builder, parameter.getType());
      }
    }
  }
  for (const auto& [region, incoming] : zip(regions, suspends)) assign_slots(region.function(), incoming);
}

void Frames::assign_slots(const Function& region, ArrayRef<CallInst*> suspends) {
  SmallDenseSet<uint64_t> taken;
  // A value that is only passed on stays where it is.
  for (const Argument& parameter : region.args()) {
    for (CallInst* suspend : suspends) {
      Value* passed = passed_for(*suspend, parameter);
      const auto source = offsets_.find(passed);
      if (source == offsets_.end() || offsets_.contains(&parameter) || block_variables_.contains(&parameter)) continue;
      const uint64_t offset = source->second;
      if (values_.kept_type(passed) == values_.kept_type(&parameter) && taken.insert(offset).second)
        offsets_[&parameter] = offset;
    }
  }
  for (const Argument& parameter : region.args()) {
    if (offsets_.contains(&parameter) || block_variables_.contains(&parameter)) continue;
    Type* type = values_.kept_type(&parameter);
    SmallVector<uint64_t>& slots = slots_[type];
    auto* slot = find_if(slots, [&](uint64_t offset) { return !taken.contains(offset); });
    if (slot == slots.end()) {
      const uint64_t size = region.getDataLayout().getTypeAllocSize(type);
      slot = &slots.emplace_back(alignTo(bytes_, std::clamp<uint64_t>(PowerOf2Ceil(size), 1, 64)));
      bytes_ = *slot + std::max<uint64_t>(size, 1);
    }
    taken.insert(offsets_[&parameter] = *slot);
  }
}

void Frames::restore_block(const Function& region) {
  for (const Argument& parameter : region.args()) {
    if (AllocaInst* variable = block_variables_.lookup(&parameter))
      values_.restore(&parameter, load_variable(values_.builder, variable));
  }
}

void Frames::restore_gang(const Function& region, Value* frame) {
  for (const Argument& parameter : region.args()) {
    if (!offsets_.contains(&parameter)) continue;
    values_.restore_from(&parameter, offset_by(values_.builder, frame, static_cast<int64_t>(offsets_[&parameter])));
  }
}

void Frames::save(CallInst& suspend, Mask mask, Value* frame) {
  Builder& builder = values_.builder;
  // Every value is read before any slot is written.
  SmallVector<std::pair<Value*, Value*>> stores, masked_stores;
  for (const Argument& parameter : regions_[next_region(suspend)].function().args()) {
    Value* passed = passed_for(suspend, parameter);
    if (isa<UndefValue>(passed)) continue;
    if (AllocaInst* variable = block_variables_.lookup(&parameter)) {
      stores.emplace_back(values_.scalar(passed), variable);
      continue;
    }
    const uint64_t offset = offsets_[&parameter];
    if (offsets_.contains(passed) && offsets_[passed] == offset) continue;
    Value* slot = offset_by(builder, frame, static_cast<int64_t>(offset));
    Value* kept = values_.kept_form(&parameter, passed);
    (values_.divergence[&parameter].is_affine() || mask.is_full() ? stores : masked_stores).emplace_back(kept, slot);
  }
  for (const auto& [value, address] : stores) builder.CreateAlignedStore(value, address, Align(1));
  for (const auto& [value, address] : masked_stores) store_exclusive(builder, value, address, mask);
}

}  // namespace heddle::compiler

#include "compiler/simt/widen_patterns.hpp"

#include "compiler/simt/exclusive_memory.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Up to this many elements for each lane, moving the whole range and shuffling beats an access per lane.
constexpr int64_t kMostLoadedPerLane = 8, kMostStoredPerLane = 4;

int64_t extent(ArrayRef<int64_t> places) { return *max_element(places) - *min_element(places) + 1; }

}  // namespace

PatternedAccess::PatternedAccess(Instruction& access, LanePattern pattern, int64_t bytes)
    : access_(&access), address_(getLoadStorePointerOperand(&access)), pattern_(std::move(pattern)), bytes_(bytes) {
  for (const int64_t offset : pattern_.offsets) places_.push_back(divideFloorSigned(offset, bytes));
}

std::optional<PatternedAccess> PatternedAccess::find(Instruction& access, const Divergence& divergence) {
  const auto bytes = static_cast<int64_t>(access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)));
  std::optional<LanePattern> pattern = find_lane_pattern(getLoadStorePointerOperand(&access), divergence);
  if (!pattern ||
      any_of(pattern->offsets, [&](int64_t offset) { return (offset - pattern->offsets.front()) % bytes != 0; }))
    return std::nullopt;
  PatternedAccess found(access, std::move(*pattern), bytes);
  const int64_t most = std::ssize(found.places_) * (isa<LoadInst>(access) ? kMostLoadedPerLane : kMostStoredPerLane);
  return extent(found.places_) <= most ? std::optional(std::move(found)) : std::nullopt;
}

bool PatternedAccess::has_distinct_places() const {
  return SmallDenseSet<int64_t, 64>(places_.begin(), places_.end()).size() == places_.size();
}

bool PatternedAccess::takes_mask(const Target& target) const {
  const bool is_free_to_overreach = is_exclusive(address_) && extent(places_) * bytes_ <= kFurthestOverreach;
  if (isa<LoadInst>(access_) && is_free_to_overreach) return true;
  return has_distinct_places() && (is_free_to_overreach || target.has_mask_registers);
}

bool PatternedAccess::takes_full_mask(const Target& target) const {
  if (takes_mask(target)) return true;
  return isa<LoadInst>(access_) ? inner_ranges().has_value()
                                : has_distinct_places() && extent(places_) == std::ssize(places_);
}

std::optional<std::array<PatternedAccess::Range, 2>> PatternedAccess::inner_ranges() const {
  const ArrayRef<int64_t> all = places_;
  const int64_t lowest = *min_element(all), end = *max_element(all) + 1;
  std::array<Range, 2> ranges{};
  for (const auto& [half, range] : enumerate(ranges)) {
    const ArrayRef<int64_t> own = all.slice(half * all.size() / 2, all.size() / 2);
    const int64_t needed = extent(own);
    range.count = static_cast<int64_t>(alignTo(needed, std::min<uint64_t>(PowerOf2Ceil(needed), own.size())));
    range.first = std::min(*min_element(own), end - range.count);
    if (range.first < lowest) return std::nullopt;
  }
  return ranges;
}

PatternedAccess::Range PatternedAccess::covering_range(const Target& target) const {
  const int64_t unit = std::min<int64_t>(target.vector_bytes / bytes_, std::ssize(places_));
  const int64_t first = divideFloorSigned(*min_element(places_), unit) * unit;
  return {first, static_cast<int64_t>(alignTo(*max_element(places_) + 1 - first, unit))};
}

Value* PatternedAccess::address_of(GangValues& values, unsigned row, Range range) const {
  return values.advance(first_in_row(values, address_, row), (range.first - places_.front()) * bytes_);
}

Value* PatternedAccess::spread(Builder& builder, Value* row, Range range) const {
  SmallVector<int> sources(range.count, static_cast<int>(places_.size()));
  for (const auto& [lane, place] : enumerate(places_)) sources[place - range.first] = static_cast<int>(lane);
  return builder.CreateShuffleVector(row, Constant::getNullValue(row->getType()), sources);
}

Value* PatternedAccess::load_row(GangValues& values, unsigned row, Mask mask) const {
  Builder& builder = values.builder;
  const auto type_of = [&](Range range) { return widen(access_->getType(), range.count); };
  const auto load = [&](Range range, Value* address) {
    return builder.CreateAlignedLoad(type_of(range), address, Align(1), access_->isVolatile());
  };
  const auto pick = [&](Value* elements, Range range, ArrayRef<int64_t> places) {
    return permute(builder, elements, places.size(), [&](unsigned lane) { return places[lane] - range.first; });
  };
  const Range covering = covering_range(values.target);
  if (is_exclusive(address_) && extent(places_) * bytes_ <= kFurthestOverreach) {
    return pick(load(covering, safe_address(values, address_of(values, row, covering), mask)), covering, places_);
  }
  if (const auto ranges = inner_ranges(); ranges && mask.is_full()) {
    const auto halves = map_to_vector(seq(2U), [&](unsigned half) {
      const Range range = (*ranges)[half];
      return pick(load(range, address_of(values, row, range)), range,
                  ArrayRef(places_).slice(half * mask.size() / 2, mask.size() / 2));
    });
    return concatenate(builder, halves);
  }
  return pick(
      builder.CreateMaskedLoad(type_of(covering), address_of(values, row, covering), Align(1),
                               spread(builder, mask.lanes(), covering), Constant::getNullValue(type_of(covering))),
      covering, places_);
}

void PatternedAccess::store_row(GangValues& values, unsigned row, Value* stored, Mask mask) const {
  const bool fills_range = extent(places_) == std::ssize(places_);
  const Range range = fills_range ? Range{*min_element(places_), extent(places_)} : covering_range(values.target);
  Builder& builder = values.builder;
  store_run(values, *cast<StoreInst>(access_), spread(builder, stored, range), address_of(values, row, range),
            Mask(spread(builder, mask.lanes(), range)), mask);
}

}  // namespace heddle::compiler

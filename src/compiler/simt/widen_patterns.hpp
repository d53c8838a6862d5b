// Accesses whose lanes lie close together in a constant pattern, as whole ranges of memory and a shuffle.
#pragma once

#include "compiler/simt/lane_pattern.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

class PatternedAccess {
 public:
  /// Nothing unless the lanes of this load or store of a number are whole elements apart, and not many.
  static std::optional<PatternedAccess> find(llvm::Instruction& access, const Divergence& divergence);

  /// Whether it can be done by ranges if some lanes are idle, and if none is.
  bool takes_mask(const Target& target) const;
  bool takes_full_mask(const Target& target) const;
  llvm::Value* holds(GangValues& values) const { return pattern_.holds(values, address_); }

  llvm::Value* load_row(GangValues& values, unsigned row, Mask mask) const;
  void store_row(GangValues& values, unsigned row, llvm::Value* stored, Mask mask) const;

 private:
  /// Elements from `first` on, counted as `places_` are.
  struct Range {
    int64_t first, count;
  };

  PatternedAccess(llvm::Instruction& access, LanePattern pattern, int64_t bytes);

  /// The ranges for the two halves of a row, which stay between the row's own first and last elements.
  std::optional<std::array<Range, 2>> inner_ranges() const;
  /// The whole registers that cover the row. Accesses to neighbouring places then use the very same ones, and a load
  /// need not wait for a store that it partly overlaps.
  Range covering_range(const Target& target) const;
  llvm::Value* address_of(GangValues& values, unsigned row, Range range) const;
  /// A vector over `range` that has each lane of `row` at its place, and zeros between.
  llvm::Value* spread(Builder& builder, llvm::Value* row, Range range) const;
  bool has_distinct_places() const;

  llvm::Instruction* access_;
  llvm::Value* address_;
  LanePattern pattern_;
  int64_t bytes_;
  /// Each lane's element.
  llvm::SmallVector<int64_t, 32> places_;
};

}  // namespace heddle::compiler

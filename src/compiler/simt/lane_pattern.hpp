// Addresses whose lanes have no one stride, but lie at constant distances: `a[t / 2]`, `a[t ^ 1]`, `a[2 * t - t % 4]`.
#pragma once

#include "compiler/simt/gang_values.hpp"

namespace heddle::compiler {

struct LanePattern {
  /// A value that the first lane of each row must have between these, as a signed number.
  struct Bound {
    llvm::Value* value;
    int64_t low, high;
  };

  /// Lane k of a row has `offsets[k]` plus something that the row shares, and that is a multiple of 2^zero_bits.
  llvm::SmallVector<int64_t, 32> offsets;
  unsigned zero_bits = 0;
  llvm::SmallVector<Bound, 2> bounds = {};

  /// The scalar test that `address`, whose pattern this is, follows it this time.
  llvm::Value* holds(GangValues& values, llvm::Value* address) const;
};

std::optional<LanePattern> find_lane_pattern(llvm::Value* address, const Divergence& divergence);

/// What the first lane of `row` has, even if it is idle, of an address that has a pattern.
llvm::Value* first_in_row(GangValues& values, llvm::Value* address, unsigned row);

}  // namespace heddle::compiler

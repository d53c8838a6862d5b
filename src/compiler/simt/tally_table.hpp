#pragma once

#include "compiler/simt/find_tallies.hpp"
#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// A worker's private sums for the start of a Tally's array, over one run of blocks.
///
/// The table starts empty, and covers more of the array as the number of updates comes to pay for clearing and
/// scanning it. An update beyond it is made atomically, at once.
class TallyTable {
 public:
  static constexpr uint64_t kBytes = 1 << 20;

  /// Emits the start. `memory` has room for kBytes, and may be overrun by a cache line.
  TallyTable(GangValues& values, const Tally& tally, llvm::Value* memory);

  const Tally& tally() const { return tally_; }

  /// Emits one update, to be followed sooner or later by grow().
  void add(llvm::Value* address, llvm::Value* amount) const;
  /// Whether the table covers these bytes.
  llvm::Value* covers(llvm::Value* address, uint64_t bytes) const;
  /// Adds a number, or a vector of them, to what the table covers.
  void add_covered(llvm::Value* address, llvm::Value* amounts) const;
  /// Counts the updates that add() has been given, and extends the table towards those that it missed.
  void grow(llvm::Value* updates) const;

  /// Before one of the guarded accesses. If that is to what the table covers, the table is given up.
  void guard(llvm::Instruction& access, Mask mask) const;
  /// Adds the sums to the array.
  void pass_on() const;

 private:
  llvm::Value* offset_of(llvm::Value* address) const;
  llvm::Function* pass_on_function() const;

  GangValues& values_;
  Builder& builder_;
  const Tally& tally_;
  uint64_t element_bytes_;
  /// The sum of no updates.
  llvm::Constant* nothing_;
  llvm::Value *table_, *array_;
  /// In bytes: how much the table covers, how much it should, and how much it may.
  llvm::AllocaInst *covered_, *wanted_, *affordable_;
};

}  // namespace heddle::compiler

#pragma once

#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// An array to which a kernel only adds, atomically and without looking at the results, as to a histogram. A worker
/// may sum such updates privately, and pass them on later.
struct Tally {
  /// Where the pointer to the array is among the packed arguments. Without it, the array is the module's variables.
  std::optional<int64_t> argument;
  llvm::AtomicRMWInst::BinOp operation;
  llvm::Type* type;
  llvm::SmallPtrSet<const llvm::Instruction*, 4> updates = {};
  /// The accesses through other pointers that would have to see an update, should they turn out to be to this array.
  llvm::SmallPtrSet<const llvm::Instruction*, 8> guarded = {};
};

/// The kernel must not wait for other threads' writes.
llvm::SmallVector<Tally, 0> find_tallies(const Regions& regions, const Divergence& divergence);

}  // namespace heddle::compiler

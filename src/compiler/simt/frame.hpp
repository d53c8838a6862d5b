#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// Where the parameters of regions wait while other gangs catch up.
///
/// Each gang has a frame in the block's scratch memory, and regions share its slots. A value that is the same for the
/// whole block is instead kept once, in a variable.
class Frames {
 public:
  /// `block` is the analysis of the whole block. The first `reserved_bytes` of a frame are the caller's.
  Frames(GangValues& values, const Regions& regions, const Divergence& block, uint64_t reserved_bytes);

  /// The size of a gang's frame, in whole cache lines.
  uint64_t bytes() const { return llvm::alignTo(bytes_, 64); }

  /// Takes up the block's own values. Call it before the first gang runs, which may already save the next ones.
  void restore_block(const llvm::Function& region);
  void restore_gang(const llvm::Function& region, llvm::Value* frame);
  void save(llvm::CallInst& suspend, Mask mask, llvm::Value* frame);

 private:
  void assign_slots(const llvm::Function& region, llvm::ArrayRef<llvm::CallInst*> suspends);

  GangValues& values_;
  const Regions& regions_;
  uint64_t bytes_;
  llvm::DenseMap<const llvm::Value*, llvm::AllocaInst*> block_variables_;
  llvm::DenseMap<const llvm::Value*, uint64_t> offsets_;
  /// A slot only ever holds one type, since lanes of one gang may wait at different barriers.
  llvm::DenseMap<llvm::Type*, llvm::SmallVector<uint64_t>> slots_;
};

}  // namespace heddle::compiler

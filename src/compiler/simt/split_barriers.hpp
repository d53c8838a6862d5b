#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Cuts a scalar kernel at its barriers into regions: functions that each run one thread from the kernel's start, or
/// from just after one barrier, to its next barrier or its end. Region 0 is the start.
///
/// A region's parameters are the values that live across its barrier; what follows cheaply from registers is
/// recomputed instead. A barrier becomes a Suspend followed by a return. Each region is reducible, has no switch, and
/// is in loop-simplify and LCSSA form. `kernel` is consumed, and must have no stack objects.
llvm::SmallVector<llvm::Function*> split_barriers(llvm::Function& kernel);

inline constexpr llvm::StringLiteral kAfterYieldAttribute = "heddle-after-yield";

/// A Yield cuts the kernel as a barrier does, but the region after it need not wait for other threads.
inline bool follows_yield(const llvm::Function& region) { return region.hasFnAttribute(kAfterYieldAttribute); }

/// The region that a Suspend goes on to.
inline unsigned next_region(const llvm::CallInst& suspend) {
  return llvm::cast<llvm::ConstantInt>(suspend.getArgOperand(0))->getZExtValue();
}

/// What a Suspend passes for a parameter of the region that it goes on to.
inline llvm::Value* passed_for(const llvm::CallInst& suspend, const llvm::Argument& parameter) {
  return suspend.getArgOperand(parameter.getArgNo() + 1);
}

}  // namespace heddle::compiler

// The LLVM headers that nearly every pass needs. They are precompiled.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace heddle::compiler {

using Builder = llvm::IRBuilder<>;

/// A snapshot of the instructions of type T, for a caller that changes the function as it goes.
template <class T = llvm::Instruction>
llvm::SmallVector<T*, 16> collect(llvm::Function& function) {
  llvm::SmallVector<T*, 16> found;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* match = llvm::dyn_cast<T>(&instruction)) found.push_back(match);
  }
  return found;
}

/// That of a load, a store or an atomic, and otherwise null.
inline llvm::Value* accessed_address(const llvm::Instruction& access) {
  if (llvm::isa<llvm::StoreInst>(access)) return access.getOperand(1);
  return llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(access) ? access.getOperand(0)
                                                                                         : nullptr;
}

inline void replace(llvm::Instruction* old, llvm::Value* value) {
  old->replaceAllUsesWith(value);
  old->eraseFromParent();
}

}  // namespace heddle::compiler

#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// One turn of a scalar loop over the running lanes of a gang: the way to do whatever has no vector form.
class Lane {
 public:
  /// Emits the loop, lowest lane first. What `body` returns for each lane, unless `result` is void, is returned as a
  /// vector. `mask` must not be empty.
  static llvm::Value* for_each(GangValues& values, Mask mask, llvm::Type* result,
                               llvm::function_ref<llvm::Value*(Lane&)> body);
  /// Runs a copy of `instruction` for each lane.
  static llvm::Value* repeat(GangValues& values, Mask mask, llvm::Instruction& instruction);

  /// This lane's value of something in the scalar code.
  llvm::Value* operator()(llvm::Value* value);
  /// This lane's element of a vector, which `make` builds before the loop.
  llvm::Value* element_of(llvm::function_ref<llvm::Value*()> make);

 private:
  Lane(GangValues& values, llvm::Instruction* before_loop, llvm::Value* index)
      : values_(values), before_loop_(before_loop), index_(index) {}

  GangValues& values_;
  llvm::Instruction* before_loop_;
  llvm::Value* index_;
  llvm::SmallDenseMap<llvm::Value*, llvm::Value*> known_;
  unsigned temporaries_ = 0;
};

}  // namespace heddle::compiler

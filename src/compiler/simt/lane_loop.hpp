#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// Scalar code for one lane of a gang: the way to do whatever has no vector form.
class Lane {
 public:
  using Body = llvm::function_ref<llvm::Value*(Lane&)>;
  enum class Size { Large, Small };

  /// Emits a loop over the running lanes, lowest first. What `body` returns for each lane, unless `result` is void, is
  /// returned as a vector. `mask` must not be empty. A small body may be emitted several times.
  static llvm::Value* for_each(GangValues& values, Mask mask, llvm::Type* result, Body body, Size size = Size::Large);
  /// Runs a copy of `instruction` for each running lane.
  static llvm::Value* repeat(GangValues& values, Mask mask, llvm::Instruction& instruction);
  /// What `body` gives for every lane, in straight code. An idle lane has the values of the first running one.
  static llvm::SmallVector<llvm::Value*> map_all(GangValues& values, Mask mask, Body body);

  /// The lowest running lane's value of something in the scalar code.
  static llvm::Value* first(GangValues& values, Mask mask, llvm::Value* value);

  /// This lane's value of something in the scalar code.
  llvm::Value* operator()(llvm::Value* value);
  /// This lane's element of a vector, which `make` builds once, before the first lane's code.
  llvm::Value* element_of(llvm::function_ref<llvm::Value*()> make);

 private:
  /// What the copies of one body share. Each asks for the same vectors in the same order.
  struct Common {
    GangValues& values;
    llvm::Instruction* before_lanes;
    /// The lanes that are not stood in for.
    Mask own;
    /// Where each vector is, and the type of its elements.
    llvm::SmallVector<std::pair<llvm::AllocaInst*, llvm::Type*>> spills = {};
  };

  Lane(Common& common, llvm::Value* index) : common_(common), index_(index) {}

  llvm::Value* affine_value(llvm::Value* value);

  Common& common_;
  llvm::Value* index_;
  llvm::SmallDenseMap<llvm::Value*, llvm::Value*> known_;
  unsigned spills_used_ = 0;
};

}  // namespace heddle::compiler

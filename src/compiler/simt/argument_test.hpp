// Code that is only for some launches, and the test that picks those out.
#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// `value` is a kernel's instruction that follows_from_arguments().
struct ArgumentCondition {
  llvm::Value* value;
  llvm::CmpInst::Predicate predicate;
  llvm::Constant* bound;
};

bool follows_from_arguments(llvm::Value* value);

/// A function that takes the packed arguments of a launch, and returns whether all the conditions hold.
class ArgumentTest {
 public:
  explicit ArgumentTest(llvm::Function& kernel) : kernel_(kernel) {}

  /// Copies what the conditions need, so that their instructions may go afterwards.
  void require(llvm::ArrayRef<ArgumentCondition> conditions);
  /// Null while there is no condition.
  llvm::Function* function() const { return result_ ? result_->getFunction() : nullptr; }

 private:
  llvm::Function& kernel_;
  llvm::ReturnInst* result_ = nullptr;
};

/// An integer among the packed arguments.
struct KnownArgument {
  uint32_t offset, bytes;
  int64_t value;
};

/// One for each of the kernel's reads of these arguments.
llvm::SmallVector<ArgumentCondition> find_conditions(llvm::Function& kernel, llvm::ArrayRef<KnownArgument> known);

/// For a kernel whose arguments or block shape have become constants. A division by zero gets the result that it would
/// have had at run time, where LLVM would take the code around it to be dead.
void fold_constants(llvm::Function& kernel);

}  // namespace heddle::compiler

// Small modules for the tests of single passes.
#pragma once

#include <gtest/gtest.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/ValueSymbolTable.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include <stdexcept>

#include "compiler/ir/primitive.hpp"

namespace heddle::compiler {

/// A kernel whose `body` can use these values: %t and %y, its thread index; %b, %width and %grid, the block's index,
/// size and count; %i, its index in the grid; and %p, %n and %q, its arguments.
class SmallKernel {
 public:
  explicit SmallKernel(const std::string& body) {
    llvm::SMDiagnostic error;
    module_ = llvm::parseAssemblyString(R"(
      declare i32 @__heddle_thread_x()
      declare i32 @__heddle_thread_y()
      declare i32 @__heddle_block_x()
      declare i32 @__heddle_block_dim_x()
      declare i32 @__heddle_grid_dim_x()
      declare ptr @__heddle_arguments()
      declare void @__heddle_barrier() convergent
      declare i32 @__heddle_shuffle(i32, i32, i32) convergent
      !0 = !{}
      define void @kernel() {
      entry:
        %t = call i32 @__heddle_thread_x()
        %y = call i32 @__heddle_thread_y()
        %b = call i32 @__heddle_block_x()
        %width = call i32 @__heddle_block_dim_x()
        %grid = call i32 @__heddle_grid_dim_x()
        %start = mul i32 %b, %width
        %i = add i32 %start, %t
        %arguments = call ptr @__heddle_arguments()
        %p = load ptr, ptr %arguments, !invariant.load !0
        %n.at = getelementptr i8, ptr %arguments, i64 8
        %n = load i32, ptr %n.at, !invariant.load !0
        %q.at = getelementptr i8, ptr %arguments, i64 16
        %q = load ptr, ptr %q.at, !invariant.load !0
      )" + body + "\nret void\n}",
                                        error, context_);
    if (!module_) throw std::invalid_argument(error.getMessage().str() + ": " + error.getLineContents().str());
    for (llvm::Function& function : *module_) {
      if (is_register(primitive_of(function))) declare_register(*module_, primitive_of(function));
    }
  }

  llvm::Function& function() const { return *module_->getFunction("kernel"); }
  llvm::Value* operator[](llvm::StringRef name) const { return function().getValueSymbolTable()->lookup(name); }
  bool is_valid() const { return !llvm::verifyModule(*module_, &llvm::errs()); }

 private:
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
};

}  // namespace heddle::compiler

// What the passes that add tests share.
#pragma once

#include "compiler/ir/llvm.hpp"
#include "core/check_abi.hpp"

namespace heddle::compiler {

/// One range of memory that an instruction reads or writes. A copy has two.
struct MemoryAccess {
  llvm::Instruction* instruction;
  llvm::Value* address;
  llvm::Value* bytes;
  llvm::Align alignment;
  bool writes;
};

llvm::SmallVector<MemoryAccess> find_accesses(llvm::Function& function);

/// Whether this is a barrier, a warp function that waits, a fence, or an atomic that acts as one.
bool orders_threads(const llvm::Instruction& instruction);

/// A module's table of abi::Site, and the calls that refer to it.
class Sites {
 public:
  /// Starts the name of each function in device_library/checks.cu.
  static constexpr llvm::StringLiteral kFunctionPrefix = "__heddle_check_";

  explicit Sites(llvm::Module& module);

  struct Site {
    llvm::Constant* address;
    unsigned index;
  };
  Site add(const llvm::Instruction& at, abi::Test test, bool writes = false, llvm::Align alignment = {});
  /// How a report names a variable, such as "the shared array 'tile'".
  llvm::Constant* describe(const llvm::Value& variable);
  /// Defines the table.
  void finish();

  /// Calls the function of device_library/checks.cu that has this name after the prefix.
  llvm::Value* call(Builder& builder, llvm::StringRef name, llvm::ArrayRef<llvm::Value*> arguments = {}) const;
  /// Calls Primitive::Check.
  void test(Builder& builder, llvm::ArrayRef<llvm::Value*> arguments) const;

 private:
  llvm::Constant* text(llvm::StringRef value);

  llvm::Module& module_;
  llvm::StructType* type_;
  llvm::GlobalVariable* placeholder_;
  llvm::SmallVector<llvm::Constant*> rows_;
  llvm::StringMap<llvm::Constant*> texts_;
};

}  // namespace heddle::compiler

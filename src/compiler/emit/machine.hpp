#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/ir/target.hpp"

namespace heddle::compiler {

/// LLVM's code generator for one target.
class Machine {
 public:
  Machine(const Target& target, bool tune_for_host);

  llvm::TargetMachine& llvm_machine() const { return *machine_; }
  /// Gives every function of the module this machine's instructions, widest vectors included.
  void adopt(llvm::Module& module) const;
  /// The bytes of an object file.
  std::string compile(llvm::Module& module) const;

 private:
  const Target& target_;
  std::string tuning_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace heddle::compiler

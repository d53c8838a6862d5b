// Runs LLVM's own passes, named as for `opt -passes`. They leave debuggable functions alone.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

namespace llvm {
class Function;
class Module;
class TargetMachine;
}  // namespace llvm

namespace heddle::compiler {

/// Without a `machine`, the passes know nothing of the target.
void run_llvm_passes(llvm::Module& module, llvm::StringRef pipeline, llvm::TargetMachine* machine = nullptr);

/// Runs a pipeline of function passes on `functions` alone.
void run_llvm_passes(llvm::ArrayRef<llvm::Function*> functions, llvm::StringRef pipeline);

}  // namespace heddle::compiler

#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>

#include <string>

namespace heddle::compiler {

/// Writes a module after each step, as `DIRECTORY/STAGE.N.STEP.ll`. With no directory it does nothing.
class IrDump {
 public:
  IrDump(std::string directory, std::string stage) : directory_(std::move(directory)), stage_(std::move(stage)) {}

  void operator()(const llvm::Module& module, const std::string& step) {
    if (directory_.empty()) return;
    const std::string path = directory_ + "/" + stage_ + "." + std::to_string(++count_) + "." + step + ".ll";
    llvm::Error error = llvm::errorCodeToError(llvm::sys::fs::create_directories(directory_));
    if (!error) {
      error = llvm::writeToOutput(path, [&](llvm::raw_ostream& file) {
        file << module;
        return llvm::Error::success();
      });
    }
    llvm::logAllUnhandledErrors(std::move(error), llvm::errs(), "warning: cannot dump the IR: ");
  }

 private:
  std::string directory_, stage_;
  unsigned count_ = 0;
};

}  // namespace heddle::compiler

#include "compiler/frontend/gpu_flags.hpp"

#include <fmt/format.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <algorithm>

namespace heddle::frontend {
namespace {

void add(Options& options, unsigned architecture, bool cubin) {
  architecture = std::max(architecture, compiler::kOldestArchitecture);
  options.gpu.architectures.insert(architecture);
  if (cubin) options.gpu.cubins.insert(architecture);
}

}  // namespace

void add_architecture(Options& options, const std::string& value) {
  llvm::SmallVector<llvm::StringRef> parts;
  if (value == "native") {
    // The driver compiles PTX for whichever GPU it has, and keeps the result.
    add(options, compiler::kDefaultArchitecture, false);
  } else if (value == "all" || value == "all-major") {
    for (const unsigned architecture : {75, 80, 86, 89, 90, 100, 120}) {
      if (value == "all" || architecture == 75 || architecture % 10 == 0) add(options, architecture, true);
    }
  } else if (llvm::Regex("^(sm|compute|lto)_([0-9]{2,3})[af]?$").match(value, &parts)) {
    add(options, std::stoi(parts[2].str()), parts[1] == "sm");
  } else {
    throw UsageError(fmt::format("takes an architecture such as sm_80, not '{}'", value));
  }
}

void add_architectures(Options& options, const std::string& value) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(value, words, ",=[]\"'\\ ");
  for (const llvm::StringRef word : words) {
    if (word != "arch" && word != "code") add_architecture(options, word.str());
  }
}

bool wants_gpu_code(const Options& options) {
  return options.gpu_code && options.cpu.checks == abi::Checks::None &&
         (!options.gpu.architectures.empty() || !options.cpu.tune_for_host);
}

}  // namespace heddle::frontend

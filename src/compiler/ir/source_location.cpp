#include "compiler/ir/source_location.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

bool is_library_header(StringRef file) {
  return file.contains("include/cuda/") || file.contains("/include/c++/") || file.contains("/lib/clang/") ||
         file.contains("/cccl/");
}

}  // namespace

Diagnostic diagnose(const Instruction& instruction, std::string message) {
  for (const DILocation* place = instruction.getDebugLoc().get(); place; place = place->getInlinedAt()) {
    const bool is_useful = place->getLine() != 0 && !is_library_header(place->getFilename());
    if (is_useful) return {place->getFilename().str(), place->getLine(), std::move(message)};
  }
  if (const DISubprogram* function = instruction.getFunction()->getSubprogram()) {
    return {function->getFilename().str(), function->getLine(), std::move(message)};
  }
  return {instruction.getModule()->getSourceFileName(), 0, std::move(message)};
}

}  // namespace heddle::compiler

#include "compiler/ir/source_location.hpp"

#include <filesystem>

#include "core/library_source.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Clang cuts an absolute path where it parts from the working folder.
std::string path_of(const DIScope& scope, const DISubprogram& function) {
  const bool is_as_given =
      scope.getDirectory().empty() || !function.getUnit() || scope.getDirectory() == function.getUnit()->getDirectory();
  return is_as_given ? scope.getFilename().str()
                     : (std::filesystem::path(scope.getDirectory().str()) / scope.getFilename().str()).string();
}

}  // namespace

Diagnostic diagnose(const Instruction& instruction, std::string message) {
  for (const DILocation* place = instruction.getDebugLoc().get(); place; place = place->getInlinedAt()) {
    std::string path = path_of(*place->getScope(), *place->getScope()->getSubprogram());
    if (place->getLine() != 0 && !is_library_source(path))
      return {std::move(path), place->getLine(), std::move(message)};
  }
  if (const DISubprogram* function = instruction.getFunction()->getSubprogram()) {
    return {path_of(*function, *function), function->getLine(), std::move(message)};
  }
  return {instruction.getModule()->getSourceFileName(), 0, std::move(message)};
}

}  // namespace heddle::compiler

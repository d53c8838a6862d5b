#include "compiler/debug/own_code.hpp"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>

#include <filesystem>

#include "compiler/ir/debuggable.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

bool is_in_library(const DISubprogram& function, ArrayRef<std::string> library_folders) {
  using std::filesystem::path;
  const std::string file = (path(function.getDirectory().str()) / function.getFilename().str()).lexically_normal();
  return any_of(library_folders, [&](const std::string& folder) {
    return file.starts_with((path(folder) / "").lexically_normal().native());
  });
}

/// What is inlined into a function can be described only if the function is. Line 0 means that it has no source.
void describe_as_artificial(Function& function, DICompileUnit* unit) {
  DIBuilder describer(*function.getParent(), /*AllowUnresolved=*/false, unit);
  DISubprogram* source = describer.createFunction(unit->getFile(), function.getName(), "", unit->getFile(), 0,
                                                  describer.createSubroutineType(describer.getOrCreateTypeArray({})), 0,
                                                  DINode::FlagArtificial, DISubprogram::SPFlagDefinition);
  describer.finalizeSubprogram(source);
  function.setSubprogram(source);
  for (Instruction& instruction : instructions(function)) {
    instruction.setDebugLoc(DILocation::get(function.getContext(), 0, 0, source));
  }
}

}  // namespace

void confine_debugging_to_own_code(Module& module, ArrayRef<std::string> library_folders) {
  SetVector<Function*> kept;
  for (Function& function : module) {
    if (!is_debuggable(function)) continue;
    if (!is_in_library(*function.getSubprogram(), library_folders) ||
        any_of(collect<CallBase>(function), [](CallBase* call) { return call->isIndirectCall(); })) {
      kept.insert(&function);
    }
  }
  for (size_t next = 0; next < kept.size(); ++next) {
    Function* callee = kept[next];
    for (User* user : callee->users()) {
      auto* use = dyn_cast<Instruction>(user);
      if (!use) continue;
      Function* caller = use->getFunction();
      if (!caller->getSubprogram()) describe_as_artificial(*caller, callee->getSubprogram()->getUnit());
      if (is_debuggable(*caller)) kept.insert(caller);
    }
  }
  for (Function& function : module) {
    if (is_debuggable(function) && !kept.contains(&function)) stripDebugInfo(function);
  }
}

}  // namespace heddle::compiler

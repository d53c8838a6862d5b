#include "compiler/debug/lower_for_debugger.hpp"

#include <llvm/IR/DebugInfo.h>

#include "compiler/debug/describe_variables.hpp"
#include "compiler/debug/own_code.hpp"

namespace heddle::compiler {

using namespace llvm;

tl::expected<ProgramInfo, std::vector<Diagnostic>> lower_for_debugger(Module& module, const Triple& triple,
                                                                      const DataLayout& layout, IrDump& dump,
                                                                      ArrayRef<std::string> library_folders) {
  // Only the optimiser can tell whether code that cannot be compiled is ever reached.
  std::unique_ptr<Module> copy = CloneModule(module);
  stripNonLineTableDebugInfo(*copy);
  IrDump no_dump("", "");
  auto optimised = lower(*copy, triple, layout, abi::Checks::None, no_dump);
  if (!optimised) return optimised;
  copy.reset();

  // Clang chose the last version that NVIDIA's tools read.
  constexpr uint32_t kDwarfVersion = 5;
  module.setModuleFlag(Module::Max, "Dwarf Version", kDwarfVersion);
  DebugInfoFinder known;
  known.processModule(module);
  confine_debugging_to_own_code(module, library_folders);
  const DeviceVariables variables = describe_as_locals(module, known);
  auto program = lower(module, triple, layout, abi::Checks::None, dump, &*optimised);
  if (!program) return program;
  describe_device_variables(module, variables, *program);
  for (auto [kernel, model] : zip_equal(program->kernels, optimised->kernels)) {
    kernel.static_shared_bytes = model.static_shared_bytes;
  }
  return program;
}

}  // namespace heddle::compiler

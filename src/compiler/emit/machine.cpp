#include "compiler/emit/machine.hpp"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include <mutex>

#include "compiler/ir/debuggable.hpp"

namespace heddle::compiler {

using namespace llvm;

Machine::Machine(const Target& target, bool tune_for_host)
    : target_(target), tuning_(tune_for_host ? sys::getHostCPUName() : "generic") {
  static std::once_flag initialised;
  std::call_once(initialised, [] {
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
  });
  const Triple triple(sys::getProcessTriple());
  std::string error;
  const llvm::Target* architecture = TargetRegistry::lookupTarget(triple, error);
  machine_.reset(architecture->createTargetMachine(triple, target.cpu, target.features, TargetOptions(), Reloc::PIC_));
}

void Machine::adopt(Module& module) const {
  module.setPICLevel(PICLevel::BigPIC);
  const std::string vector_bits = std::to_string(target_.vector_bytes * 8);
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("target-cpu", target_.cpu);
    function.addFnAttr("target-features", target_.features);
    function.addFnAttr("tune-cpu", tuning_);
    function.addFnAttr("min-legal-vector-width", vector_bits);
    function.addFnAttr("prefer-vector-width", vector_bits);
    // A large frame must not step over the stack's guard page.
    function.addFnAttr("probe-stack", "inline-asm");
    function.setDoesNotThrow();
    function.setUWTableKind(UWTableKind::Async);
    if (is_debuggable(function)) {
      function.addFnAttr(Attribute::OptimizeNone);
      function.addFnAttr(Attribute::NoInline);
      function.addFnAttr("frame-pointer", "all");
    }
  }
}

std::string Machine::compile(Module& module) const {
  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  machine_->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile);
  passes.run(module);
  return std::string(object);
}

}  // namespace heddle::compiler

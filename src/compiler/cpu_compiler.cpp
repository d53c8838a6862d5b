#include "compiler/cpu_compiler.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>

#include <future>

#include "compiler/debug/lower_for_debugger.hpp"
#include "compiler/emit/emit.hpp"
#include "compiler/emit/machine.hpp"
#include "compiler/ir/debuggable.hpp"
#include "compiler/lower/lower.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

tl::unexpected<std::vector<Diagnostic>> failure(Diagnostic reason) {
  return tl::unexpected(std::vector{std::move(reason)});
}

}  // namespace

std::vector<abi::Isa> all_isas() {
  std::vector<abi::Isa> isas;
  for (const Target& target : targets()) isas.push_back(target.isa);
  return isas;
}

tl::expected<CpuObjects, std::vector<Diagnostic>> compile_for_cpu(std::string_view device_bitcode,
                                                                  const CpuOptions& options) {
  SmallVector<const Target*> chosen;
  for (const abi::Isa isa : options.isas) {
    const auto target = std::ranges::find(targets(), isa, &Target::isa);
    if (target != targets().end()) chosen.push_back(&*target);
  }
  if (chosen.empty() || chosen.size() != options.isas.size()) {
    return failure({"", 0, "the instruction sets asked for are not this architecture's; use --cpu=portable"});
  }

  LLVMContext context;
  auto module = parseBitcodeFile(MemoryBufferRef(device_bitcode, "device"), context);
  if (!module) return failure({"", 0, "the device code cannot be read: " + toString(module.takeError())});
  const Machine machine(*chosen.front(), false);
  IrDump dump(options.dump_directory, "scalar");
  // Checks need the code inlined, which a build for the debugger is not.
  if (options.checks != abi::Checks::None) llvm::stripNonLineTableDebugInfo(**module);
  const Triple& triple = machine.llvm_machine().getTargetTriple();
  const DataLayout layout = machine.llvm_machine().createDataLayout();
  const auto program = is_debuggable(**module)
                           ? lower_for_debugger(**module, triple, layout, dump, options.library_folders)
                           : lower(**module, triple, layout, options.checks, dump);
  if (!program) return tl::unexpected(program.error());

  // Each further target gets a thread, and therefore a copy of the module in a context of its own.
  std::string lowered;
  raw_string_ostream stream(lowered);
  if (chosen.size() > 1) WriteBitcodeToFile(**module, stream);
  std::vector<std::future<tl::expected<TargetObject, Diagnostic>>> jobs;
  jobs.push_back(std::async(std::launch::deferred, [&] { return emit(**module, *program, *chosen.front(), options); }));
  for (const Target* target : drop_begin(chosen)) {
    jobs.push_back(std::async([&, target] {
      LLVMContext own_context;
      return emit(*cantFail(parseBitcodeFile(MemoryBufferRef(lowered, "device"), own_context)), *program, *target,
                  options);
    }));
  }

  CpuObjects result;
  for (auto& job : jobs) {
    auto object = job.get();
    if (!object) return failure(std::move(object.error()));
    if (result.objects.empty()) result.kernels = std::move(object->kernels);
    result.objects.push_back(std::move(object->bytes));
  }
  for (const KernelInfo& kernel : program->kernels) {
    if (kernel.unsupported) result.warnings.push_back(*kernel.unsupported);
  }
  return result;
}

}  // namespace heddle::compiler

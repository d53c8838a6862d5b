#include "compiler/gpu/prepare.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/gpu/arithmetic.hpp"
#include "compiler/gpu/grid_sync.hpp"
#include "compiler/gpu/memory_model.hpp"
#include "compiler/ir/call_graph.hpp"
#include "compiler/lower/arguments.hpp"
#include "core/os/nvidia_files.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

bool is_from_libdevice(const Function& function) {
  return function.isDeclaration() && function.getName().starts_with("__nv_") && !function.getName().contains("heddle");
}

bool is_unresolved(const Function& function) {
  return function.isDeclaration() && !function.isIntrinsic() &&
         !is_contained({"vprintf", "malloc", "free", "__assertfail", kReflect.data()}, function.getName());
}

Error link_libdevice(Module& module, const std::filesystem::path& path) {
  auto file = MemoryBuffer::getFile(path.native());
  if (!file) return errorCodeToError(file.getError());
  auto library = getOwningLazyBitcodeModule(std::move(*file), module.getContext());
  if (!library) return library.takeError();
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded)) {
    return createStringError("it does not link with this file");
  }
  return Error::success();
}

/// The limit is written into the PTX, so that it also holds when the driver compiles that.
void limit_registers(Module& module, unsigned registers) {
  for (Function& kernel : module) {
    if (is_kernel(kernel) && !kernel.hasFnAttribute("nvvm.maxntid") && !kernel.hasFnAttribute("nvvm.maxnreg")) {
      kernel.addFnAttr("nvvm.maxnreg", std::to_string(registers));
    }
  }
}

void remove_incomplete_kernels(Module& module, const std::string& without_libdevice, GpuProgram& program) {
  SmallVector<Function*> removed;
  for (Function& kernel : module) {
    if (!is_kernel(kernel)) continue;
    const SetVector<Function*> reached = reachable_functions(kernel);
    const auto* needed = find_if(reached, [](const Function* function) { return is_unresolved(*function); });
    if (needed == reached.end()) continue;
    program.missing_kernels.push_back(
        {kernel.getName().str(), is_from_libdevice(**needed) && !without_libdevice.empty()
                                     ? without_libdevice
                                     : "'" + demangle((*needed)->getName()) + "' exists only on the CPU"});
    removed.push_back(&kernel);
  }
  for (Function* kernel : removed) {
    kernel->replaceAllUsesWith(Constant::getNullValue(kernel->getType()));
    kernel->eraseFromParent();
  }
  // No remaining kernel calls these, but a table of pointers may keep their callers alive.
  for (Function& function : module) {
    if (!is_unresolved(function)) continue;
    function.setAttributes({});
    function.setSubprogram(nullptr);
    Builder builder(BasicBlock::Create(module.getContext(), "", &function));
    builder.CreateIntrinsic(Intrinsic::trap, {});
    builder.CreateUnreachable();
  }
}

void hide_internals(Module& module, GpuProgram& program) {
  for (const StringRef name : {"llvm.used", "llvm.compiler.used"}) {
    if (GlobalVariable* list = module.getGlobalVariable(name)) list->eraseFromParent();
  }
  for (GlobalObject& object : module.global_objects()) {
    object.setComdat(nullptr);
    if (object.isDeclaration()) continue;
    const auto* variable = dyn_cast<GlobalVariable>(&object);
    // The autotuner restores all that kernels can write, so it needs even a function's static variables.
    const bool writable =
        variable && !variable->isConstant() && variable->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_GLOBAL;
    // A dot, which PTX forbids in a visible name, marks a file's own variable that a device link has renamed.
    if (writable && object.getName().contains('.')) object.setName(join(split(object.getName(), '.'), "$"));
    const bool visible = variable ? (writable || variable->isExternallyInitialized()) && !object.getName().contains('.')
                                  : is_kernel(cast<Function>(object));
    object.setVisibility(GlobalValue::DefaultVisibility);
    object.setLinkage(visible ? GlobalValue::ExternalLinkage : GlobalValue::InternalLinkage);
    if (variable && visible) program.variables.push_back(variable->getName().str());
  }
  for (Function& function : module) {
    for (const StringRef name : {"target-cpu", "target-features"}) function.removeFnAttr(name);
  }
}

}  // namespace

GpuProgram prepare_for_gpu(Module& module, const GpuOptions& options,
                           const std::optional<std::filesystem::path>& libdevice) {
  // With line tables in the PTX, ptxas would build for a debugger and not optimise.
  StripDebugInfo(module);
  saturate_conversions(module);
  use_libdevice_for_builtins(module);
  if (options.arithmetic.approximate_functions) use_approximate_functions(module);
  std::string without_libdevice;
  if (!libdevice) {
    without_libdevice = "NVIDIA's libdevice was not found; " + std::string(os::kHowToGetLibdevice) + ", and rebuild";
  } else if (any_of(module, is_from_libdevice)) {
    if (Error error = link_libdevice(module, *libdevice)) {
      without_libdevice = libdevice->string() + " cannot be used: " + toString(std::move(error));
    }
  }
  use_native_narrow_fma(module);
  set_accuracy(module, options.arithmetic);
  GpuProgram program;
  program.cooperative_kernels = define_grid_sync(module);
  remove_incomplete_kernels(module, without_libdevice, program);
  hide_internals(module, program);
  adopt_cuda_memory_model(module);
  if (options.most_registers) limit_registers(module, options.most_registers);
  return program;
}

}  // namespace heddle::compiler

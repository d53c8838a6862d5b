#include "compiler/lower/link_library.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>

#include "compiler/device_library/bitcode.hpp"
#include "compiler/ir/primitive.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

Primitive register_named(StringRef intrinsic) {
  if (!intrinsic.consume_front("llvm.nvvm.read.ptx.sreg.")) return Primitive::None;
  if (intrinsic == "laneid") return Primitive::WarpLane;
  const auto [name, axis] = intrinsic.split('.');
  const Primitive x = StringSwitch<Primitive>(name)
                          .Case("tid", Primitive::ThreadX)
                          .Case("ctaid", Primitive::BlockX)
                          .Case("ntid", Primitive::BlockDimX)
                          .Case("nctaid", Primitive::GridDimX)
                          .Default(Primitive::None);
  if (x == Primitive::None || !is_contained({"x", "y", "z"}, axis)) return Primitive::None;
  return along(x, axis.front() - 'x');
}

/// The intrinsic's attributes describe the GPU's instruction, not what stands in for it, so they go.
void redirect(Function& intrinsic, Value* replacement) {
  for (User* user : make_early_inc_range(intrinsic.users())) {
    auto* call = cast<CallInst>(user);
    call->setAttributes({});
    call->setMetadata(LLVMContext::MD_range, nullptr);
    call->setCalledOperand(replacement);
  }
  intrinsic.eraseFromParent();
}

void rename_intrinsics(Module& module, const Module& library) {
  for (Function& function : make_early_inc_range(module)) {
    if (!function.getName().starts_with("llvm.nvvm.")) continue;
    if (const Primitive which = register_named(function.getName()); which != Primitive::None) {
      redirect(function, declare_register(module, which));
      continue;
    }
    std::string name = "__heddle_" + function.getName().drop_front(5).str();
    std::ranges::replace(name, '.', '_');
    const Function* definition = library.getFunction(name);
    if (definition && definition->getFunctionType() == function.getFunctionType()) {
      redirect(function, module.getOrInsertFunction(name, function.getFunctionType()).getCallee());
    }
  }
}

}  // namespace

Error link_library(Module& module) {
  // The library's functions call intrinsics that it defines itself, so one round may uncover more.
  while (true) {
    auto library = getLazyBitcodeModule(MemoryBufferRef(device_library_bitcode(), "library"), module.getContext());
    if (!library) return library.takeError();
    rename_intrinsics(module, **library);
    const bool needs_more = any_of(module, [&](const Function& function) {
      const Function* definition = function.isDeclaration() ? (*library)->getFunction(function.getName()) : nullptr;
      return definition && !definition->isDeclaration() && !definition->hasLocalLinkage();
    });
    if (!needs_more) break;
    if (Error error = (*library)->materializeMetadata()) return error;
    if (NamedMDNode* flags = (*library)->getModuleFlagsMetadata()) flags->eraseFromParent();
    for (GlobalVariable& variable : (*library)->globals()) variable.addAttribute(kLibraryAttribute);
    if (Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded)) {
      return createStringError("the device library cannot be linked with this file");
    }
  }
  declare_register(module, Primitive::Shared);
  return Error::success();
}

}  // namespace heddle::compiler

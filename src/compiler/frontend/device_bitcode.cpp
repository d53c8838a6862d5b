#include "compiler/frontend/device_bitcode.hpp"

#include <fmt/format.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Module.h>

#include "compiler/frontend/managed_variables.hpp"
#include "compiler/frontend/texture_references.hpp"

namespace heddle::frontend {
namespace {

using namespace llvm;

/// CUDA's limit.
constexpr uint64_t kMostArgumentBytes = 32764;

std::unique_ptr<Module> declarations_in(std::string_view bitcode, LLVMContext& context) {
  return cantFail(getLazyBitcodeModule({bitcode, "device code"}, context));
}

uint64_t argument_bytes(const Function& kernel) {
  const DataLayout& layout = kernel.getDataLayout();
  uint64_t bytes = 0;
  for (const Argument& argument : kernel.args()) {
    Type* type = argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
    const Align alignment = argument.hasByValAttr() ? argument.getParamAlign().valueOrOne() : Align();
    bytes = alignTo(bytes, std::max(alignment, layout.getABITypeAlign(type))) + layout.getTypeAllocSize(type);
  }
  return bytes;
}

}  // namespace

std::vector<Diagnostic> find_oversized_arguments(std::string_view bitcode) {
  LLVMContext context;
  const std::unique_ptr<Module> module = declarations_in(bitcode, context);
  std::vector<Diagnostic> errors;
  for (const Function& function : *module) {
    const uint64_t bytes = function.getCallingConv() == CallingConv::PTX_Kernel ? argument_bytes(function) : 0;
    if (bytes <= kMostArgumentBytes) continue;
    errors.push_back({"", 0,
                      fmt::format("the arguments of the kernel '{}' take {} bytes, but at most {} are allowed; put the "
                                  "data in device memory, and pass a pointer",
                                  demangle(function.getName()), bytes, kMostArgumentBytes)});
  }
  return errors;
}

std::string lower_special_variables(std::string_view bitcode) {
  LLVMContext context;
  const std::unique_ptr<Module> module = declarations_in(bitcode, context);
  const bool had_managed = indirect_managed_variables(*module), had_references = lower_texture_references(*module);
  if (!had_managed && !had_references) return std::string(bitcode);
  std::string rewritten;
  raw_string_ostream stream(rewritten);
  WriteBitcodeToFile(*module, stream);
  return rewritten;
}

}  // namespace heddle::frontend

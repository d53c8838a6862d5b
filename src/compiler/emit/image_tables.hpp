// Writes the structures of core/image.hpp into a module.
#pragma once

#include "compiler/cpu_compiler.hpp"
#include "compiler/emit/variant.hpp"
#include "compiler/lower/program.hpp"

namespace heddle::compiler {

/// Defines the module's abi::CpuCode, and hides all else. `variants` is parallel to `program.kernels`.
void define_cpu_code(llvm::Module& module, const ProgramInfo& program, llvm::ArrayRef<std::vector<Variant>> variants,
                     abi::Isa isa, const CpuOptions& options);

/// Defines the abi::Image, which refers to the abi::CpuCode of each instruction set.
void define_image(llvm::Module& module, const ProgramInfo& program, const CpuOptions& options);

}  // namespace heddle::compiler

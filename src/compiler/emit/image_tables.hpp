// Writes the structures of core/image.hpp into a module.
#pragma once

#include "compiler/cpu_compiler.hpp"
#include "compiler/emit/variant.hpp"
#include "compiler/gpu/gpu_program.hpp"
#include "compiler/lower/program.hpp"

namespace heddle::compiler {

/// Defines the module's abi::CpuCode, and hides all else. `variants` is parallel to `program.kernels`.
void define_cpu_code(llvm::Module& module, const ProgramInfo& program, llvm::ArrayRef<std::vector<Variant>> variants,
                     abi::Isa isa, const CpuOptions& options);

/// Defines the abi::GpuCode of the image that is called `image_symbol`.
void define_gpu_code(llvm::Module& module, const GpuProgram& program, const std::string& image_symbol);

/// Defines the abi::Image, which refers to the abi::CpuCode of each instruction set, and weakly to the abi::GpuCode.
void define_image(llvm::Module& module, const ProgramInfo& program, const CpuOptions& options);

}  // namespace heddle::compiler

#pragma once

#include <filesystem>
#include <optional>

#include "compiler/gpu/gpu_compiler.hpp"
#include "compiler/gpu/gpu_program.hpp"
#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Turns what Clang's device pass gives into a whole program for LLVM's NVPTX back end, for any architecture.
///
/// Links `libdevice`, and removes the kernels that still need a function which the driver does not supply. Afterwards
/// only kernels and the variables that the host can name are visible. The result lists those variables and the removed
/// kernels, and has no binaries.
GpuProgram prepare_for_gpu(llvm::Module& module, const GpuOptions& options,
                           const std::optional<std::filesystem::path>& libdevice);

}  // namespace heddle::compiler

// The files that -ptx, -cubin and -fatbin make, for programs that load GPU code through NVIDIA's driver themselves.
#pragma once

#include "compiler/frontend/options.hpp"

namespace heddle::frontend {

/// With its dot.
const char* extension_of(GpuFile kind);

/// The contents of the file. Throws UsageError if a tool is missing, or if any kernel would be.
std::string make_gpu_file(GpuFile kind, const compiler::GpuJob& job, compiler::GpuOptions options,
                          const compiler::GpuTools& tools);

}  // namespace heddle::frontend

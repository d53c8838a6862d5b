// `-ccbin mpicxx`. Clang still compiles the host code, with the flags that the wrapper would have added.
#pragma once

#include <filesystem>

#include "compiler/frontend/options.hpp"

namespace heddle::frontend {

/// Whether `program` is named as MPI's compilers for C and C++ are.
bool is_mpi_wrapper(const std::filesystem::path& program);

/// Takes the headers, macros and libraries from the command that a wrapper prints for `-show`. Its other flags are for
/// its own compiler, and are left out.
Options with_mpi_flags(Options options, const Words& shown);

/// Asks `options.mpi_wrapper`, if there is one. Throws UsageError if it does not answer.
Options with_mpi(Options options);

}  // namespace heddle::frontend

#pragma once

#include <filesystem>

#include "compiler/frontend/options.hpp"
#include "compiler/frontend/toolchain.hpp"

namespace heddle::frontend {

/// Builds what `options` ask for, with its intermediate files in `scratch`. Returns false once it has printed why the
/// user's code does not build, and throws std::system_error if the machine is at fault.
[[nodiscard]] bool build(const Options& options, const Toolchain& toolchain, const std::filesystem::path& scratch);

/// Where `build` puts a program or library.
std::filesystem::path linked_output(const Options& options);

}  // namespace heddle::frontend

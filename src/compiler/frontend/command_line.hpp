#pragma once

#include "compiler/frontend/options.hpp"

namespace heddle::frontend {

/// Reads an nvcc command line, without the program's name. Throws UsageError, or std::system_error if a response file
/// cannot be read.
Options parse_command_line(const Words& arguments);

}  // namespace heddle::frontend

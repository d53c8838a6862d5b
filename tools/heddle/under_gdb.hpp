#pragma once

#include "core/os/files.hpp"
#include "core/os/subprocess.hpp"

namespace heddle::tool {

/// Replaces this process with gdb, ready to run the program in `file` with the arguments of `command`.
[[noreturn]] void become_gdb(const os::File& file, const os::Command& command);

}  // namespace heddle::tool

// Finding Heddle's own files. The runtime holds no path of the build, so that an installed tree can be moved.
#pragma once

#include <filesystem>
#include <optional>

namespace heddle::os {

/// A file such as "bin/heddlecc", from the first copy of Heddle that has it: the one that the program was built with,
/// one whose heddlecc is on PATH, or the system's.
std::optional<std::filesystem::path> find_in_home(const std::filesystem::path& name);

}  // namespace heddle::os

#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace heddle::os {

/// A program's path, then its arguments. No shell ever sees it.
using Command = std::vector<std::string>;

struct Finished {
  /// As a shell gives it: 128 plus the number of the signal, if one ended the program.
  int status = 0;
  std::string output, errors;
};

/// Runs `command` to its end with no input, in `directory` if one is given. Throws std::system_error if it cannot
/// start. Safe to call from several threads.
Finished run(const Command& command, const std::filesystem::path& directory = {});

/// Replaces this process with the program open at `descriptor`. Throws std::system_error if that fails.
[[noreturn]] void become(int descriptor, const Command& command);

}  // namespace heddle::os

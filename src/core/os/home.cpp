#include "core/os/home.hpp"

#include <vector>

#include "core/os/nvidia_files.hpp"

/// From cuda/detail/home.h or own_home.cpp, if the program has either.
[[gnu::weak]] const char* built_with() __asm__("__heddle_home");

namespace heddle::os {

std::optional<std::filesystem::path> find_in_home(const std::filesystem::path& name) {
  std::error_code absent;
  std::vector<std::filesystem::path> homes;
  if (built_with) homes.emplace_back(built_with());
  for (const std::filesystem::path& folder : paths_in_variable("PATH")) {
    if (folder.is_absolute()) homes.push_back(canonical(folder / "heddlecc", absent).parent_path().parent_path());
  }
  homes.insert(homes.end(), {"/usr/local/lib/heddle", "/usr/lib/heddle"});
  for (const std::filesystem::path& home : homes) {
    if (!home.empty() && exists(home / name, absent)) return home / name;
  }
  return std::nullopt;
}

}  // namespace heddle::os

// What a build read, and what it looked for in vain: enough to tell, with one `stat` a file, that building again
// would give the same result.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace heddle::cache {

struct BuildInputs {
  std::set<std::filesystem::path> files;
  /// Where a new file would be found in place of one of `files`. Those that already exist are ignored.
  std::set<std::filesystem::path> shadows;

  void merge(BuildInputs other) {
    files.merge(other.files);
    shadows.merge(other.shadows);
  }

  void forget_inside(const std::filesystem::path& folder) {
    const auto inside = [prefix = (folder / "").string()](const auto& path) {
      return path.native().starts_with(prefix);
    };
    std::erase_if(files, inside);
    std::erase_if(shadows, inside);
  }
};

/// A time on the clock that stamps files.
using FileTime = std::chrono::nanoseconds;
FileTime file_time_now();

/// Describes `inputs` as they are now. Empty if a file is missing or has changed since the build `started`, for then
/// nobody knows what the build saw.
std::optional<std::string> record_inputs(const BuildInputs& inputs, FileTime started);

/// Whether every file in `record` is unchanged, and no shadow has appeared.
bool inputs_unchanged(std::string_view record);

}  // namespace heddle::cache

#include "core/cache/input_record.hpp"

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <ctime>
#include <map>

#include "core/cache/fields.hpp"

// A record has three fields for each path: the path, its stamp, and a list of names. For a file the list is empty, and
// another stamp means a change. For a folder it holds the names that must not appear there, which need looking at only
// once the folder's stamp has changed.

namespace heddle::cache {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

FileTime to_file_time(const timespec& time) { return std::chrono::seconds(time.tv_sec) + FileTime(time.tv_nsec); }

struct Status {
  std::string stamp;
  /// The latest time at which it may have changed.
  FileTime changed;
  mode_t mode;
};

std::optional<Status> status_of(const std::string& path) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  // No program can set the change time, so restoring a file's size and date does not hide an edit.
  const FileTime changed = to_file_time(status.st_ctim);
  const std::array<std::int64_t, 4> stamp = {static_cast<std::int64_t>(status.st_ino), status.st_size,
                                             to_file_time(status.st_mtim).count(), changed.count()};
  const bool whole_seconds = status.st_ctim.tv_nsec == 0;
  return Status{{reinterpret_cast<const char*>(stamp.data()), sizeof stamp},
                whole_seconds ? changed + 2s : changed,
                status.st_mode};
}

/// Groups the shadows that the build cannot have seen by the deepest folder that exists.
std::map<fs::path, std::set<std::string>> unseen_names(const std::set<fs::path>& shadows, FileTime started) {
  std::map<fs::path, std::optional<Status>> known;
  const auto look_at = [&](const fs::path& path) -> const std::optional<Status>& {
    const auto [entry, is_new] = known.try_emplace(path);
    if (is_new) entry->second = status_of(path);
    return entry->second;
  };
  std::map<fs::path, std::set<std::string>> names;
  for (fs::path path : shadows) {
    while (path.has_parent_path() && !look_at(path.parent_path())) path = path.parent_path();
    const std::optional<Status>& status = look_at(path);
    if (status && (!S_ISREG(status->mode) || status->changed <= started)) continue;
    names[path.has_parent_path() ? path.parent_path() : "."].insert(path.filename());
  }
  return names;
}

void append_path(std::string& record, const fs::path& path, std::string_view stamp, std::string_view names) {
  append_field(record, path.native());
  append_field(record, stamp);
  append_field(record, names);
}

}  // namespace

FileTime file_time_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return to_file_time(now);
}

std::optional<std::string> record_inputs(const BuildInputs& inputs, FileTime started) {
  std::string record;
  for (const fs::path& file : inputs.files) {
    const std::optional<Status> status = status_of(file);
    if (!status || !S_ISREG(status->mode) || status->changed > started) return std::nullopt;
    append_path(record, file, status->stamp, {});
  }
  for (const auto& [folder, names] : unseen_names(inputs.shadows, started)) {
    std::string list;
    for (const std::string& name : names) append_field(list, name);
    // A folder that is changing now may change again within one tick of the clock, so its stamp proves nothing.
    const std::optional<Status> status = status_of(folder);
    append_path(record, folder, status && status->changed <= started ? status->stamp : "", list);
  }
  return record;
}

bool inputs_unchanged(std::string_view record) {
  while (!record.empty()) {
    const auto path = take_field(record), stamp = take_field(record);
    auto names = take_field(record);
    if (!path || !stamp || !names) return false;
    const std::optional<Status> status = status_of(std::string(*path));
    if (status && status->stamp == *stamp) continue;
    if (names->empty()) return false;
    while (const auto name = take_field(*names)) {
      if (status_of(fs::path(*path) / *name)) return false;
    }
  }
  return true;
}

}  // namespace heddle::cache

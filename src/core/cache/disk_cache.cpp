#include "core/cache/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <random>
#include <system_error>

#include "core/cache/digest.hpp"

// An entry's file is named by the digest of its key. It holds the value, and then the value's digest.

namespace heddle::cache {
namespace {

namespace fs = std::filesystem;

const char* setting(const char* name) {
  const char* value = std::getenv(name);
  return value && *value ? value : nullptr;
}

tl::unexpected<std::string> unusable(const std::string& reason) {
  return tl::unexpected(reason + "; set HEDDLE_CACHE_DIR to a folder that you can write to");
}

}  // namespace

struct DiskCache::Entry {
  fs::path path;
  std::uint64_t bytes;
  fs::file_time_type used;
};

tl::expected<DiskCache, std::string> DiskCache::open_default() {
  if (const char* folder = setting("HEDDLE_CACHE_DIR")) return open(folder);
  if (const char* folder = setting("XDG_CACHE_HOME"); folder && *folder == '/') return open(folder);
  const char* home = setting("HOME");
  if (!home) return unusable("HOME is not set");
  if (std::error_code absent; !fs::is_directory(home, absent)) {
    return unusable("HOME names '" + std::string(home) + "', which is not a folder");
  }
  return open(fs::path(home) / ".cache");
}

tl::expected<DiskCache, std::string> DiskCache::open(const fs::path& parent, std::uint64_t limit) try {
  const fs::path path = fs::absolute(parent) / ("heddle-" + std::to_string(geteuid()));
  std::error_code reported_below;
  fs::create_directories(parent, reported_below);
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    os::throw_last_error("cannot create '" + path.string() + "'");

  os::File folder = os::File::open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  struct stat status;
  // Entries are run as code, so nobody else may be able to put one there.
  if (fstat(folder.descriptor(), &status) != 0 || status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH)) {
    return unusable("'" + path.string() + "' is not private");
  }
  if (access(path.c_str(), W_OK) != 0) os::throw_last_error("cannot write to '" + path.string() + "'");
  return DiskCache(path, std::move(folder), limit);
} catch (const std::system_error& error) {
  return unusable(error.what());
}

fs::path DiskCache::inside(std::string_view name) const {
  return fs::path("/proc/self/fd") / std::to_string(folder_.descriptor()) / name;
}

std::optional<std::string> DiskCache::load(std::string_view key) const try {
  const os::File file = os::File::open(inside(digest(key)), O_RDONLY);
  std::string bytes = file.read();
  if (bytes.size() < kDigestLength) return std::nullopt;
  const std::string_view value(bytes.data(), bytes.size() - kDigestLength);
  if (!bytes.ends_with(digest(value))) return std::nullopt;
  futimens(file.descriptor(), nullptr);
  bytes.resize(value.size());
  return bytes;
} catch (const std::system_error&) {
  return std::nullopt;
}

void DiskCache::store(std::string_view key, std::string_view value) const {
  if (value.size() + kDigestLength > limit_) return;
  const std::string name = digest(key);
  // A draft that a crash leaves behind counts as an entry, and so ages out.
  const fs::path draft = inside(name + "." + std::to_string(std::random_device()()));
  try {
    const os::File file = os::File::open(draft, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    file.write(value);
    file.write(digest(value));
    fs::rename(draft, inside(name));
  } catch (const std::system_error&) {
    unlink(draft.c_str());
  }
  trim(limit_);
}

std::vector<DiskCache::Entry> DiskCache::entries() const {
  std::vector<Entry> found;
  std::error_code error;
  for (fs::directory_iterator file(inside("."), error), end; !error && file != end; file.increment(error)) {
    const std::string stem = file->path().stem();
    if (stem.size() != kDigestLength || stem.find_first_not_of("0123456789abcdef") != stem.npos) continue;
    std::error_code gone;
    const std::uint64_t bytes = file->file_size(gone);
    if (!gone) found.push_back({file->path(), bytes, file->last_write_time(gone)});
  }
  return found;
}

Usage DiskCache::usage() const {
  Usage usage;
  for (const Entry& entry : entries()) {
    ++usage.entries;
    usage.bytes += entry.bytes;
  }
  return usage;
}

void DiskCache::trim(std::uint64_t limit) const {
  std::vector<Entry> all = entries();
  std::ranges::sort(all, std::greater{}, &Entry::used);
  std::uint64_t total = 0;
  for (const Entry& entry : all) {
    total += entry.bytes;
    if (total > limit || limit == 0) unlink(entry.path.c_str());
  }
}

}  // namespace heddle::cache

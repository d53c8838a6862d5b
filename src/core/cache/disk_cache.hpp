// Byte strings kept on disk under a key, and shared by all of one user's processes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <vector>

#include "core/os/files.hpp"

namespace heddle::cache {

struct Usage {
  std::uint64_t entries = 0, bytes = 0;
};

/// Losing an entry is never an error, so nothing here fails once the cache is open. No process holds a lock: entries
/// appear whole, by renaming, and a checksum catches those that a crash has damaged.
class DiskCache {
 public:
  static constexpr std::uint64_t kDefaultLimit = std::uint64_t{1} << 30;

  /// The cache in HEDDLE_CACHE_DIR, or else in the user's cache folder; or why there is none.
  static tl::expected<DiskCache, std::string> open_default();
  /// Uses a private subfolder of `parent`, and touches nothing else there.
  static tl::expected<DiskCache, std::string> open(const std::filesystem::path& parent,
                                                   std::uint64_t limit = kDefaultLimit);

  std::optional<std::string> load(std::string_view key) const;
  /// Then removes the entries that were used longest ago, until the rest fit the limit.
  void store(std::string_view key, std::string_view value) const;
  void clear() const { trim(0); }

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t limit() const { return limit_; }
  Usage usage() const;

 private:
  struct Entry;

  DiskCache(std::filesystem::path path, os::File folder, std::uint64_t limit)
      : path_(std::move(path)), folder_(std::move(folder)), limit_(limit) {}

  /// A path through the open folder, which stays the one that was checked even if its name is given to another.
  std::filesystem::path inside(std::string_view name) const;
  std::vector<Entry> entries() const;
  void trim(std::uint64_t limit) const;

  std::filesystem::path path_;
  os::File folder_;
  std::uint64_t limit_;
};

}  // namespace heddle::cache

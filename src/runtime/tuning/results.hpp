// Tuning results, as they are cached and exported. docs/autotuning.md describes the format. Users keep these files, so
// every version that has been released must stay readable, and tests/runtime/tuning has a sample of each.
#pragma once

#include <bit>
#include <map>

#include "heddle/autotune.hpp"

namespace heddle::tuning {

/// All its text is UTF-8, as is that of an Identity.
struct Key {
  std::string tuner, device;
  std::array<std::uint64_t, 3> sizes;  ///< Rounded.
  std::uint64_t kind;
  std::string check;  ///< What the candidates' results were held to, if anything.
  friend auto operator<=>(const Key&, const Key&) = default;
};

/// A candidate, and all about it that could change its speed.
struct Identity {
  std::string name, code, launch;
  friend bool operator==(const Identity&, const Identity&) = default;
};

struct Record {
  Identity identity;
  /// Only its ratio to the others' means anything. Empty if it disagreed with `reference`, as `difference` says.
  std::optional<std::chrono::nanoseconds> time;
  std::string reference = {}, difference = {};
};

using Records = std::vector<Record>;
using Results = std::map<Key, Records>;

/// The next power of two, and 0 for 0.
constexpr std::uint64_t rounded(std::uint64_t size) {
  return size == 0 ? 0 : std::bit_ceil(std::min(size, std::uint64_t{1} << 63));
}

/// Bytes that are not UTF-8 become U+FFFD.
std::string as_utf8(const std::string& text);

const Record* find(const Records& records, const Identity& identity);
/// `fresh`, and the rest of `old` with their times brought to the same scale. Best first.
Records merged(const Records& old, Records fresh);

/// `source` names the text in errors.
Result<Results, AutotuneError> parse(std::string_view text, const std::string& source);
Result<Results, AutotuneError> read(const std::string& path);
/// Merges them into the file, which changes all at once or not at all.
Result<void, AutotuneError> add_to_file(const std::string& path, const Results& results);

/// Empty if there are none that can be read.
Records from_cache(const Key& key);
void put_in_cache(const Key& key, const Records& records);

}  // namespace heddle::tuning

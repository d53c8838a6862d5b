#include "runtime/tuning/results.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/cache/disk_cache.hpp"
#include "core/format.hpp"

namespace heddle::tuning {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using Duration = std::chrono::nanoseconds;

constexpr const char* kFormat = "heddle-tuning";
constexpr std::uint64_t kVersion = 1;
/// About eleven days.
constexpr std::uint64_t kLongestTime = 1'000'000'000'000'000;

struct Damage : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A value of the document, which throws Damage that says where it is if it is not what is asked for.
class Field {
 public:
  Field(const json& value, std::string place) : value_(value), place_(std::move(place)) {}

  void require(bool condition, std::string_view expected) const {
    if (!condition) throw Damage(formatted("{} is not {}", place_.empty() ? "the text" : place_, expected));
  }
  bool has(const char* name) const { return value_.contains(name); }
  Field operator[](const char* name) const {
    require(has(name), formatted("an object with \"{}\"", name));
    return {value_[name], place_ + "/" + name};
  }
  /// Saving would drop any other member.
  void allow_only(std::initializer_list<std::string_view> names) const {
    for (const auto& member : value_.items())
      Field(member.value(), place_ + "/" + member.key())
          .require(std::ranges::find(names, member.key()) != names.end(), "a part of the format");
  }
  std::vector<Field> items() const {
    require(value_.is_array(), "an array");
    std::vector<Field> all;
    for (const json& item : value_) all.emplace_back(item, formatted("{}/{}", place_, all.size()));
    return all;
  }
  std::string text() const {
    require(value_.is_string(), "a string");
    return value_;
  }
  std::uint64_t number(std::uint64_t min = 0, std::uint64_t max = UINT64_MAX) const {
    require(value_.is_number_unsigned() && value_.get<std::uint64_t>() >= min && value_.get<std::uint64_t>() <= max,
            formatted("a whole number from {} to {}", min, max));
    return value_;
  }

 private:
  const json& value_;
  std::string place_;
};

Record record_from(const Field& field) {
  Record record{{field["name"].text(), field["code"].text(), field["launch"].text()}, std::nullopt};
  if (field.has("reference")) {
    field.allow_only({"name", "code", "launch", "reference", "difference"});
    record.reference = field["reference"].text();
    record.difference = field["difference"].text();
  } else {
    record.time = Duration(field["nanoseconds"].number(1, kLongestTime));
    field.allow_only({"name", "code", "launch", "nanoseconds"});
  }
  return record;
}

Key key_from(const Field& field) {
  Key key{field["tuner"].text(), field["device"].text(), {}, field["kind"].number(), field["check"].text()};
  const std::vector<Field> sizes = field["sizes"].items();
  field["sizes"].require(sizes.size() == key.sizes.size(), "three sizes");
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    key.sizes[axis] = sizes[axis].number();
    sizes[axis].require(rounded(key.sizes[axis]) == key.sizes[axis], "0 or a power of two");
  }
  field.allow_only({"tuner", "device", "sizes", "kind", "check", "candidates"});
  return key;
}

std::string serialised(const Results& results) {
  json problems = json::array();
  for (const auto& [key, records] : results) {
    json candidates = json::array();
    for (const auto& [identity, time, reference, difference] : records) {
      json& candidate =
          candidates.emplace_back(json{{"name", identity.name}, {"code", identity.code}, {"launch", identity.launch}});
      if (time) {
        candidate["nanoseconds"] = std::clamp<std::uint64_t>(time->count(), 1, kLongestTime);
      } else {
        candidate["reference"] = reference;
        candidate["difference"] = difference;
      }
    }
    problems.push_back({{"tuner", key.tuner},
                        {"device", key.device},
                        {"sizes", key.sizes},
                        {"kind", key.kind},
                        {"check", key.check},
                        {"candidates", std::move(candidates)}});
  }
  return json{{"format", kFormat}, {"version", kVersion}, {"results", std::move(problems)}}.dump(2) + '\n';
}

std::string cache_key(const Key& key) { return serialised({{key, {}}}); }

/// Through a draft, so that a crash or a full disk leaves the old file whole. The folder must be locked.
void replace(const fs::path& path, std::string_view text) {
  struct stat old;
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && access(path.c_str(), W_OK) != 0) os::throw_last_error("cannot write '" + path.string() + "'");
  const fs::path draft = path.parent_path() / ".heddle-draft";
  unlink(draft.c_str());  // A process that was killed may have left it.
  const os::File file = os::File::open(draft, O_WRONLY | O_CREAT | O_EXCL);
  try {
    if (exists) fchmod(file.descriptor(), old.st_mode & ALLPERMS);
    file.write(text);
    if (fsync(file.descriptor()) != 0) os::throw_last_error("cannot write '" + path.string() + "'");
    fs::rename(draft, path);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace

std::string as_utf8(const std::string& text) {
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
}

const Record* find(const Records& records, const Identity& identity) {
  const auto found = std::ranges::find(records, identity, &Record::identity);
  return found == records.end() ? nullptr : &*found;
}

Records merged(const Records& old, Records fresh) {
  const auto rank = [](const Record& record) {
    return std::pair(record.time.value_or(Duration::max()), std::string_view(record.identity.name));
  };
  std::ranges::sort(fresh, {}, rank);
  double scale = 1;
  for (const Record& record : fresh) {
    const Record* before = find(old, record.identity);
    if (!record.time || !before || !before->time) continue;
    scale = static_cast<double>(record.time->count()) / static_cast<double>(before->time->count());
    break;
  }
  for (Record record : old) {
    if (find(fresh, record.identity)) continue;
    if (record.time) {
      const double scaled = std::ceil(static_cast<double>(record.time->count()) * scale);
      record.time = Duration(static_cast<Duration::rep>(std::min<double>(scaled, kLongestTime)));
    }
    fresh.push_back(std::move(record));
  }
  std::ranges::sort(fresh, {}, rank);
  return fresh;
}

Result<Results, AutotuneError> parse(std::string_view text, const std::string& source) try {
  const json document = json::parse(text);
  const Field root(document, "");
  root["format"].require(root["format"].text() == kFormat, formatted("\"{}\"", kFormat));
  if (const std::uint64_t version = root["version"].number(1); version > kVersion)
    return AutotuneError::NewerFormat{source, version, kVersion};
  root.allow_only({"format", "version", "results"});
  Results results;
  for (const Field& problem : root["results"].items()) {
    Records& known = results[key_from(problem)];
    Records records;
    for (const Field& candidate : problem["candidates"].items()) records.push_back(record_from(candidate));
    known = merged(known, std::move(records));
  }
  return results;
} catch (const json::exception& error) {
  const std::string_view reason = error.what();  // It starts with the library's own number, in brackets.
  return AutotuneError::DamagedResults{source, std::string(reason.substr(reason.find("] ") + 2))};
} catch (const Damage& damage) {
  return AutotuneError::DamagedResults{source, damage.what()};
}

Result<Results, AutotuneError> read(const std::string& path) try {
  return parse(os::read_file(path), path);
} catch (const std::system_error& error) {
  return AutotuneError::FileUnavailable{error.what()};
}

Result<void, AutotuneError> add_to_file(const std::string& path, const Results& results) try {
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  // Tuners that save at once take turns. The lock is the folder's, since the file is replaced.
  const os::File folder = os::File::open(target.parent_path(), O_RDONLY | O_DIRECTORY);
  TEMP_FAILURE_RETRY(flock(folder.descriptor(), LOCK_EX));
  // Closing it would not be enough, if another thread forks meanwhile.
  const auto unlock = [](const os::File* locked) { flock(locked->descriptor(), LOCK_UN); };
  const std::unique_ptr<const os::File, decltype(unlock)> lock(&folder);
  Results all;
  if (fs::exists(target)) {
    if (!fs::is_regular_file(target)) return AutotuneError::FileUnavailable{formatted("'{}' is not a file", path)};
    Result<Results, AutotuneError> old = fs::is_empty(target) ? Results() : read(path);
    if (!old) return old.error();
    all = std::move(*old);
  }
  for (const auto& [key, records] : results) all[key] = merged(all[key], records);
  replace(target, serialised(all));
  return {};
} catch (const std::system_error& error) {
  return AutotuneError::FileUnavailable{error.what()};
}

Records from_cache(const Key& key) {
  const auto cache = cache::DiskCache::open_default();
  const std::optional<std::string> text = cache ? cache->load(cache_key(key)) : std::nullopt;
  return text ? parse(*text, "").value_or(Results())[key] : Records();
}

void put_in_cache(const Key& key, const Records& records) {
  if (const auto cache = cache::DiskCache::open_default()) cache->store(cache_key(key), serialised({{key, records}}));
}

}  // namespace heddle::tuning

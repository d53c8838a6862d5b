#include "core/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "core/format.hpp"
#include "core/made_once.hpp"
#include "core/rank.hpp"

namespace heddle {
namespace {

/// Reads variables, and keeps the first bad one.
class Environment {
 public:
  explicit Environment(const std::function<const char*(const char*)>& lookup) : lookup_(lookup) {}

  std::optional<std::string> text(const char* name) const {
    const char* value = lookup_(name);
    return value && *value ? std::optional<std::string>(value) : std::nullopt;
  }

  /// `words` are in the order of the enumerators.
  template <class Enum>
  void choose(const char* name, std::initializer_list<std::string_view> words, Enum& choice) {
    const std::optional<std::string> value = text(name);
    if (!value) return;
    const auto* word = std::ranges::find(words, *value);
    if (word == words.end()) return reject(name, *value, "one of " + joined(words, ", ", std::identity()));
    choice = static_cast<Enum>(word - words.begin());
  }

  std::optional<unsigned> count(const char* name, unsigned max) {
    const std::optional<std::string> value = text(name);
    if (!value) return std::nullopt;
    unsigned number = 0;
    const char* end = value->data() + value->size();
    if (std::from_chars(value->data(), end, number).ptr != end || number < 1 || number > max)
      reject(name, *value, formatted("a whole number from 1 to {}", max));
    return number;
  }

  std::optional<std::string> json_file(const char* name, const char* usual) {
    std::optional<std::string> value = text(name);
    if (!value || value == "off") return std::nullopt;
    if (value == "on") return usual;
    if (!value->ends_with(".json")) reject(name, *value, "off, on, or a path that ends in .json");
    return value;
  }

  const std::optional<ConfigError>& error() const { return error_; }

 private:
  void reject(const char* name, const std::string& value, const std::string& allowed) {
    if (!error_) error_.emplace(name, value, allowed);
  }

  const std::function<const char*(const char*)>& lookup_;
  std::optional<ConfigError> error_;
};

}  // namespace

Result<Settings, ConfigError> parse_settings(const std::function<const char*(const char*)>& lookup) {
  Environment environment(lookup);
  Settings parsed;
  environment.choose("HEDDLE_DEVICE", {"auto", "gpu", "cpu"}, parsed.device);
  parsed.threads = environment.count("HEDDLE_THREADS", 1024);
  parsed.cpu_devices = environment.count("HEDDLE_CPU_DEVICES", 64).value_or(1);
  environment.choose("HEDDLE_GPU_REPLAY", {"off", "on"}, parsed.gpu_replay);
  parsed.cache_directory = environment.text("HEDDLE_CACHE_DIR");
  parsed.check_json = environment.text("HEDDLE_CHECK_JSON");
  parsed.profile = environment.json_file("HEDDLE_PROFILE", "heddle-profile.json");
  environment.choose("HEDDLE_LOG", {"off", "notice", "error", "info", "debug"}, parsed.log);
  if (const std::optional<Rank> rank = parse_rank(lookup)) {
    for (std::optional<std::string>* file : {&parsed.check_json, &parsed.profile})
      if (*file && *file != "-" && !file->value().starts_with("/dev/")) *file = file_of(*rank, **file);
  }
  if (environment.error()) return *environment.error();
  return parsed;
}

const Result<Settings, ConfigError>& settings() {
  return made_once([] { return parse_settings([](const char* name) { return std::getenv(name); }); });
}

bool logs(LogLevel level) { return level <= (settings() ? settings()->log : LogLevel::Notice); }

void log(LogLevel level, std::string_view line) {
  if (!logs(level)) return;
  const std::optional<Rank>& rank = this_rank();
  std::fputs(formatted("heddle: {}{}\n", rank ? formatted("rank {}: ", rank->index) : "", line).c_str(), stderr);
}

}  // namespace heddle

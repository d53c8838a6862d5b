// The HEDDLE_* environment variables. docs/settings.md describes them.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "heddle/result.hpp"

namespace heddle {

enum class DevicePolicy { Auto, Gpu, Cpu };

/// Each level includes those before it.
enum class LogLevel { Off, Notice, Error, Info, Debug };

struct Settings {
  DevicePolicy device = DevicePolicy::Auto;
  std::optional<unsigned> threads;
  unsigned cpu_devices = 1;
  bool gpu_replay = false;
  std::optional<std::string> cache_directory;
  /// Where a checked program writes its findings; "-" is standard output.
  std::optional<std::string> check_json;
  /// Where the timeline of the whole run goes, if it is profiled.
  std::optional<std::string> profile;
  LogLevel log = LogLevel::Notice;
};

/// `lookup` is like getenv. An empty value counts as unset.
Result<Settings, ConfigError> parse_settings(const std::function<const char*(const char*)>& lookup);

/// This process's settings, as they were on first use.
const Result<Settings, ConfigError>& settings();

bool logs(LogLevel level);
/// Prints a line on standard error, if HEDDLE_LOG includes `level`.
void log(LogLevel level, std::string_view line);

}  // namespace heddle

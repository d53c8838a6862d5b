// The commands that report something.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "core/backend.hpp"

namespace heddle::tool {

/// The same facts for programs and for people.
struct Report {
  nlohmann::ordered_json json = nlohmann::ordered_json::object();
  std::string text;
  bool healthy = true;
};

// These throw what the user should be told.

Report devices();
Report doctor();
/// `code` is a number, or any spelling of a name.
Report explain(const std::string& code);
Report cache_status(bool clear);
Report calibrate();

/// Whether linear algebra has the figures that it needs to choose a device.
backend::Finding check_calibration();

}  // namespace heddle::tool

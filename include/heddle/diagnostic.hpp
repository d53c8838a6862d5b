#pragma once

#include <cstdint>
#include <string>

namespace heddle {

/// A compiler's remark about a place in the user's source. `line` is 0 where the place is unknown.
struct Diagnostic {
  std::string file;
  std::uint32_t line = 0;
  std::string message;

  friend bool operator==(const Diagnostic&, const Diagnostic&) = default;
};

}  // namespace heddle

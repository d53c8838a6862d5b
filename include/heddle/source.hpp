#pragma once

#include <map>
#include <string>
#include <vector>

namespace heddle {

/// Device code, and all that is needed to compile it.
struct Source {
  std::string text{};
  /// The file name in diagnostics and assertions.
  std::string name = "source.cu";
  /// The text of each header that the source may include, by a relative path.
  std::map<std::string, std::string> headers{};
  /// The value of each macro.
  std::map<std::string, std::string> defines{};
  /// Template kernels to instantiate, as the source would name them: "scale<float, 4>".
  std::vector<std::string> instantiate{};
  /// More of heddlecc's flags, a word each.
  std::vector<std::string> flags{};
};

}  // namespace heddle

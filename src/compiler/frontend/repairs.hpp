// Some code that nvcc accepts is an error to Clang, with no flag to allow it. When a pass fails in one of those ways,
// it runs again on a mended copy of the file. The user's file is never changed, and no line moves.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "compiler/frontend/options.hpp"

namespace heddle::frontend {

class Repairs {
 public:
  explicit Repairs(std::filesystem::path own_headers) : own_headers_(std::move(own_headers)) {}

  /// Mends what it can of the errors that Clang found in the files as mended so far. False if it changed nothing.
  bool mend(std::string_view diagnostics);

  /// Writes the copies to files whose names start with `stem`, and returns the flags that make Clang read them.
  Words write(const std::string& stem) const;

 private:
  std::filesystem::path own_headers_;
  std::map<std::filesystem::path, std::string> copies_;
};

}  // namespace heddle::frontend

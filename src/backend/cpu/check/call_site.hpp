#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace heddle::cpu {

struct SourceLine {
  std::string file;
  unsigned line = 0;

  friend auto operator<=>(const SourceLine&, const SourceLine&) = default;
};

/// A line, and then those that called it.
using SourceLines = std::vector<SourceLine>;

/// Where the host's code is, kept as addresses until a report needs it.
class CallSite {
 public:
  /// Also works in a signal handler.
  static CallSite here();
  /// For a line of a kernel.
  static CallSite at(SourceLine known);

  /// The innermost few lines that are the program's own, if any. It runs LLVM's symboliser.
  SourceLines resolve() const;

  friend auto operator<=>(const CallSite&, const CallSite&) = default;

 private:
  std::vector<std::uintptr_t> addresses_;
  SourceLines known_;
};

}  // namespace heddle::cpu

// Every flag that heddlecc knows, and what it does.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "compiler/frontend/options.hpp"

namespace heddle::frontend {

/// The options so far, and what can only be settled once the whole command line has been read.
struct ParseState : Options {
  std::optional<Language> language;
  bool forward_unknown = false;
};

enum class Takes {
  Nothing,
  /// Nothing, or a value after `=`.
  OptionalValue,
  /// One value, after `=` or as the next word. A one-letter flag may also have it attached.
  Value,
  /// The same, but split at commas.
  List,
};

struct Flag {
  /// nvcc's two names, without their dashes. Either is accepted after one dash or two.
  std::string_view long_name, short_name;
  Takes takes;
  /// Throws UsageError with a message that reads on from the flag's name.
  void (*apply)(ParseState&, const std::string& value);
};

std::span<const Flag> all_flags();

/// Whether `name`, as given to -l, is one of NVIDIA's libraries. Those are never linked; a warning is added for one
/// that Heddle does not replace.
bool drop_nvidia_library(Options& options, std::string_view name);

}  // namespace heddle::frontend

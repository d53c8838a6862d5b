// fmt, compiled once. Only its light header reaches other files, and no program needs its library.
#pragma once

#include <fmt/core.h>

#include <string>

namespace heddle {

std::string vformatted(fmt::string_view pattern, fmt::format_args arguments);

template <class... A>
std::string formatted(fmt::format_string<const A&...> pattern, const A&... arguments) {
  return vformatted(pattern, fmt::make_format_args(arguments...));
}

/// `format_item` of each item, with `separator` between them.
template <class Range, class FormatItem>
std::string joined(const Range& items, std::string_view separator, FormatItem format_item) {
  std::string all;
  std::string_view before;
  for (const auto& item : items) {
    all.append(before).append(format_item(item));
    before = separator;
  }
  return all;
}

}  // namespace heddle

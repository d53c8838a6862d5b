#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace heddle {

/// Whether `file` is one of CUDA's or C++'s headers, whose lines mean less to a user than those that called it.
inline bool is_library_source(std::string_view file) {
  const std::initializer_list<std::string_view> folders = {"include/cuda/", "include/heddle", "/include/c++/",
                                                           "/lib/clang/", "/cccl/"};
  return std::ranges::any_of(folders,
                             [&](std::string_view folder) { return file.find(folder) != std::string_view::npos; });
}

}  // namespace heddle

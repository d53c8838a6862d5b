// The ways in which nvcc packs several words into one.
#pragma once

#include <filesystem>
#include <string_view>

#include "compiler/frontend/options.hpp"

namespace heddle::frontend {

/// Splits at white space, with a shell's quotes and backslashes but none of its expansions.
Words split_words(std::string_view text);

/// Splits at commas, except those after a backslash or inside double quotes or parentheses.
Words split_list(std::string_view text);

/// The same for paths. A path may hold a comma, so `text` is split only if it is not itself one.
Words split_paths(const std::string& text);

/// Splits the value of -Xcompiler or -Xlinker, at both commas and white space.
Words split_forwarded(std::string_view text);

Words read_response_file(const std::filesystem::path& path);

}  // namespace heddle::frontend

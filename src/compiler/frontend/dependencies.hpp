// Which files a build depends on: for `make`, and for the cache.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/frontend/options.hpp"
#include "core/cache/input_record.hpp"

namespace heddle::frontend {

/// The prerequisites of the first rule in a file that Clang or lld wrote.
Paths parse_make_rule(std::string_view text);

/// `files` start with the source. Repeats are dropped.
std::string format_make_rule(const DependencyOptions& options, const std::filesystem::path& default_target,
                             const Paths& files);

/// Removes the list of include folders that `-Xclang -v` put in `output`, and returns them, missing ones too.
Paths take_search_path(std::string& output);

/// The inputs of a compilation that read `files`, with every place where a new header would change it.
cache::BuildInputs header_inputs(const Paths& files, const Paths& search_path);

/// The same for a link that read `files`.
cache::BuildInputs library_inputs(const Paths& files, const Paths& search_path);

}  // namespace heddle::frontend

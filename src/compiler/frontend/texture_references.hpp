#pragma once

#include <string>
#include <string_view>

namespace heddle::frontend {

/// Turns each texture or surface reference in Clang's output into an ordinary variable, which holds the handle of an
/// object. Throws UsageError.
std::string lower_texture_references(std::string_view bitcode);

}  // namespace heddle::frontend

#pragma once

#include <filesystem>

namespace heddle::os {

/// Loads a copy of a shared library that is Heddle's alone, for good, and returns its handle for `dlsym`. The program
/// can load the same file, before or after: the two share no variable, and call none of each other's functions. What
/// the library depends on is shared as usual. Throws std::runtime_error.
void* load_private_copy(const std::filesystem::path& file);

/// Whether the library `handle` itself defines `symbol`, and not one that it depends on.
bool defines(void* handle, const char* symbol);

}  // namespace heddle::os

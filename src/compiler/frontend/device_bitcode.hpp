// What is done to a device pass's bitcode for both kinds of device. Most files need nothing, which shows without
// reading their functions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "heddle/diagnostic.hpp"

namespace heddle::frontend {

/// An error for each kernel whose arguments together are larger than CUDA allows.
std::vector<Diagnostic> find_oversized_arguments(std::string_view bitcode);

/// Makes ordinary variables of `__managed__` ones, and of texture and surface references. Throws UsageError.
std::string lower_special_variables(std::string_view bitcode);

}  // namespace heddle::frontend

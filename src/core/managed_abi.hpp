// How the compiler tells the runtime of `__managed__` variables.
#pragma once

#include <string_view>

namespace heddle::abi {

/// Each is two variables on every device. The one with its name is a pointer, which the runtime sets to the variable in
/// host memory. The one with this suffix holds its size in 8 bytes, and then its initial value unless that is all zero.
inline constexpr std::string_view kManagedSuffix = "__heddle_managed";

}  // namespace heddle::abi

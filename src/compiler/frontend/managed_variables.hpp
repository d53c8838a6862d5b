#pragma once

#include <string>
#include <string_view>

namespace heddle::frontend {

/// Makes device code reach each `__managed__` variable through a pointer, as abi::kManagedSuffix describes. It works on
/// Clang's output, so both kinds of device get the same. Throws UsageError.
std::string indirect_managed_variables(std::string_view bitcode);

}  // namespace heddle::frontend

#pragma once

#include <string>

namespace heddle {

/// The full C++ declaration behind a symbol, or the symbol itself if it is not mangled.
std::string demangled(const char* symbol);

/// The same without the return type and parameters, such as "blas::scale<float>".
std::string short_name(const char* symbol);

}  // namespace heddle

#include "core/symbol_name.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace heddle {

std::string demangled(const char* symbol) {
  // The demangler would take a plain name such as "f" for a type.
  if (!std::string_view(symbol).starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(::abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr),
                                                    std::free);
  return name ? name.get() : symbol;
}

std::string short_name(const char* symbol) {
  std::string name = demangled(symbol);
  if (name.ends_with(')')) {
    std::size_t open = name.size();
    for (int depth = 0; open > 0;) {
      --open;
      depth += (name[open] == ')') - (name[open] == '(');
      if (depth == 0) break;
    }
    name.resize(open);
  }
  for (const std::string_view prefix : {"void ", "(anonymous namespace)::"})
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  return name;
}

}  // namespace heddle

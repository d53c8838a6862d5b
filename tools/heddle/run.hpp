#pragma once

#include <string>
#include <vector>

namespace heddle::tool {

/// `heddle run FILE... [FLAGS] [-- ARGUMENTS]`. Becomes the program, and so returns only if it does not build.
int run(const std::vector<std::string>& words);

}  // namespace heddle::tool

// CUDA's headers take Clang longer to read than most programs do, so they are kept precompiled in the disk cache.
#pragma once

#include <string>

#include "compiler/frontend/toolchain.hpp"

namespace heddle::frontend {

/// The flags that give `pass` a precompiled header that suits `options`, in a file whose name starts with `stem`. It is
/// built if the cache lacks it. Empty if there is no cache or it does not build; the pass then reads the headers.
Words precompiled_header_flags(const Toolchain& toolchain, Pass pass, const Options& options, const std::string& stem);

}  // namespace heddle::frontend

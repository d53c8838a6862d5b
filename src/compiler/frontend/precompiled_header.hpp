// CUDA's headers take Clang longer to read than most programs do, so they are kept precompiled in the disk cache.
#pragma once

#include <optional>
#include <string>

#include "compiler/frontend/toolchain.hpp"

namespace heddle::frontend {

struct PrecompiledHeader {
  /// Add these to the pass that uses it.
  Words flags;
  /// The headers in it, which that pass will not list.
  Paths files;
};

/// Puts the header that suits `pass` and `options` in a file whose name starts with `stem`, building it if the cache
/// lacks it. Empty if there is no cache or it does not build; the pass then reads the headers as usual.
std::optional<PrecompiledHeader> precompiled_header(const Toolchain& toolchain, Pass pass, const Options& options,
                                                    const std::string& stem);

}  // namespace heddle::frontend

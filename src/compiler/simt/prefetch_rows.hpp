#pragma once

#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// Prefetches what the next block will access, in a kernel whose blocks are tiles of a matrix or a volume. Each of a
/// tile's many rows is too short for the processor to notice that it goes on.
void prefetch_rows(const RegionTree& kernel, const Divergence& divergence);

}  // namespace heddle::compiler

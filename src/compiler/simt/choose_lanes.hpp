#pragma once

#include "compiler/ir/target.hpp"
#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// How many lanes suit a kernel that does not need whole warps. More lanes hide latency and share scalar work; fewer
/// spill less, and wait less for the slowest lane of a loop.
unsigned choose_lanes(const RegionTree& kernel, const Divergence& divergence, const Target& target, unsigned most);

}  // namespace heddle::compiler

#pragma once

#include "compiler/ir/target.hpp"
#include "compiler/simt/divergence.hpp"
#include "heddle/diagnostic.hpp"

namespace heddle::compiler {

/// Where and why a vectorised kernel will work on one lane at a time, with an entry for each instruction.
std::vector<Diagnostic> find_slow_spots(const Regions& regions, const Divergence& divergence, const Target& target);

}  // namespace heddle::compiler

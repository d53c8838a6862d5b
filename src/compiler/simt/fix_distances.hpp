#pragma once

#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// A value that the whole block shares, that is probably a power of two, and that decides how far apart neighbouring
/// threads' accesses are: the distance of a butterfly in a sorting network or an FFT, or the step of a tree scan.
/// Null if the region has none that is known at its start, or is too large to copy.
llvm::Value* find_distance(const Regions& regions, const RegionTree& region, const Divergence& divergence);

/// Gives `region` a copy of its code for each power of two below `limit` that `distance` may be. In those the accesses
/// have constant patterns, and become shuffles.
void fix_distance(llvm::Function& region, llvm::Value* distance, unsigned limit);

}  // namespace heddle::compiler

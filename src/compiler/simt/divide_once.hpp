#pragma once

#include "compiler/simt/argument_test.hpp"
#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// Divides once for a gang where a kernel cuts a flat index into coordinates, as in `x = i % width, y = i / width`.
///
/// The code that uses the coordinates goes into a loop, each turn of which takes the lanes that share the first
/// remaining lane's quotients. In there the quotients are uniform and the remainders affine. Most gangs need one turn.
///
/// It rewrites one such place and leaves the analyses out of date, or returns nothing if there is none. The new
/// code is right for any positive divisor, and worth running under the conditions that are returned.
std::optional<llvm::SmallVector<ArgumentCondition>> divide_once(const RegionTree& kernel, const Divergence& divergence,
                                                                unsigned lanes);

/// Whether `block` starts one of those loops.
bool starts_quotient_loop(const llvm::BasicBlock& block);

}  // namespace heddle::compiler

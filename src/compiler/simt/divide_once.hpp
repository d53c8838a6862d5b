#pragma once

#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// A divisor that a kernel computes from its arguments alone, and the least value for which its new code is worth
/// running. That code is right for any positive divisor.
struct LeastDivisor {
  llvm::Value* divisor;
  uint64_t least;
};

/// Divides once for a gang where a kernel cuts a flat index into coordinates, as in `x = i % width, y = i / width`.
///
/// The code that uses the coordinates goes into a loop, each turn of which takes the lanes that share the first
/// remaining lane's quotients. In there the quotients are uniform and the remainders affine. Most gangs need one turn.
///
/// It rewrites one such place and leaves the analyses out of date, or returns nothing if there is none.
std::optional<llvm::SmallVector<LeastDivisor>> divide_once(const RegionTree& kernel, const Divergence& divergence,
                                                           unsigned lanes);

/// A function that takes the packed arguments of a launch, and returns whether each divisor is large enough.
llvm::Function* create_divisor_test(llvm::Function& kernel, llvm::ArrayRef<LeastDivisor> divisors);

/// Whether `block` starts one of those loops.
bool starts_quotient_loop(const llvm::BasicBlock& block);

}  // namespace heddle::compiler

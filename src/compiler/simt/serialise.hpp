#pragma once

#include "compiler/ir/target.hpp"
#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// Marks the functions that serialise() makes.
inline constexpr llvm::StringLiteral kSerialAttribute = "heddle-serial";

/// A loop's blocks, header first, or a single block.
using SerialCode = llvm::SmallVector<llvm::BasicBlock*>;

/// The code that is faster for one lane after another, since it does little but gather and scatter: a loop in which
/// each lane walks a run of memory of its own length, as for a row of a sparse matrix, or an arm that few lanes take.
/// None is inside another.
llvm::SmallVector<SerialCode> find_serial_code(const RegionTree& kernel, const Divergence& divergence,
                                               const Target& target);

/// Moves `blocks` into a function, which vector code calls for each lane and inlines later. Their results come back
/// through new stack objects.
void serialise(const SerialCode& blocks);

/// Puts those functions back, once their callers have been widened.
void inline_serial_code(llvm::Module& module);

/// Arithmetic that takes many times as long as an addition.
bool is_slow(const llvm::Instruction& instruction);

}  // namespace heddle::compiler

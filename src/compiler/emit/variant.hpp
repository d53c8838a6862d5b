#pragma once

#include "compiler/ir/flow.hpp"
#include "core/cpu_abi.hpp"

namespace heddle::compiler {

/// An abi::Variant whose functions are still IR. By default it fits any block.
struct Variant {
  llvm::Function *entry = nullptr, *accepts = nullptr;
  abi::Variant table{.entry = nullptr,
                     .mode = abi::Mode::Vector,
                     .gang_x = 1,
                     .gang_y = 1,
                     .x_multiple = 1,
                     .y_multiple = 1,
                     .max_x = 1024,
                     .scratch_bytes_per_block = 0,
                     .scratch_bytes_per_gang = 0,
                     .stack_bytes = 0,
                     .calls_functions = 0,
                     .polls = 0};
};

/// Marks the entries whose threads are lanes.
inline constexpr llvm::StringLiteral kVectorCodeAttribute = "heddle-vector-code";

/// A function with the signature of abi::Variant::entry and an empty entry block. Profilers show it as a clone of
/// `kernel`.
llvm::Function* create_entry(llvm::Function& kernel, const llvm::Twine& suffix);

/// An entry that runs several blocks. `body` emits its code, and must use the loop over blocks exactly once.
llvm::Function* create_block_loop(llvm::Function& kernel, const llvm::Twine& suffix,
                                  llvm::function_ref<void(Builder&, BlockLoop)> body);

}  // namespace heddle::compiler

// Shared and private memory belong to one worker and are padded, so the elements of idle lanes, and others close by,
// may be read and written back. Without mask registers that is much faster than a masked access.
#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// The longest run that may be accessed around one running lane's element, with room to round it to registers.
inline constexpr int64_t kFurthestOverreach = abi::kRegionPadding / 2;

bool is_exclusive(const llvm::Value* address);

/// The address of a row with no lane on may be anything, so an unmasked access is sent somewhere harmless.
llvm::Value* safe_address(GangValues& values, llvm::Value* address, Mask row);

/// Marks a masked store that may blend instead.
inline constexpr llvm::StringLiteral kExclusiveMetadata = "heddle.exclusive";

/// `value` may be an aggregate of vectors.
void store_exclusive(Builder& builder, llvm::Value* value, llvm::Value* address, Mask mask);

/// Stores those `elements` of `run` that are on, for the lanes of `row` that do `store`.
void store_run(GangValues& values, const llvm::StoreInst& store, llvm::Value* run, llvm::Value* address, Mask elements,
               Mask row);

}  // namespace heddle::compiler

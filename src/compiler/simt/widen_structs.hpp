// The loads and stores of arrays that merge_fields() makes.
#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// Returns an array with a vector for each field.
llvm::Value* load_struct(GangValues& values, llvm::LoadInst& load, Mask mask);
void store_struct(GangValues& values, llvm::StoreInst& store, Mask mask);

}  // namespace heddle::compiler

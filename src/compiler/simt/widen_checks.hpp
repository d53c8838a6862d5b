#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// Makes a call of Primitive::Check for the lanes that fail its test. A strided access costs one scalar test.
void widen_check(GangValues& values, llvm::CallInst& check, Mask mask);

}  // namespace heddle::compiler

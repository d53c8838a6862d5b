#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// Emits a call that has no vector instruction: through libmvec if that has the function, and else lane by lane.
void widen_call(GangValues& values, llvm::CallInst& call, Mask mask);

/// Whether widen_call() would go lane by lane.
bool is_called_per_lane(const llvm::CallInst& call, const Target& target);

}  // namespace heddle::compiler

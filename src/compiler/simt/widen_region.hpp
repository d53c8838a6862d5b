#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"
#include "compiler/simt/tally_table.hpp"

namespace heddle::compiler {

/// Called for each Suspend that is emitted, with the lanes that reach it.
using SuspendHandler = llvm::function_ref<void(llvm::CallInst&, Mask)>;

/// Emits one gang's run through a region at the insertion point. `values` must already hold its parameters, and
/// `mask` must not be empty.
///
/// Uniform branches stay branches. The arms of a divergent one run in turn, under masks, and an arm that no lane takes
/// is skipped; so any code with effects has a lane on. With `specialises`, code that accesses memory gets a second copy
/// without masks, for when every lane goes the same way.
void widen_region(GangValues& values, const RegionTree& region, Mask mask, bool specialises,
                  llvm::ArrayRef<TallyTable> tables, SuspendHandler suspend);

}  // namespace heddle::compiler

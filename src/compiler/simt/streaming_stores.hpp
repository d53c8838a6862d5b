// An ordinary store first fetches its cache line. For an output too large for the cache, that doubles the traffic.
#pragma once

#include "compiler/simt/gang_values.hpp"

namespace heddle::compiler {

/// Marks the stores that fill an array once, and that nothing in the kernel reads. Returns whether there are any: the
/// code must then end with a fence. The kernel's threads must not wait for one another's writes.
bool mark_streaming_stores(const RegionTree& kernel, const Divergence& divergence);

/// Runs `write`, which emits a whole gang's `store` to its rows' bases, without a branch or any other store. For a
/// marked one, there is a second copy that bypasses the cache, for whole lines that lie beyond
/// BlockContext::cached_bytes in their array.
void write_or_stream(GangValues& values, const llvm::StoreInst& store, Emit write);

}  // namespace heddle::compiler

// Runs a kernel a thread at a time: the fallback for what cannot run in lock-step, and the vectoriser's oracle.
#pragma once

#include "compiler/emit/variant.hpp"
#include "compiler/simt/traits.hpp"

namespace heddle::compiler {

/// A variant that fits any block. The kernel is not changed.
Variant emit_thread_variant(llvm::Function& kernel, const KernelTraits& traits);

/// Turns each barrier and warp function in scalar code into a call that suspends the thread, and makes each polling
/// loop let others run.
void suspend_at_meetings(llvm::Function& function);

}  // namespace heddle::compiler

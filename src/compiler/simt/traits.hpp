// What a kernel needs from the way that its threads are run.
#pragma once

#include "compiler/ir/llvm.hpp"
#include "heddle/diagnostic.hpp"

namespace heddle::compiler {

struct KernelTraits {
  /// It has warp functions, or code that counts on a warp running together: a gang must be exactly one warp.
  bool needs_warps = false;
  bool uses_shared_memory = false;
  bool reads_thread_y = false;
  bool reads_active_mask = false;
  bool calls_functions = false;
  /// It has assertions or checks, which name the thread that fails them.
  bool asserts = false;
  /// It may wait for a write by another thread.
  bool polls = false;
  /// Its threads cannot simply run to their end one after another.
  bool suspends = false;
  /// What keeps it from running in lock-step, if anything does.
  std::optional<Diagnostic> obstacle;
};

KernelTraits find_traits(llvm::Function& kernel);

}  // namespace heddle::compiler

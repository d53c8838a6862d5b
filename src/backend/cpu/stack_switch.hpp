// The two steps beneath a Context. They are ours because a built program may need no shared library for them, and
// conda-forge has Boost.Context in no other form.
#pragma once

#include <cstddef>

namespace heddle::cpu {

/// What code is given when it is started or resumed.
struct Arrival {
  /// The state of the code that was suspended to do so.
  void* from;
  void* data;
};

/// A state that calls `entry`, which must not return, on the stack that ends at `top`. It has the caller's
/// floating-point control state.
void* prepare_stack(std::byte* top, void (*entry)(Arrival));

/// Suspends the caller and resumes `state`, which is then spent.
Arrival switch_stack(void* state, void* data);

}  // namespace heddle::cpu

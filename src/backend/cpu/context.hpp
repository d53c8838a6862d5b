// Switching between stacks. A stack that is dropped is not unwound, since a faulted kernel's cannot be.
#pragma once

#include <span>

#include "backend/cpu/stack_switch.hpp"

namespace heddle::cpu {

/// Suspended code, with its own floating-point control state. Contexts that switch to each other share an `Owner`.
template <class Owner>
class Context {
 public:
  explicit Context(Owner& owner) : owner_(&owner) {}

  /// Makes the next switch to this context call `kMain`, which must not return, on `stack`.
  template <void (Owner::*kMain)()>
  void prepare(std::span<std::byte> stack) {
    state_ = prepare_stack(stack.data() + stack.size(), [](Arrival arrival) { (arrive(arrival).owner_->*kMain)(); });
  }

  /// Suspends the running code into this context. It may be resumed on another thread.
  [[gnu::always_inline]] void switch_to(Context& target) { arrive(switch_stack(target.state_, this)); }

 private:
  static Context& arrive(Arrival arrival) {
    Context& from = *static_cast<Context*>(arrival.data);
    from.state_ = arrival.from;
    return from;
  }

  Owner* owner_;
  void* state_ = nullptr;
};

}  // namespace heddle::cpu

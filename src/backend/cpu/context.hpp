// Switching between stacks. Boost.Context's fibre class unwinds a stack that it drops, and a faulted kernel's cannot be
// unwound, so this uses the two functions beneath it.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <span>

// The build puts them in the archive under these names.
extern "C" {
[[gnu::visibility("hidden")]] decltype(boost::context::detail::jump_fcontext) heddle_jump_fcontext;
[[gnu::visibility("hidden")]] decltype(boost::context::detail::make_fcontext) heddle_make_fcontext;
}

namespace heddle::cpu {

/// Suspended code, with its own floating-point control state. Contexts that switch to each other share an `Owner`.
template <class Owner>
class Context {
 public:
  explicit Context(Owner& owner) : owner_(&owner) {}

  /// Makes the next switch to this context call `kMain`, which must not return, on `stack`.
  template <void (Owner::*kMain)()>
  void prepare(std::span<std::byte> stack) {
    state_ = heddle_make_fcontext(stack.data() + stack.size(), stack.size(),
                                  [](Transfer transfer) { (arrive(transfer).owner_->*kMain)(); });
  }

  /// Suspends the running code into this context. It may be resumed on another thread.
  [[gnu::always_inline]] void switch_to(Context& target) { arrive(heddle_jump_fcontext(target.state_, this)); }

 private:
  using Transfer = boost::context::detail::transfer_t;

  static Context& arrive(Transfer transfer) {
    Context& from = *static_cast<Context*>(transfer.data);
    from.state_ = transfer.fctx;
    return from;
  }

  Owner* owner_;
  boost::context::detail::fcontext_t state_ = nullptr;
};

}  // namespace heddle::cpu

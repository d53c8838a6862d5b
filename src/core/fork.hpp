#pragma once

#include <functional>
#include <mutex>

namespace heddle {

struct ForkHooks {
  std::function<void()> before, in_parent, in_child;
};

/// Runs `hooks` around every later fork. `before` hooks run newest first, so an object that calls another while it
/// holds its own lock must be made after it. What the hooks use must never be destroyed. `in_parent` must
/// undo `before`, and may also run with no fork between them.
void on_fork(ForkHooks hooks);

/// Keeps a child from inheriting `mutex` in the hands of a thread that it does not have.
void hold_across_fork(std::mutex& mutex);

/// A mutex that is held across forks, and must never be destroyed.
struct ForkSafeMutex : std::mutex {
  ForkSafeMutex() { hold_across_fork(*this); }
};

/// The same, for one whose holder takes no other lock. A fork takes these last, so it does not matter when one is made.
struct LeafMutex : std::mutex {
  LeafMutex();
};

}  // namespace heddle

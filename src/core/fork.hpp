#pragma once

#include <functional>
#include <mutex>

namespace heddle {

struct ForkHooks {
  std::function<void()> before, in_parent, in_child;
};

/// Runs `hooks` around every later fork. `before` hooks run newest first, so an object that calls another while it
/// holds its own lock must be made after it. What the hooks use must never be destroyed.
void on_fork(ForkHooks hooks);

/// Keeps a child from inheriting `mutex` in the hands of a thread that it does not have.
void hold_across_fork(std::mutex& mutex);

}  // namespace heddle

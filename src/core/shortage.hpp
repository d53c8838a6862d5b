#pragma once

#include <chrono>
#include <new>
#include <thread>

namespace heddle {

/// For a step that work already under way cannot do without: while the host's heap refuses it, this tries again, for
/// about a second. `step` must change nothing when it throws.
template <class Step>
decltype(auto) despite_shortage(Step step) {
  for (int tries = 1000; tries > 0; --tries) {
    try {
      return step();
    } catch (const std::bad_alloc&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  return step();
}

}  // namespace heddle

#pragma once

#include "core/backend.hpp"

namespace heddle::runtime {

/// The work on a queue up to a position. Without a queue, no work.
struct Use {
  std::shared_ptr<backend::Queue> queue;
  backend::Position position = 0;

  bool ended() const { return !queue || queue->reached(position); }
  /// Whether it has ended, for a caller that tells the program so.
  bool is_seen_to_end() const {
    if (!ended()) return false;
    if (queue) queue->acknowledge(position);
    return true;
  }
  /// Whether work that is now queued on `later`, if that is not null, is sure to come after it.
  bool precedes(const backend::Queue* later) const { return queue.get() == later || ended(); }
};

}  // namespace heddle::runtime

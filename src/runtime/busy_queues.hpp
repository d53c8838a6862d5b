#pragma once

#include "runtime/use.hpp"

namespace heddle::runtime {

/// The queues of a device that may have unfinished work, so that waiting for all costs nothing for the idle ones. The
/// server's lock guards it.
class BusyQueues {
 public:
  /// A stream and the list share it.
  struct Member {
    std::shared_ptr<backend::Queue> queue;
    bool is_blocking = false;  ///< See StreamOptions.
    /// For as long as its stream lives: it may get work that the server does not see, or need acknowledging.
    bool stays_listed = false;
    bool is_listed = false;
    backend::Position at_last_look = 0;
    backend::Position followed = 0;  ///< By Server::order_after_blocking.
  };

  /// Call it before the queue is given work.
  void note(const std::shared_ptr<Member>& member) {
    if (!member->is_listed) add(member);
  }
  void drop_idle();
  /// All that have unfinished work, and some that had.
  std::span<const std::shared_ptr<Member>> members() const { return members_; }
  /// It drops the idle ones first.
  std::vector<Use> unfinished();
  void clear();
  /// Whether a member is blocking. This alone needs no lock.
  bool has_blocking() const { return blocking_members_.load(std::memory_order_acquire) != 0; }

 private:
  void add(const std::shared_ptr<Member>& member);

  std::vector<std::shared_ptr<Member>> members_;
  std::atomic<std::size_t> blocking_members_ = 0;
  std::size_t next_sweep_ = 0;  ///< The size at which `add` drops the idle ones.
};

}  // namespace heddle::runtime

#include "runtime/busy_queues.hpp"

namespace heddle::runtime {

void BusyQueues::add(const std::shared_ptr<Member>& member) {
  if (members_.size() >= next_sweep_) drop_idle();
  members_.push_back(member);
  member->is_listed = true;
  if (member->is_blocking) ++blocking_members_;
}

void BusyQueues::clear() {
  members_.clear();
  blocking_members_ = 0;
}

// A queue that has had work since the last look stays, so that a loop of launches and waits never changes the list.
void BusyQueues::drop_idle() {
  constexpr std::size_t kFewestWorthSweeping = 16;
  std::erase_if(members_, [&](const std::shared_ptr<Member>& member) {
    const bool has_stream = member.use_count() > 1;
    if (has_stream && member->stays_listed) return false;
    const backend::Position position = member->queue->position();
    const bool was_used = std::exchange(member->at_last_look, position) != position;
    member->is_listed = (has_stream && was_used) || !member->queue->reached(position);
    if (!member->is_listed && member->is_blocking) --blocking_members_;
    return !member->is_listed;
  });
  next_sweep_ = 2 * members_.size() + kFewestWorthSweeping;
}

std::vector<Use> BusyQueues::unfinished() {
  drop_idle();
  std::vector<Use> work;
  for (const std::shared_ptr<Member>& member : members_)
    if (const backend::Position position = member->queue->position(); !member->queue->reached(position))
      work.push_back({member->queue, position});
  return work;
}

}  // namespace heddle::runtime

// Copies of pageable memory. The driver moves it through pinned memory with one thread, which cannot fill the link;
// this uses several for a large copy.
#pragma once

#include "backend/nvidia/transfer.hpp"

namespace heddle::nvidia {

class Stager {
 public:
  /// `cores` bounds the threads that a copy uses.
  Stager(std::shared_ptr<Context> context, unsigned cores) : context_(std::move(context)), cores_(cores) {}

  /// Makes the copy after the work in `stream`, and returns when it has ended. Any thread may call it. Copies that
  /// would not gain, or for which there is no pinned memory, are left to the driver.
  LaunchResult<> copy(const Transfer& transfer, const OwnedStream& stream);

 private:
  /// Room for one chunk, and the stream that moves it over the link.
  struct Slot {
    PinnedMemory memory;
    OwnedStream stream;
  };
  class Job;

  unsigned threads_for(const Transfer& transfer) const;
  bool add_slot();
  std::optional<PinnedMemory> take_small_buffer();

  const std::shared_ptr<Context> context_;
  const unsigned cores_;
  std::mutex small_mutex_;
  std::vector<PinnedMemory> small_buffers_;  ///< Those not in use.
  std::mutex mutex_;                         ///< Held for the whole of a copy.
  std::vector<Slot> slots_;  ///< Two for each thread, so that one is in transit while it works on the other.
};

}  // namespace heddle::nvidia

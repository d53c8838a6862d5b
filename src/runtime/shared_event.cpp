#include "runtime/shared_event.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <thread>

namespace heddle::runtime {
namespace {

/// A child that has ended is gone even before its parent has collected it, which `kill` could not tell.
bool has_gone(pid_t process) {
  pollfd exit{static_cast<int>(syscall(SYS_pidfd_open, process, 0)), POLLIN, 0};
  if (exit.fd < 0) return errno == ESRCH;
  const bool gone = poll(&exit, 1, 0) > 0;
  close(exit.fd);
  return gone;
}

}  // namespace

/// Recordings are numbered from 1, and may end in any order, so each has a slot. A stream ends one by copying its
/// number there, which needs no host function and so cannot be held up by one that waits.
struct SharedEvent::Page {
  struct Slot {
    std::atomic<std::uint64_t> ended;
    std::atomic<pid_t> process;
  };
  std::atomic<std::uint64_t> latest;
  std::array<Slot, 4095> slots;

  Slot& slot(std::uint64_t recording) { return slots[recording % slots.size()]; }
};

LaunchResult<SharedEvent> SharedEvent::create() {
  const auto pages = os::SharedPages::create(sizeof(Page));
  if (!pages) return pages.error();
  const std::span<std::byte> memory = (*pages)->memory();
  return SharedEvent({memory, *pages}, (*pages)->token(memory));
}

LaunchResult<SharedEvent> SharedEvent::open(const os::ShareToken& token) {
  const LaunchResult<os::SharedRange> range = os::SharedPages::open(token);
  if (!range) return range.error();
  if (range->memory.size() != sizeof(Page)) return IoError::InvalidHandle{"the handle is not that of an event"};
  return SharedEvent(*range, token);
}

SharedEvent::Page& SharedEvent::page() const { return *reinterpret_cast<Page*>(range_.memory.data()); }

LaunchResult<std::uint64_t> SharedEvent::record(const Stream& stream) const {
  const LaunchResult<Stream> keeper = stream.device().create_stream();
  if (!keeper) return keeper.error();
  const std::uint64_t recording = ++page().latest;
  Page::Slot& slot = page().slot(recording);
  slot.process = getpid();
  const auto ended = View<std::uint64_t>::untracked({reinterpret_cast<std::uint64_t*>(&slot.ended), 1});
  LaunchResult<> queued = stream.write(ended, {&recording, 1});
  if (!queued) slot.ended = recording;
  HEDDLE_TRY(queued);
  // This keeps the page mapped until then, and ends the recording even if a fault has cancelled the copy.
  HEDDLE_TRY(keeper->wait_for(stream));
  HEDDLE_TRY(keeper->call([event = *this, recording](const Result<>& outcome) {
    if (!outcome) event.page().slot(recording).ended = recording;
  }));
  return recording;
}

std::uint64_t SharedEvent::latest() const { return page().latest; }

bool SharedEvent::reached(std::uint64_t recording) const {
  const Page::Slot& slot = page().slot(recording);
  if (slot.ended >= recording) return true;
  const pid_t process = slot.process;
  return process != 0 && has_gone(process);
}

void SharedEvent::wait_for(std::uint64_t recording) const {
  using namespace std::chrono_literals;
  for (auto nap = 10us; !reached(recording); nap = std::min(2 * nap, 500us)) std::this_thread::sleep_for(nap);
}

bool SharedEvent::done() const { return reached(page().latest); }
void SharedEvent::wait() const { wait_for(page().latest); }

LaunchResult<> SharedEvent::hold(const Stream& stream) const {
  const std::uint64_t recording = page().latest;
  if (reached(recording)) return {};
  return stream.call([event = *this, recording](const Result<>&) { event.wait_for(recording); });
}

}  // namespace heddle::runtime

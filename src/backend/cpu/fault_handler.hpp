// Catches the signals that a kernel causes, and passes all others to the program's own handlers.
#pragma once

#include <csignal>

namespace heddle::cpu {

inline constexpr int kFaultSignals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};

class FaultCatcher {
 public:
  /// Called inside the signal handler. It must leave by switching stacks.
  virtual void catch_fault(int signal, const siginfo_t& info) = 0;

 protected:
  ~FaultCatcher() = default;
};

/// Puts our handlers in front of the program's. Call it for each launch, since the program may replace them at any
/// time. Looking costs system calls, so after the first thousand launches it looks at most every 100 microseconds.
void keep_fault_handlers_installed();

/// Sends this thread's faults to `catcher` while it lives. Gives the thread a signal stack if it has none.
class CatchFaults {
 public:
  explicit CatchFaults(FaultCatcher& catcher);
  CatchFaults(const CatchFaults&) = delete;
  CatchFaults& operator=(const CatchFaults&) = delete;
  ~CatchFaults();
};

}  // namespace heddle::cpu

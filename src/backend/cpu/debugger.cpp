#include "backend/cpu/debugger.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>
#include <string_view>

namespace heddle::cpu {
namespace {

/// This runs on what a kernel has left of its stack.
bool is_traced() {
  std::array<char, 1024> status{};
  const int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool was_read = read(file, status.data(), status.size() - 1) > 0;
  close(file);
  const std::string_view text = status.data();
  return was_read && text.find("TracerPid:") != text.npos && text.find("TracerPid:\t0\n") == text.npos;
}

}  // namespace

void stop_in_debugger() {
  if (!is_traced()) return;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  // A tracer sees even a signal that is ignored. It must be, since strace would pass it on.
  struct sigaction ignore{}, previous{};
  ignore.sa_handler = SIG_IGN;
  sigaction(SIGTRAP, &ignore, &previous);
  sigset_t trap, mask;
  sigemptyset(&trap);
  sigaddset(&trap, SIGTRAP);
  pthread_sigmask(SIG_UNBLOCK, &trap, &mask);
  std::raise(SIGTRAP);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  sigaction(SIGTRAP, &previous, nullptr);
}

}  // namespace heddle::cpu

#include "core/background_thread.hpp"

#include <pthread.h>

#include <csignal>
#include <exception>
#include <thread>

#include "core/pin_library.hpp"

namespace heddle {
namespace {

[[gnu::constructor]] void pin_own_library() { pin_library_of(reinterpret_cast<const void*>(&pin_own_library)); }

}  // namespace

bool start_background_thread(const char* name, std::function<void()> main) {
  sigset_t blocked, before;
  sigfillset(&blocked);
  // A fault belongs to the thread that causes it, and would end the process if it were blocked.
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, signal);
  sigdelset(&blocked, SIGPROF);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  bool started = true;
  try {
    std::thread([name, main = std::move(main)] {
      pthread_setname_np(pthread_self(), name);
      main();
    }).detach();
  } catch (const std::exception&) {
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

}  // namespace heddle

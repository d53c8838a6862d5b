#include "backend/cpu/fault_handler.hpp"

#include <pthread.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>

#include "backend/cpu/check/checker.hpp"
#include "backend/cpu/mapping.hpp"
#include "core/made_once.hpp"

namespace heddle::cpu {
namespace {

using Action = struct sigaction;

thread_local FaultCatcher* current_catcher = nullptr;
/// How often the handlers have been looked at, and how often when this thread last ran a kernel.
std::atomic<std::uint64_t> looks = 0;
thread_local std::uint64_t looks_seen = 0;

// A handler that the program installs over ours may pass signals on to ours, and we then install ours over it. To keep
// that from being a loop, each of our installations is a different function with its own predecessor.
constexpr std::size_t kLayers = 16;
struct Chain {
  std::array<Action, kLayers> previous;
  std::size_t layers;
};
std::array<Chain, std::size(kFaultSignals)> chains;

Chain& chain_of(int signal) { return chains[std::ranges::find(kFaultSignals, signal) - kFaultSignals]; }

/// Does what the system would have done with `action`.
void forward(const Action& action, int signal, siginfo_t* info, void* context) {
  const bool was_sent = info->si_code <= 0;
  if (action.sa_handler == SIG_IGN && was_sent) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    std::signal(signal, SIG_DFL);
    if (was_sent) std::raise(signal);  // A real fault happens again when this returns.
    return;
  }
  if (action.sa_flags & SA_RESETHAND) std::signal(signal, SIG_DFL);
  sigset_t mask = action.sa_mask;
  if (!(action.sa_flags & SA_NODEFER)) sigaddset(&mask, signal);
  pthread_sigmask(SIG_BLOCK, &mask, nullptr);
  if (action.sa_flags & SA_SIGINFO) {
    action.sa_sigaction(signal, info, context);
  } else {
    action.sa_handler(signal);
  }
}

template <std::size_t kLayer>
void handle(int signal, siginfo_t* info, void* context) {
  if (!current_catcher && signal == SIGSEGV && info->si_code > 0 && checker() &&
      checker()->judge_host_fault(info->si_addr))
    return;
  if (!current_catcher || info->si_code <= 0) return forward(chain_of(signal).previous[kLayer], signal, info, context);
  pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
  current_catcher->catch_fault(signal, *info);
}

constexpr auto kHandlers = []<std::size_t... kLayer>(std::index_sequence<kLayer...>) {
  return std::array{&handle<kLayer>...};
}(std::make_index_sequence<kLayers>());

void install(int signal) {
  Action current{};
  sigaction(signal, nullptr, &current);
  if (std::ranges::find(kHandlers, current.sa_sigaction) != kHandlers.end()) {
    if (current.sa_flags & SA_SIGINFO) return;
    // The program saved it with signal(), and has put it back without its flags.
  } else {
    Chain& chain = chain_of(signal);
    std::size_t layer = 0;
    while (layer < chain.layers && (chain.previous[layer].sa_handler != current.sa_handler ||
                                    chain.previous[layer].sa_flags != current.sa_flags))
      ++layer;
    if (layer == kLayers) return;
    chain.previous[layer] = current;
    chain.layers = std::max(chain.layers, layer + 1);
    current.sa_sigaction = kHandlers[layer];
  }
  current.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | (current.sa_flags & SA_RESTART);
  sigemptyset(&current.sa_mask);
  sigaction(signal, &current, nullptr);
}

void remove_signal_stack(void* mapping) {
  const std::unique_ptr<Mapping> memory(static_cast<Mapping*>(mapping));
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || stack.ss_sp != memory->data()) return;
  stack.ss_flags = SS_DISABLE;
  sigaltstack(&stack, nullptr);
}

void provide_signal_stack() {
  constexpr std::size_t kBytes = 1 << 20;  // The program's own handlers run on it too.
  const pthread_key_t key = made_once([] {
    pthread_key_t created{};
    pthread_key_create(&created, remove_signal_stack);
    return created;
  });
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || !(stack.ss_flags & SS_DISABLE)) return;
  auto memory = std::make_unique<Mapping>(kBytes, Mapping::Pages::Small);
  stack = {.ss_sp = memory->data(), .ss_flags = 0, .ss_size = memory->size()};
  if (*memory && sigaltstack(&stack, nullptr) == 0) pthread_setspecific(key, memory.release());
}

}  // namespace

void keep_fault_handlers_installed() {
  using Clock = std::chrono::steady_clock;
  static std::atomic<Clock::time_point> next_look{};
  const Clock::time_point now = Clock::now();
  if (now < next_look.load(std::memory_order_relaxed)) return;

  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  for (const int signal : kFaultSignals) install(signal);
  if (++looks > 1000) next_look.store(now + std::chrono::microseconds(100), std::memory_order_relaxed);
}

CatchFaults::CatchFaults(FaultCatcher& catcher) {
  if (const std::uint64_t now = looks.load(std::memory_order_relaxed); now != looks_seen) {
    if (std::exchange(looks_seen, now) == 0) provide_signal_stack();
    // The system kills a process that faults with the signal blocked.
    sigset_t faults;
    sigemptyset(&faults);
    for (const int signal : kFaultSignals) sigaddset(&faults, signal);
    pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
  }
  current_catcher = &catcher;
}

CatchFaults::~CatchFaults() { current_catcher = nullptr; }

}  // namespace heddle::cpu

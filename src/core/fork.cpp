#include "core/fork.hpp"

#include <pthread.h>

#include <atomic>

namespace heddle {
namespace {

/// A list that only grows, at its front, so that it is read without a lock.
struct Registered {
  ForkHooks hooks;
  bool is_leaf;
  const Registered* older;
};
std::atomic<const Registered*> newest = nullptr;

/// One fork at a time has `forking`. It has `adding` only once it has run every hook, since a thread may add one while
/// it holds a lock that another hook waits for.
std::mutex forking, adding;

template <std::function<void()> ForkHooks::* kHook>
void run_oldest_first(const Registered* from) {
  if (!from) return;
  run_oldest_first<kHook>(from->older);
  (from->hooks.*kHook)();
}

void before_fork() {
  forking.lock();
  for (;;) {
    const Registered* const first = newest;
    for (const bool leaves : {false, true}) {
      for (const Registered* each = first; each; each = each->older)
        if (each->is_leaf == leaves) each->hooks.before();
    }
    adding.lock();
    if (newest == first) return;
    // The new ones must come first.
    adding.unlock();
    run_oldest_first<&ForkHooks::in_parent>(first);
  }
}

template <std::function<void()> ForkHooks::* kHook>
void after_fork() {
  run_oldest_first<kHook>(newest);
  adding.unlock();
  forking.unlock();
}

/// Installing it later could miss a fork that has already begun.
[[gnu::constructor(101)]] void watch_forks() {
  pthread_atfork(before_fork, after_fork<&ForkHooks::in_parent>, after_fork<&ForkHooks::in_child>);
}

void add(ForkHooks hooks, bool is_leaf) {
  const std::lock_guard lock(adding);
  newest = new Registered{std::move(hooks), is_leaf, newest};
}

ForkHooks holding(std::mutex& mutex) {
  const auto unlock = [&mutex] { mutex.unlock(); };
  return {[&mutex] { mutex.lock(); }, unlock, unlock};
}

}  // namespace

void on_fork(ForkHooks hooks) { add(std::move(hooks), false); }
void hold_across_fork(std::mutex& mutex) { on_fork(holding(mutex)); }
LeafMutex::LeafMutex() { add(holding(*this), true); }

}  // namespace heddle

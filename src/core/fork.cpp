#include "core/fork.hpp"

#include <pthread.h>

#include <vector>

namespace heddle {
namespace {

struct Registered {
  std::mutex mutex;
  std::vector<ForkHooks> hooks;
};

Registered& registered() {
  static auto* const all = new Registered;
  return *all;
}

void before_fork() {
  Registered& all = registered();
  all.mutex.lock();
  for (auto hooks = all.hooks.rbegin(); hooks != all.hooks.rend(); ++hooks) hooks->before();
}

template <std::function<void()> ForkHooks::* kHook>
void after_fork() {
  for (const ForkHooks& hooks : registered().hooks) (hooks.*kHook)();
  registered().mutex.unlock();
}

}  // namespace

void on_fork(ForkHooks hooks) {
  [[maybe_unused]] static const int installed =
      pthread_atfork(before_fork, after_fork<&ForkHooks::in_parent>, after_fork<&ForkHooks::in_child>);
  const std::lock_guard lock(registered().mutex);
  registered().hooks.push_back(std::move(hooks));
}

void hold_across_fork(std::mutex& mutex) {
  const auto unlock = [&mutex] { mutex.unlock(); };
  on_fork({[&mutex] { mutex.lock(); }, unlock, unlock});
}

}  // namespace heddle

#include "backend/cpu/host_thread.hpp"

#include "core/background_thread.hpp"

namespace heddle::cpu {

bool HostThread::start() {
  const std::lock_guard lock(mutex_);
  if (!started_) started_ = start_background_thread("heddle-host", [this] { main(); });
  return started_;
}

void HostThread::post(std::function<void()> function) {
  std::unique_lock lock(mutex_);
  functions_.push_back(std::move(function));
  lock.unlock();
  posted_.notify_one();
}

void HostThread::main() {
  for (;;) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [&] { return !functions_.empty(); });
    const std::function<void()> next = std::move(functions_.front());
    functions_.pop_front();
    lock.unlock();
    next();
  }
}

}  // namespace heddle::cpu

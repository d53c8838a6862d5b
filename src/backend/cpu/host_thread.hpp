#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace heddle::cpu {

/// Runs host functions, one at a time and in order. They may block, so no thread that runs kernels may run them. It is
/// never destroyed.
class HostThread {
 public:
  /// False if the system refuses a thread. Call it before `post`, as often as you like.
  bool start();
  void post(std::function<void()> function);

 private:
  void main();

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> functions_;
  bool started_ = false;
};

}  // namespace heddle::cpu

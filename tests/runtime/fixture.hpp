// For the tests that need the CPU back end. There are two CPU devices.
#pragma once

#include <atomic>

#include "hand_written.hpp"
#include "on_device.hpp"

namespace heddle::test {

/// Adds 1 to the element that belongs to each block.
const Kernel& increment();
/// Stores through a null pointer.
const Kernel& crash();

/// Holds up a stream, with a kernel that polls, until it is opened or destroyed.
class Gate {
 public:
  explicit Gate(Stream stream);
  ~Gate();
  void open() { std::atomic_ref(flag_).store(1); }

 private:
  Stream stream_;
  int flag_ = 0;
};

/// Polls, as compiled code does, until `*flag` is not 0.
inline void await(Block& block, int* flag) {
  while (std::atomic_ref(*flag) == 0) block.services->poll(&block);
}

/// Gives every new thread of this process a stack that cannot be had.
inline void forbid_new_threads() {
  pthread_attr_t impossible;
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, 1ULL << 60);
  pthread_setattr_default_np(&impossible);
}

/// Runs `body` in a forked child, and returns its wait status: 0 if it returns true. A hang ends in SIGALRM.
int in_child(const std::function<bool()>& body);

}  // namespace heddle::test

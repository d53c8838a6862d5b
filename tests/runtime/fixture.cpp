#include "fixture.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

namespace heddle::test {

const Kernel& increment() {
  static const Kernel kernel =
      kernel_of([](Block& block, int* data) { ++data[block.block_index.x]; }, {.name = "_Z9incrementPi"});
  return kernel;
}

const Kernel& crash() {
  static const Kernel kernel = kernel_of(
      [](Block&) {
        volatile int* volatile nowhere = nullptr;
        *nowhere = 1;
      },
      {.name = "crash"});
  return kernel;
}

Gate::Gate(Stream stream) : stream_(std::move(stream)) {
  static const Kernel wait = kernel_of([](Block& block, int* flag) { await(block, flag); }, {.polls = true});
  stream_.launch(wait, kOneThread, &flag_).value();
}

Gate::~Gate() {
  open();
  std::ignore = stream_.synchronize();
}

int in_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace heddle::test

int main(int argc, char** argv) {
  setenv("HEDDLE_DEVICE", "cpu", 1);
  setenv("HEDDLE_CPU_DEVICES", "2", 1);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}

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

Device OnDevice::fresh_device() {
  const Device device = Device::best().value();
  device.reset().value();
  device.set_pool_limit(UINT64_MAX);
  return device;
}

Buffer<int> OnDevice::zeros(std::size_t count) const {
  Buffer<int> buffer = device.allocate<int>(count).value();
  stream.fill_bytes(buffer, 0).value();
  return buffer;
}

KernelFault OnDevice::fault() const {
  const Result<> outcome = stream.synchronize();
  if (outcome || !outcome.error().find<KernelFault>()) throw std::logic_error("the work did not fault");
  return *outcome.error().find<KernelFault>();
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

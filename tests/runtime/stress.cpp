// Sixteen threads allocate, launch, wait and free, on shared and private streams. It is meant to be run under the
// sanitizers too: see docs/developing.md.
#include <cuda_runtime.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>

#include "hand_written.hpp"

using namespace heddle;
using namespace heddle::test;

namespace {

constexpr int kThreads = 16, kRounds = 400, kBlocks = 24;

void require(bool condition, const char* what) {
  if (!condition) throw std::logic_error(what);
}

void use_c_interface(int value) {
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
  char *memory = nullptr, seen = 0;
  cudaStreamCreate(&stream);
  cudaEventCreate(&event);
  cudaMallocAsync(&memory, 100, stream);
  cudaMemsetAsync(memory, value, 100, stream);
  cudaEventRecord(event, stream);
  cudaMemcpy(&seen, memory + 99, 1, cudaMemcpyDeviceToHost);
  cudaEventSynchronize(event);
  cudaFree(memory);
  cudaEventDestroy(event);
  cudaStreamDestroy(stream);
  require(cudaGetLastError() == cudaSuccess && seen == value, "the C interface failed");
}

}  // namespace

int main() try {
  setenv("HEDDLE_DEVICE", "cpu", 1);
  const auto add = [](Block& block, int* data, int amount) { data[block.block_index.x] += amount; };
  const Device device = Device::best().value();
  const Kernel kernel = kernel_of(add);
  const Stream shared_stream = device.create_stream().value();
  const Buffer<int> total = shared_stream.upload(std::vector(kBlocks, 0)).value();
  std::atomic<int> calls = 0;

  const auto work = [&](int seed) {
    std::mt19937 random(seed);
    Stream own = device.create_stream().value();
    const auto either = [&] { return random() % 2 ? own : shared_stream; };
    for (int round = 0; round < kRounds; ++round) {
      const Buffer<int> data = either().allocate<int>(kBlocks + random() % (1 << random() % 19)).value();
      either().fill_bytes(data, 0).value();
      either().launch(round % 50 ? kernel : kernel_of(add), {kBlocks, 1}, data, round).value();
      either().launch(kernel, {kBlocks, 1}, total, 1).value();
      either().call([&](const Result<>&) { ++calls; }).value();
      switch (random() % 8) {
        case 0:
          own = device.create_stream().value();
          break;
        case 1:
          device.trim_pool();
          break;
        case 2:
          either().wait_for(either().mark(true).value()).value();
          break;
        case 3:
          use_c_interface(seed);
          break;
        default:
          require(either().read(data).get().value()[kBlocks - 1] == round, "a private result is wrong");
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int i = 0; i < kThreads; ++i) threads.emplace_back(work, i);
  }
  device.synchronize().value();
  require(shared_stream.read(total).get().value() == std::vector(kBlocks, kThreads * kRounds), "the total is wrong");
  require(calls == kThreads * kRounds, "a host function did not run");
} catch (const std::exception& exception) {
  std::fprintf(stderr, "%s\n", exception.what());
  return 1;
}

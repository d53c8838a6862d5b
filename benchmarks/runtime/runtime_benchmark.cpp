// What the runtime itself costs on the CPU device. The kernels are empty, so this is all overhead.
#include <benchmark/benchmark.h>

#include "hand_written.hpp"

namespace {

using namespace heddle;

Stream new_stream() { return Device::best().value().create_stream().value(); }

Kernel empty_kernel() {
  return test::kernel_of([](test::Block&, float*, int) {});
}

/// The target is 100 ns.
void allocate_and_free(benchmark::State& state) {
  const Stream stream = new_stream();
  for ([[maybe_unused]] auto turn : state)
    benchmark::DoNotOptimize(stream.allocate<char>(state.range()).value().data());
}
BENCHMARK(allocate_and_free)->Arg(1 << 10)->Arg(1 << 20);

/// The caller's time for a validated launch, with a buffer to keep track of. The target is 300 ns.
void launch(benchmark::State& state) {
  const Stream stream = new_stream();
  const Kernel kernel = empty_kernel();
  const Buffer<float> data = stream.allocate<float>(256).value();
  for ([[maybe_unused]] auto turn : state) stream.launch(kernel, {1, 256}, data, 256).value();
  stream.synchronize().value();
}
BENCHMARK(launch);

/// The argument is the number of blocks.
void launch_and_wait(benchmark::State& state) {
  const Stream stream = new_stream();
  const Kernel kernel = empty_kernel();
  const Buffer<float> data = stream.allocate<float>(256).value();
  for ([[maybe_unused]] auto turn : state) {
    stream.launch(kernel, {state.range(), 256}, data, 256).value();
    stream.synchronize().value();
  }
}
BENCHMARK(launch_and_wait)->Arg(1)->Arg(64);

/// One of the two above while a profile is taken. The target is 500 ns more.
void profiled(benchmark::State& state, void (*run)(benchmark::State&)) {
  Profiler profiler(Device::best().value());
  run(state);
  profiler.stop().value();
}
BENCHMARK_CAPTURE(profiled, launch, launch);
BENCHMARK_CAPTURE(profiled, launch_and_wait, launch_and_wait)->Arg(1)->Arg(64);

/// The target is 100 ns more than `launch`.
void tuned_launch(benchmark::State& state) {
  const Stream stream = new_stream();
  const Buffer<float> data = stream.allocate<float>(256).value();
  const auto one_block = [](const Problem& size) { return LaunchConfig{1, size.x}; };
  const Tuner<float*, int> tuner("empty", {{"one", empty_kernel(), one_block}, {"other", empty_kernel(), one_block}},
                                 {.use_cache = false});
  tuner.launch(stream, 256, data, 256).value();
  for ([[maybe_unused]] auto turn : state) tuner.launch(stream, 256, data, 256).value();
  stream.synchronize().value();
}
BENCHMARK(tuned_launch);

void copy_on_device(benchmark::State& state) {
  const Stream stream = new_stream();
  const Buffer<char> to = stream.allocate<char>(state.range()).value(), from = stream.allocate<char>(to.size()).value();
  stream.fill_bytes(from, 1).value();
  for ([[maybe_unused]] auto turn : state) {
    stream.copy(to, from).value();
    stream.synchronize().value();
  }
  state.SetBytesProcessed(state.iterations() * state.range());
}
BENCHMARK(copy_on_device)->Arg(4 << 10)->Arg(64 << 20)->UseRealTime();

}  // namespace

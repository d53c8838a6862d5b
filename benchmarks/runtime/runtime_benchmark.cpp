// What the C++ interface costs on the CPU device. The kernels are empty. docs/overheads.md has the figures.
#include <algorithm>
#include <random>

#include "hand_written.hpp"
#include "repeat.hpp"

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

// The rest have their like in api_benchmark.cu.

void launch_on_each_stream(benchmark::State& state) {
  std::vector<Stream> streams;
  while (std::ssize(streams) < state.range()) streams.push_back(new_stream());
  const Kernel kernel = empty_kernel();
  const Buffer<float> data = streams.front().allocate<float>(256).value();
  bench::time_each(state, state.range(), [&] {
    for (const Stream& stream : streams) stream.launch(kernel, {1, 256}, data.view(), 256).value();
    streams.front().device().synchronize().value();
  });
}
MEASURE(launch_on_each_stream)->Arg(10)->Arg(1000);

/// Readers may overlap, so the buffer has to remember each stream.
void copy_from_one_buffer_on_each_stream(benchmark::State& state) {
  const Stream first = new_stream();
  const Buffer<int> from = first.allocate<int>(1).value();
  std::vector<std::pair<Stream, Buffer<int>>> readers;
  while (std::ssize(readers) < state.range()) readers.emplace_back(new_stream(), first.allocate<int>(1).value());
  bench::time_each(state, state.range(), [&] {
    for (const auto& [stream, to] : readers) stream.copy(to, from).value();
    first.device().synchronize().value();
  });
}
MEASURE(copy_from_one_buffer_on_each_stream)->Arg(10)->Arg(1000);

void keep_allocations(benchmark::State& state) {
  const Stream stream = new_stream();
  bench::time_each(state, state.range(), [&] {
    std::vector<Buffer<char>> live(state.range());
    std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): runs must repeat.
    for (Buffer<char>& buffer : live) buffer = stream.allocate<char>(1 + random() % 4096).value();
    std::ranges::shuffle(live, random);
  });
}
MEASURE(keep_allocations)->Arg(100)->Arg(100000);

void upload(benchmark::State& state) {
  const Stream stream = new_stream();
  const Buffer<char> to = stream.allocate<char>(state.range()).value();
  const std::vector<char> from(state.range());
  bench::time_each(state, state.range(), [&] {
    stream.write(to, from).value();
    stream.synchronize().value();
  });
}
MEASURE(upload)->Arg(4)->Arg(64 << 10)->Arg(16 << 20)->Arg(256 << 20);

void download(benchmark::State& state) {
  const Stream stream = new_stream();
  const Buffer<char> from = stream.upload(std::vector<char>(state.range())).value();
  bench::time_each(state, state.range(), [&] { benchmark::DoNotOptimize(stream.read(from).get().value()); });
}
MEASURE(download)->Arg(4)->Arg(16 << 20);

Graph chain_of(const Stream& stream, const Kernel& kernel, const Buffer<float>& data, std::int64_t length) {
  const Stream recorder = Stream::recorder(stream.device());
  for (std::int64_t i = 0; i < length; ++i) recorder.launch(kernel, {1, 256}, data, 256).value();
  return recorder.recorded().value();
}

void capture_graph(benchmark::State& state) {
  const Stream stream = new_stream();
  const Kernel kernel = empty_kernel();
  const Buffer<float> data = stream.allocate<float>(256).value();
  bench::time_each(state, state.range(), [&] { chain_of(stream, kernel, data, state.range()); });
}
MEASURE(capture_graph)->Arg(10)->Arg(100000);

void run_graph(benchmark::State& state) {
  const Stream stream = new_stream();
  const Buffer<float> data = stream.allocate<float>(256).value();
  const Graph graph = chain_of(stream, empty_kernel(), data, state.range());
  bench::time_each(state, state.range(), [&] {
    stream.replay(graph).value();
    stream.synchronize().value();
  });
}
MEASURE(run_graph)->Arg(10)->Arg(100000);

}  // namespace

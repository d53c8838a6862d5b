// Buffers on two streams, strided copies, events, a graph and the memory pool.
//
//     heddle run examples/cpp/streams.cu -std=c++20
#include <heddle/heddle.hpp>
#include <iostream>

__global__ void add(int* values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

int main() try {
  const heddle::Device device = heddle::Device::best().value();
  const heddle::Stream first = device.create_stream().value(), second = device.create_stream().value();

  const heddle::Buffer<int> image = first.allocate<int>(64 * 64).value();
  first.fill_bytes(image, 0).value();
  second.launch(add, {64, 64}, image, 1).value();  // Waits for the fill.

  const heddle::View<int> from_row_10 = image.slice(10 * 64, 54 * 64).value();
  first.write(from_row_10, {.row = 64}, std::vector{5, 6, 7, 8}, {}, {2, 2}).value();
  heddle::Future<int> tile = first.read(from_row_10, {.row = 64}, {3, 2});
  if (std::move(tile).get().value() != std::vector{5, 6, 1, 7, 8, 1}) return 1;

  const auto step = [&](const heddle::Stream& recorder) -> heddle::LaunchResult<> {
    HEDDLE_TRY(recorder.launch(add, {64, 64}, image, 3));
    return recorder.launch(add, {64, 64}, image, -1);
  };
  const heddle::Graph graph = first.record(step).value();

  const heddle::Event start = first.mark(/*timed=*/true).value();
  for (int i = 0; i < 100; ++i) first.replay(graph).value();
  const heddle::Event end = first.mark(/*timed=*/true).value();
  std::cout << end.since(start).value().count() << " ns\n";

  first.call([](const heddle::Result<>& outcome) { std::cout << (outcome ? "done\n" : "faulted\n"); }).value();
  if (first.read(image).get().value().front() != 201) return 1;

  device.set_pool_limit(64 << 20);
  const auto too_much = device.allocate<char>(100 << 20);
  if (too_much) return 1;
  std::cout << too_much.error() << '\n';
  device.trim_pool();
  std::cout << device.pool_statistics().in_use << " bytes in use\n";
} catch (const heddle::Exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}

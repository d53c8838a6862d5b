#include <algorithm>
#include <heddle/compile.hpp>
#include <heddle/heddle.hpp>
#include <heddle/linalg.hpp>

#include "jobs.hpp"

namespace heddle::soak {
namespace {

Device current_device() {
  int ordinal = 0;
  call(cudaGetDevice(&ordinal));
  return Device::all().value()[ordinal];
}

Stream new_stream() { return current_device().create_stream().value(); }

void expect_all(const Stream& stream, const Buffer<int>& data, int value, const char* otherwise) {
  expect(stream.read(data).get().value() == std::vector(data.size(), value), otherwise);
}

__global__ void add(int* data, std::size_t count, int amount) {
  const std::size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) data[i] += amount;
}

LaunchResult<> queue_add(const Stream& stream, const Buffer<int>& data, int amount) {
  return stream.launch(add, LaunchConfig::covering(data.size()), data, data.size(), amount);
}

/// Nothing but the buffers orders these streams, and each buffer is dropped while it is in use.
void pass_buffers_on(Dice& dice) {
  const Stream streams[] = {new_stream(), new_stream(), new_stream()};
  const int steps = dice.size(5);
  Buffer<int> data = streams[0].upload(std::vector(dice.size(17), 0)).value();
  for (int step = 0; step < steps; ++step) {
    queue_add(dice.one_of(streams), data, 1).value();
    Buffer<int> next = dice.one_of(streams).allocate<int>(data.size()).value();
    dice.one_of(streams).copy(next, data).value();
    data = std::move(next);
    if (dice.below(16) == 0) current_device().trim_pool();
  }
  expect_all(dice.one_of(streams), data, steps, "work on a buffer ran out of order");
}

void replay_and_profile(Dice& dice) {
  const Stream stream = new_stream();
  const Buffer<int> data = stream.upload(std::vector(dice.size(12), 0)).value();
  const Graph graph = stream.record([&](const Stream& recorder) { return queue_add(recorder, data, 3); }).value();
  const int replays = dice.size(6);
  Profiler profiler(stream.device());
  for (int replay = 0; replay < replays; ++replay) stream.replay(graph).value();
  const Profile profile = profiler.stop().value();
  expect_all(stream, data, 3 * replays, "a replay is wrong");
  expect(std::cmp_greater_equal(profile.activities.size(), replays), "a profile lacks launches");
}

void solve(Dice& dice) {
  const int n = dice.size(7);
  std::vector<double> a(static_cast<std::size_t>(n) * n, 1), b(n, 2 * n), x(n);
  for (std::size_t i = 0; i < a.size(); i += n + 1) a[i] += n;
  linalg::solve_positive_definite(linalg::row_major(a.data(), n, n), linalg::column(b), linalg::column(x)).value();
  expect(std::ranges::all_of(x, [](double one) { return std::abs(one - 1) < 1e-9; }), "a solution is wrong");
}

}  // namespace

void run_compiled(int variant) {
  const Source source{
      .text = "__device__ int amount = AMOUNT; __global__ void set(int* to) { to[threadIdx.x] = amount; }",
      .defines = {{"AMOUNT", std::to_string(variant)}}};
  const Stream stream = new_stream();
  const Buffer<int> data = stream.allocate<int>(32).value();
  stream.launch(compile(source).value().kernel("set").value(), {1, 32}, data).value();
  expect_all(stream, data, variant, "a compiled kernel is not the one that was asked for");
}

void run_tuned(Dice& dice, std::uint64_t kind) {
  const auto in_blocks_of = [](unsigned threads) {
    return [threads](const Problem& size) { return LaunchConfig{(size.x + threads - 1) / threads, threads}; };
  };
  const Tuner<int*, std::size_t, int> tuner("add",
                                            {{"narrow", add, in_blocks_of(32)}, {"wide", add, in_blocks_of(512)}},
                                            {.check = Tolerance{}, .samples = 3});
  if (std::filesystem::exists(tuning_file())) tuner.load(tuning_file()).value();
  const Stream stream = new_stream();
  const Buffer<int> data = stream.upload(std::vector(1000 + dice.below(100), 1)).value();
  Problem problem(data.size());
  problem.kind = kind;
  tuner.launch(stream, problem, data, data.size(), 2).value();
  expect_all(stream, data, 3, "a tuned launch did not count once");
  tuner.save(tuning_file()).value();
}

std::span<const Job> cpp_jobs() {
  static constexpr Job kJobs[] = {{"pass buffers on", pass_buffers_on},
                                  {"replay and profile", replay_and_profile},
                                  {"solve", solve},
                                  {"compile", [](Dice& dice) { run_compiled(dice.below(2)); }},
                                  {"tune", [](Dice& dice) { run_tuned(dice, dice.below(2)); }}};
  return kJobs;
}

}  // namespace heddle::soak

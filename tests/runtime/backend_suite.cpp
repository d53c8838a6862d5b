// What every back end must do: buffers, the pool, streams, launches, modules and graphs. It runs on the best device.
// A GPU may not recover from a fault, so there each test needs a process of its own.
#include <atomic>
#include <numeric>
#include <random>

#include "on_device.hpp"
#include "runtime/module_state.hpp"

const void* any_suite_kernel();

namespace heddle::test {
namespace {

constexpr std::size_t kMiB = 1 << 20;
constexpr LaunchConfig kOneThread{1, 1};

using Checked = void(const float*, float*, int);
static_assert(detail::kArgumentsFit<Checked, Buffer<float>, View<float>, std::size_t>);
static_assert(!detail::kArgumentsFit<Checked, Buffer<float>, View<const float>, int>);
static_assert(!detail::kArgumentsFit<Checked, Buffer<double>, View<float>, int>);
static_assert(!detail::kArgumentsFit<Checked, Buffer<float>, View<float>>);

std::mt19937 seeded() { return std::mt19937(1); }  // NOLINT(bugprone-random-generator-seed): failures must repeat.

std::vector<int> counting(std::size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// A new module of suite_kernels.cu.
Module new_module(std::shared_ptr<const void> owner = {}) {
  return Module::from_image(&Kernel::at(any_suite_kernel()).value().state().module->image, std::move(owner)).value();
}

Kernel kernel(std::string_view name) {
  static const Module module = new_module();
  return module.kernel(name).value();
}

/// Adds 1 to the element that belongs to each block.
Kernel increment() { return kernel("increment"); }
Kernel crash() { return kernel("crash"); }

/// Holds up a stream, with a kernel that polls, until it is opened or destroyed.
class Gate {
 public:
  explicit Gate(Stream stream) : stream_(std::move(stream)) {
    *flag_.data() = 0;
    stream_.launch(kernel("await_flag"), kOneThread, flag_).value();
  }
  ~Gate() {
    open();
    std::ignore = stream_.synchronize();
  }
  void open() { std::atomic_ref(*flag_.data()).store(1); }

 private:
  const Stream stream_;
  const Buffer<int> flag_ = stream_.device().allocate<int>(1, MemoryKind::Pinned).value();
};

class Launches : public OnDevice {};
class Streams : public OnDevice {};
class Pool : public OnDevice {};

TEST_F(Streams, CopiesOfAnySizeArriveAndTheSourceMayChangeAtOnce) {
  for (const std::size_t size : {0, 1, 16'384, 16'385, 5'000'001}) {
    std::vector<int> source = counting(size);
    const Buffer<int> first = stream.upload(source).value(), second = zeros(size);
    std::ranges::fill(source, -1);
    stream.copy(second, first).value();
    EXPECT_EQ(contents(second), counting(size));
  }
}

TEST_F(Streams, StridedCopiesAndFillsTouchOnlyTheirElements) {
  std::mt19937 random = seeded();
  const auto below = [&](std::size_t bound) { return random() % bound; };
  for (int round = 0; round < 30; ++round) {
    const Extent extent(1 + below(700), 1 + below(60), 1 + below(5));
    const std::size_t row = extent.x + below(9), slice = row * extent.y + below(9);
    const Buffer<int> array = zeros(slice * extent.z);
    const std::vector<int> packed = counting(extent.volume());
    const auto expected = [&](auto value) {
      std::vector<int> all(array.size());
      for (const int i : packed)
        all[i / extent.x / extent.y * slice + i / extent.x % extent.y * row + i % extent.x] = value(i);
      return all;
    };
    stream.write(array, {row, slice}, packed, {}, extent).value();
    ASSERT_EQ(contents(array), expected(std::identity()));
    ASSERT_EQ(stream.read(array, {row, slice}, extent).get().value(), packed);
    stream.fill_bytes(array, {row, slice}, extent, 0xFF).value();
    ASSERT_EQ(contents(array), expected([](int) { return -1; }));
  }
}

TEST_F(Streams, SizesThatOverflowAreRefused) {
  const Buffer<int> small = zeros(8);
  EXPECT_FALSE(small.slice(4, SIZE_MAX));
  EXPECT_FALSE(small.slice(9, 0));
  EXPECT_FALSE(stream.fill_bytes(small, {1ULL << 62}, {1, 5}, 0));
  EXPECT_FALSE(stream.read(small, {}, {1ULL << 32, 1ULL << 32}).get());
}

TEST_F(Streams, ABufferOrdersTheStreamsThatUseIt) {
  const Buffer<int> data = zeros(64);
  const Stream streams[] = {new_stream(), new_stream(), new_stream()};
  for (int i = 0; i < 9000; ++i) streams[i % 3].launch(increment(), {64, 1}, data).value();
  EXPECT_EQ(contents(data), std::vector(64, 9000));
}

TEST_F(Streams, ReadersOverlapAndAWriterWaitsForThemAll) {
  const Buffer<int> data = stream.upload(std::vector{5}).value();
  const Stream slow = new_stream(), writer = new_stream();
  Gate gate(slow);
  Future<int> late = slow.read(data);
  EXPECT_EQ(contents(data), std::vector{5});
  writer.launch(increment(), kOneThread, data).value();
  EXPECT_FALSE(late.ready() || writer.idle());
  gate.open();
  EXPECT_EQ(std::move(late).get().value(), std::vector{5});
  EXPECT_EQ(contents(data), std::vector{6});
}

TEST_F(Streams, EventsOrderStreamsOfDifferentDevicesAndTellTheTime) {
  const Stream other = Device::all().value().back().create_stream().value();
  const Event start = stream.mark(true).value();
  Gate gate(stream);
  const Event end = stream.mark(true).value();
  other.wait_for(end).value();
  EXPECT_FALSE(end.done() || other.idle());
  gate.open();
  other.synchronize().value();
  EXPECT_TRUE(end.done());
  EXPECT_GT(end.since(start).value().count(), 0);
  EXPECT_FALSE(stream.mark().value().since(start));
}

TEST_F(Streams, HostFunctionsRunInOrderAndSeeFaults) {
  const Buffer<int> data = device.allocate<int>(1, MemoryKind::Pinned).value();
  *data.data() = 1;
  stream.launch(increment(), kOneThread, data).value();
  stream.call([&](const Result<>&) { *data.data() *= 10; }).value();
  stream.call([](const Result<>&) { throw std::runtime_error("this is expected"); }).value();
  stream.launch(increment(), kOneThread, data).value();
  EXPECT_EQ(contents(data), std::vector{21});
  EXPECT_FALSE(stream.synchronize());
  EXPECT_TRUE(stream.synchronize());

  Result<> told;
  stream.launch(crash(), kOneThread).value();
  stream.call([&](const Result<>& outcome) { told = outcome; }).value();
  const KernelFault expected = fault();
  EXPECT_EQ(told.error(), Error(expected));
}

TEST_F(Streams, WorkOutlivesItsStreamItsFutureAndItsModule) {
  auto owner = std::make_shared<int>();
  const std::weak_ptr<int> code = owner;
  std::optional<Kernel> own = new_module(std::exchange(owner, nullptr)).kernel("increment").value();
  device.attributes(*own).value();  // A GPU may load code only while no kernel runs.
  const Buffer<int> data = zeros(1);
  {
    const Gate gate(stream);
    const Stream brief = new_stream();
    brief.wait_for(stream).value();
    brief.launch(*std::exchange(own, std::nullopt), kOneThread, data).value();
    std::ignore = brief.read(data);
    EXPECT_FALSE(code.expired());
  }
  device.synchronize().value();
  EXPECT_TRUE(code.expired());
  EXPECT_EQ(contents(data), std::vector{1});
}

TEST_F(Streams, ResetRestoresVariablesAndInvalidatesHandles) {
  const Module module = new_module();
  stream.launch(increment(), kOneThread, device.variable<int>(module, "counter").value()).value();
  EXPECT_EQ(contents(device.variable<int>(module, "counter").value()), std::vector{41});

  const Buffer<int> old_buffer = zeros(1);
  const Stream old_stream = stream;
  const View<int> old_variable = device.variable<int>(module, "counter").value();
  const Graph old_graph = Stream::recorder(device).recorded().value();
  device.reset().value();
  stream = new_stream();
  EXPECT_EQ(contents(device.variable<int>(module, "counter").value()), std::vector{40});
  EXPECT_NE(stream.fill_bytes(old_buffer, 0).error().find<IoError::InvalidHandle>(), nullptr);
  EXPECT_FALSE(stream.read(old_variable).get() || stream.replay(old_graph));
  EXPECT_NE(old_stream.mark().error().find<IoError::InvalidHandle>(), nullptr);
}

TEST_F(Launches, FindAKernelByAnyOfItsNames) {
  for (const char* name : {"blas::scale<float>", "blas::scale<float>(float *)", "_ZN4blas5scaleIfEEvPT_"})
    EXPECT_TRUE(stream.launch(kernel(name), kOneThread, nullptr));
  EXPECT_TRUE(stream.synchronize());
}

TEST_F(Launches, AreRefusedWithTheSameErrorsOnEveryDevice) {
  using V = ValidationError;
  const auto refusal = [&](const LaunchConfig& config, auto last) {
    const LaunchError error = stream.launch(kernel("bounded"), config, 1, last).error();
    EXPECT_EQ(error.kernel, "bounded");
    return *error.find<V>();
  };
  EXPECT_EQ(refusal({1, 0}, 1.F), V(V::InvalidDimension{"block.x", 0, 1024}));
  EXPECT_EQ(refusal({1, 129}, 1.F), V(V::BlockSizeExceedsLimit{129, 128}));
  EXPECT_EQ(refusal({{1, 65536}, 1}, 1.F), V(V::GridSizeExceedsLimit{65536, 65535, "grid.y"}));
  EXPECT_EQ(refusal({1, 1, 50000}, 1.F), V(V::SharedMemoryExceedsLimit{50000, 49152}));
  EXPECT_EQ(refusal(kOneThread, 1.0), V(V::ArgumentMismatch{1, 4, 8}));
  EXPECT_TRUE(stream.synchronize());
}

TEST_F(Launches, AfterAFaultEveryErrorNamesItsKernel) {
  stream.launch(crash(), kOneThread).value();
  EXPECT_EQ(fault().kind, KernelFault::Kind::IllegalAddress);
  EXPECT_EQ(device.allocate<int>(1).error().find<KernelFault>()->kernel, "crash");
  EXPECT_EQ(stream.launch(increment(), kOneThread, nullptr).error().find<KernelFault>()->kernel, "crash");
}

TEST_F(Launches, WorkThatAFaultCancelledIsNoSuccessAfterAReset) {
  const Buffer<int> data = zeros(4);
  Future<int> cancelled = [&] {
    const Gate gate(stream);
    stream.launch(crash(), kOneThread).value();
    return stream.read(data);
  }();
  EXPECT_FALSE(stream.synchronize());
  device.reset().value();
  EXPECT_NE(std::move(cancelled).get().error().find<IoError::InvalidHandle>(), nullptr);
  EXPECT_FALSE(stream.synchronize());
  EXPECT_TRUE(new_stream().synchronize());
}

TEST_F(Launches, ReachPinnedManagedAndRegisteredMemory) {
  alignas(4096) static std::array<int, 1024> own;
  const auto registration = device.pin(std::as_writable_bytes(std::span(own))).value();
  const Buffer<int> pinned = device.allocate<int>(1, MemoryKind::Pinned).value();
  const Buffer<int> managed = device.allocate<int>(1, MemoryKind::Managed).value();
  const auto hinted = std::as_bytes(std::span(managed.data(), 1));
  device.advise(hinted, MemoryAdvice::SetAccessedBy, device);
  for (int* data : {own.data(), pinned.data(), managed.data()}) {
    *data = 4;
    stream.prefetch(hinted, device).value();
    stream.launch(increment(), kOneThread, data).value();
    stream.prefetch(hinted, std::nullopt).value();
    stream.synchronize().value();
    EXPECT_EQ(*data, 5);
  }
}

TEST_F(Launches, MayPollForAnotherStreamsKernelOrCopyWhileMemoryIsFreed) {
  const Stream other = new_stream();
  for (const bool by_copy : {false, true}) {
    const Buffer<int> flag = zeros(1);
    device.allocate<int>(kMiB).value();
    stream.synchronize().value();
    stream.launch(kernel("await_flag"), kOneThread, flag.data()).value();
    device.trim_pool();
    (by_copy ? other.write(flag, std::vector{1}) : other.launch(increment(), kOneThread, flag)).value();
    EXPECT_TRUE(device.synchronize());
  }
}

TEST_F(Launches, ConfigForRespectsLaunchBoundsAndTheOptIn) {
  const Kernel bounded = kernel("bounded");
  EXPECT_EQ(device.config_for(bounded, 1000).value(), (LaunchConfig{8, 128}));
  EXPECT_FALSE(device.config_for(bounded, 1000, 100'000));
  device.allow_shared_bytes(bounded, 100'000).value();
  EXPECT_TRUE(stream.launch(bounded, device.config_for(bounded, 1000, 100'000).value(), 1, 1.F));
}

TEST_F(Streams, AGraphRunsOnlyWhenReplayedAndNotAtAllOnceABufferIsGone) {
  const Buffer<int> data = zeros(2);
  Buffer<int> copy = zeros(2);
  const auto work = [&](const Stream& s) -> LaunchResult<> {
    HEDDLE_TRY(s.write(data.slice(1, 1).value(), std::vector{7}));
    HEDDLE_TRY(s.launch(increment(), {2, 1}, data));
    return s.copy(copy, data);
  };
  const Graph graph = stream.record(work).value();
  EXPECT_EQ(graph.size(), 3U);
  EXPECT_EQ(contents(data), (std::vector{0, 0}));
  for (int i = 0; i < 3; ++i) new_stream().replay(graph).value();
  EXPECT_EQ(contents(copy), (std::vector{3, 8}));
  copy = {};
  EXPECT_FALSE(stream.replay(graph));
  EXPECT_EQ(contents(data), (std::vector{3, 8}));
  EXPECT_FALSE(stream.record([](const Stream& s) { return s.launch(crash(), {0, 1}); }));
}

TEST_F(Streams, GraphsOfTheSameKernelsKeepTheirOwnShapesAndArguments) {
  const Buffer<int> first = zeros(3), second = zeros(3);
  const auto graph_for = [&](const Buffer<int>& data, int blocks) {
    const Stream recorder = Stream::recorder(device);
    for (int i = 0; i < 10; ++i) recorder.launch(increment(), {blocks, 1}, data).value();
    return recorder.recorded().value();
  };
  const Graph graphs[] = {graph_for(first, 1), graph_for(second, 2), graph_for(second, 3)};
  const Stream other = new_stream();
  for (int i = 0; i < 30; ++i) other.replay(graphs[i % 3]).value();
  EXPECT_EQ(contents(first), (std::vector{100, 0, 0}));
  EXPECT_EQ(contents(second), (std::vector{200, 200, 100}));
}

TEST_F(Pool, BlocksAreAlignedAndNeverOverlap) {
  std::mt19937 random = seeded();
  std::vector<Buffer<char>> live(200);
  for (int i = 0; i < 5000; ++i) {
    const Buffer<char>& added = live[random() % 200] =
        device.allocate<char>(1 + random() % (2 << random() % 21)).value();
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(added.data()) % 256, 0U);
    const auto overlaps = [&](const Buffer<char>& other) {
      return other.data() < added.data() + added.size() && added.data() < other.data() + other.size();
    };
    ASSERT_EQ(std::ranges::count_if(live, overlaps), 1);
    if (i % 1000 == 0) device.trim_pool();
  }
  live.clear();
  device.trim_pool();
  EXPECT_EQ(device.pool_statistics().in_use + device.pool_statistics().cached, 0U);
}

TEST_F(Pool, HoldsMoreAllocationsThanTheSystemAllowsMappings) {
  std::vector<Buffer<char>> live(100'000);
  for (Buffer<char>& buffer : live) buffer = device.allocate<char>(1000).value();
  EXPECT_EQ(device.pool_statistics().in_use, 100'000U * 1024);
}

TEST_F(Pool, GivesBackItsCacheBeforeReportingOutOfMemory) {
  device.set_pool_limit(128 * kMiB);
  device.allocate<char>(64 * kMiB).value();
  EXPECT_EQ(device.pool_statistics().cached, 64 * kMiB);
  Buffer<char> large = device.allocate<char>(96 * kMiB).value();
  EXPECT_NE(device.allocate<char>(64 * kMiB).error().find<LaunchError::OutOfMemory>(), nullptr);
  large = {};
  EXPECT_TRUE(device.allocate<char>(64 * kMiB));
}

TEST_F(Pool, WaitsForQueuedWorkRatherThanFail) {
  device.set_pool_limit(24 * kMiB);
  for (int i = 0; i < 20; ++i) new_stream().fill_bytes(device.allocate<char>(16 * kMiB).value(), 1).value();
  EXPECT_LE(device.pool_statistics().in_use + device.pool_statistics().cached, 24 * kMiB);
}

TEST_F(Pool, NeverHandsOutMoreThanIsFree) {
  const std::uint64_t piece = device.properties().memory_bytes / 8;
  std::vector<Buffer<char>> untouched;
  LaunchResult<Buffer<char>> next;
  while (untouched.size() < 8 && (next = device.allocate<char>(piece))) untouched.push_back(std::move(*next));
  ASSERT_FALSE(next);
  EXPECT_NE(next.error().find<LaunchError::OutOfMemory>(), nullptr);
  untouched.clear();
  EXPECT_LE(device.pool_statistics().cached, std::min<std::uint64_t>(piece, 1024 * kMiB)) << "the pool hoards";
}

TEST_F(Pool, TrimsALargeCacheOnceItsWorkHasEnded) {
  {
    const Stream user = new_stream();
    const Gate gate(user);
    user.touch(device.allocate<char>(std::min<std::uint64_t>(device.properties().memory_bytes / 8, 1024 * kMiB) + kMiB)
                   .value())
        .value();
    stream.synchronize().value();
    EXPECT_GT(device.pool_statistics().cached, 0U);
  }
  EXPECT_EQ(device.pool_statistics().cached, 0U);
}

TEST_F(Pool, ADroppedBufferIsReusedOnlyAfterItsKernelOrOnItsStream) {
  for (const std::size_t size : {std::size_t{1}, kMiB}) {
    {
      const Stream user = new_stream();
      const Gate gate(user);
      Buffer<int> buffer = stream.allocate<int>(size).value();
      const int* const address = buffer.data();
      user.launch(increment(), kOneThread, buffer).value();
      buffer = {};
      EXPECT_EQ(user.allocate<int>(size).value().data(), address);
      device.trim_pool();
      EXPECT_NE(stream.allocate<int>(size).value().data(), address);
      EXPECT_NE(device.allocate<int>(size).value().data(), address);
    }
    device.trim_pool();
    EXPECT_EQ(device.pool_statistics().cached, 0U);
  }
}

}  // namespace
}  // namespace heddle::test

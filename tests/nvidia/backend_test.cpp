// The NVIDIA back end, on the stand-in driver.
#include <future>
#include <numeric>
#include <random>

#include "backend/nvidia/gpu_queue.hpp"
#include "stand_in_driver.hpp"

namespace heddle::test {
namespace {

using backend::Queue;
using testing::ElementsAre;
using testing::HasSubstr;
using Ints = std::vector<int>;

constexpr abi::Parameter kAppendParameters[] = {{0, 8}, {8, 4}};
constexpr abi::Kernel kernel_named(const char* name, abi::Table<abi::Parameter> parameters = {}) {
  abi::Kernel kernel{};
  kernel.name = name;
  kernel.parameters = parameters;
  return kernel;
}
constexpr abi::Kernel kKernels[] = {kernel_named("append", {kAppendParameters, 2}), kernel_named("crash"),
                                    kernel_named("hungry"), kernel_named("needs_math"), kernel_named("meet")};
enum KernelIndex { kAppend, kCrash, kHungry, kNeedsMath, kMeet };
constexpr abi::GpuBinary kBinaries[] = {
    {"\177ELF", abi::GpuFormat::Cubin, 90}, {"\177ELF", abi::GpuFormat::Cubin, 86}, {kPtx, abi::GpuFormat::Ptx, 80}};
constexpr abi::MissingKernel kMissing[] = {{"needs_math", "no libdevice"}};
constexpr const char* kVariables[] = {"table", "dropped"};
constexpr const char* kCooperative[] = {"meet"};
constexpr abi::GpuCode kCode{{kBinaries, 3}, {kMissing, 1}, {kVariables, 2}, nullptr, {kCooperative, 1}};
constexpr abi::Image kImage = [] {
  abi::Image image{};
  image.kernels = {kKernels, 5};
  image.gpu_code = &kCode;
  return image;
}();

backend::Copy bytes_copy(void* to, const void* from, std::size_t bytes) {
  return {{static_cast<std::byte*>(to), bytes, bytes},
          {static_cast<std::byte*>(const_cast<void*>(from)), bytes, bytes},
          bytes,
          nullptr};
}

/// One GPU with the image loaded, and a log for `append`. A failure throws.
struct Gpu {
  static constexpr std::size_t kLogEntries = 1 << 14;

  explicit Gpu(std::unique_ptr<backend::Backend> backend) : device(std::move(backend)) {}
  ~Gpu() { std::ignore = queue->wait(queue->position()); }

  std::unique_ptr<backend::Allocation> allocate(std::size_t bytes, MemoryKind kind = MemoryKind::Device) const {
    auto memory = device->allocate(bytes, kind).value();
    if (!memory) throw Exception(LaunchError::OutOfMemory{"the device is full", {}});
    return memory;
  }

  LaunchResult<> launch(Queue& on, KernelIndex kernel, int value = 0, std::uint32_t shared_bytes = 0) const {
    const struct {
      void* log;
      int value;
    } arguments{log->data(), value};
    return on.launch({module->function(kernel).value(),
                      {1, 1, 1},
                      {1, 1, 1},
                      shared_bytes,
                      std::as_bytes(std::span(&arguments, 1))});
  }
  void append(int value) const { launch(*queue, kAppend, value).value(); }

  void finish() const {
    queue->wait(queue->position()).value();
    if (device->fault()) throw Exception(*device->fault());
  }

  Ints read_log() const {
    Ints all(kLogEntries);
    queue->copy(bytes_copy(all.data(), log->data(), kLogEntries * sizeof(int))).value();
    finish();
    return {all.begin() + 1, all.begin() + 1 + all[0]};
  }

  std::unique_ptr<backend::Backend> device;
  std::unique_ptr<backend::Module> module = device->load(kImage).value();
  std::unique_ptr<backend::Allocation> log = allocate(kLogEntries * sizeof(int));
  std::shared_ptr<Queue> queue = device->create_queue(0).value();
};

Ints counting(int count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

class Backend : public testing::Test {
 protected:
  std::unique_ptr<backend::Backend> device(int index = 0, bool replay = false) const {
    return std::move(nvidia::make_devices(driver.load(), {4, replay}).value()[index]);
  }

  void expect_tidy() const {
    EXPECT_TRUE(eventually([&] { return driver->live == 0; })) << driver->live << " objects leaked";
    EXPECT_EQ(driver->misuses, 0);
  }
  void TearDown() override { expect_tidy(); }

  /// Holds back all that is queued from now on, until the promise is dropped.
  static std::promise<void> hold(Queue& queue) {
    std::promise<void> gate;
    queue.call([opened = gate.get_future().share()] { opened.wait(); }).value();
    return gate;
  }

  StandIn driver;
};

TEST_F(Backend, DescribesAGpuWithoutMakingAContext) {
  const auto gpu = device();
  const DeviceProperties& facts = gpu->properties();
  EXPECT_EQ(facts.instruction_set, "sm_90");
  EXPECT_EQ(facts.multiprocessors, 132);
  EXPECT_EQ(facts.limits.max_grid, Extent(2147483647, 65535, 65535));
  EXPECT_EQ(facts.limits.shared_bytes_per_block_opt_in, 232448U);
  EXPECT_EQ(driver->live, 0);
}

TEST_F(Backend, FallsFromACubinThatTheDriverRefusesToPtx) {
  const Gpu gpu(device());
  EXPECT_EQ(driver->cubins_offered, 1) << "only the sm_90 cubin fits an sm_90 GPU";
  EXPECT_EQ(gpu.module->function(kHungry).value()->attributes.registers, 128U);
  EXPECT_EQ(gpu.module->variables()[0].memory.size(), 64U);
  EXPECT_THAT(gpu.module->function(kNeedsMath).error().find<GpuError::NoDeviceKernel>()->reason,
              HasSubstr("no libdevice"));
}

TEST_F(Backend, AGpuWithNoCodeIsToldWhatWasBuiltAndGetsNoContext) {
  driver->capability = 75;
  const auto gpu = device();
  EXPECT_THAT(gpu->load(kImage).error().find<GpuError::NoDeviceKernel>()->reason,
              HasSubstr("built for sm_90, sm_86, compute_80, and this GPU is sm_75"));
  EXPECT_EQ(driver->live, 0);
}

TEST_F(Backend, PtxThatIsTooNewIsARefusalWithTheDriversVersionAndLog) {
  driver->newest_ptx = 78;
  const LaunchError error = device()->load(kImage).error();
  EXPECT_EQ(error.find<GpuError::DriverCallFailed>()->code, CudaRtError::UnsupportedPtxVersion);
  EXPECT_THAT(error.message(), HasSubstr("compute_80 code, in the driver for CUDA 13.0: Unsupported .version"));
}

TEST_F(Backend, ANewThreadNeedsNoContextAndIsLeftWithNone) {
  const Gpu gpu(device());
  std::thread([&] {
    gpu.append(7);
    nvidia::cu::Context popped = nullptr;
    EXPECT_EQ(driver.load()->cuCtxPopCurrent.address(&popped), nvidia::cu::Status::InvalidContext);
    --driver->misuses;
  }).join();
  EXPECT_THAT(gpu.read_log(), ElementsAre(7));
}

TEST_F(Backend, PassesOnTheOptInForSharedMemory) {
  const Gpu gpu(device());
  EXPECT_TRUE(gpu.launch(*gpu.queue, kAppend, 1, 200 << 10));
}

TEST_F(Backend, RunningOutOfMemoryIsNoFault) {
  const Gpu gpu(device());
  EXPECT_EQ(gpu.device->allocate(std::size_t{1} << 50, MemoryKind::Device).value(), nullptr);
  gpu.append(1);
  EXPECT_THAT(gpu.read_log(), ElementsAre(1));
}

TEST_F(Backend, AHostFunctionRunsBetweenItsNeighboursOnAnotherThread) {
  const Gpu gpu(device());
  const auto log = gpu.allocate(64, MemoryKind::Pinned);
  int seen = 0;
  gpu.append(1);
  gpu.queue->copy(bytes_copy(log->data(), gpu.log->data(), 64)).value();
  gpu.queue
      ->call([&, caller = std::this_thread::get_id()] {
        seen = *reinterpret_cast<int*>(log->data());
        EXPECT_EQ(driver->launches, 1);
        EXPECT_NE(std::this_thread::get_id(), caller);
      })
      .value();
  gpu.append(2);
  EXPECT_THAT(gpu.read_log(), ElementsAre(1, 2));
  EXPECT_EQ(seen, 1);
}

TEST_F(Backend, WorkInTheBacklogStartsWithNoFurtherCallEvenOnADroppedQueue) {
  const Gpu gpu(device());
  {
    const auto queue = gpu.device->create_queue(0).value();
    const std::promise<void> gate = hold(*queue);
    gpu.launch(*queue, kAppend, 1).value();
    EXPECT_FALSE(queue->reached(queue->position()));
  }
  EXPECT_TRUE(eventually([&] { return driver->launches == 1; }));
}

TEST_F(Backend, AWaitForAMarkTakesInNoLaterWork) {
  const Gpu gpu(device());
  const auto start = gpu.queue->mark(true).value();
  gpu.append(1);
  const auto end = gpu.queue->mark(true).value();
  const backend::Position marked = gpu.queue->position();
  gpu.append(2);
  gpu.queue->wait(marked).value();
  EXPECT_EQ(end->since(*start).value(), std::chrono::milliseconds(3));
  EXPECT_FALSE(gpu.queue->reached(gpu.queue->position()));
}

// Seeded: each command goes to one of three queues on two GPUs, after a wait for the one before.
TEST_F(Backend, AnyMixOfCommandsOnSeveralQueuesKeepsItsOrder) {
  driver->devices = 2;
  const Gpu gpu(device(0, true)), other(device(1));
  const std::shared_ptr<Queue> queues[] = {gpu.queue, gpu.device->create_queue(-1).value(), other.queue};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::deque<std::pair<int, int>> counts;
  int appended = 0;
  std::shared_ptr<Queue> last = gpu.queue;
  for (int step = 0; step < 600; ++step) {
    const auto& queue = queues[random() % 3];
    if (queue != last) queue->wait_for(last, last->position()).value();
    last = queue;
    const unsigned choice = random() % 8;
    if (choice == 0) {
      queue->call([&, expected = appended] { EXPECT_EQ(driver->launches, expected); }).value();
    } else if (choice == 1) {
      queue->copy(bytes_copy(&counts.emplace_back(-1, appended).first, gpu.log->data(), sizeof(int))).value();
    } else if (choice == 2) {
      queue->mark(random() % 2).value();
    } else if (choice == 3) {
      queue->wait(queue->position()).value();
    } else if (queue != other.queue) {
      for (unsigned run = random() % 60; run > 0; --run) gpu.launch(*queue, kAppend, appended++).value();
    }
    queue->throttle();
  }
  last->wait(last->position()).value();
  EXPECT_EQ(gpu.read_log(), counting(appended));
  for (const auto& [seen, expected] : counts) EXPECT_EQ(seen, expected);
}

TEST_F(Backend, ACallerThatNeverWaitsIsHeldBack) {
  const Gpu gpu(device());
  for (int i = 0; i < 5000; ++i) {
    gpu.append(i);
    gpu.queue->throttle();
  }
  EXPECT_TRUE(gpu.queue->reached(4000));
  EXPECT_LT(driver->live, 20);
}

TEST_F(Backend, StridedCopiesAndFillsTouchOnlyTheirElements) {
  const Gpu gpu(device());
  for (const bool refuses_pitches : {false, true}) {
    driver->refuses_pitches = refuses_pitches;
    const auto memory = gpu.allocate(24);
    std::string text = "abcdefgh", result(24, '?');
    auto* const source = reinterpret_cast<std::byte*>(text.data());
    gpu.queue->fill({{memory->data(), 24, 24}, 24, '.'}).value();
    gpu.queue->copy({{memory->data(), 4, 12}, {source, 2, 4}, {2, 2, 2}, nullptr}).value();
    gpu.queue->fill({{memory->data() + 3, 4, 12}, {1, 2, 2}, '#'}).value();
    gpu.queue->copy(bytes_copy(result.data(), memory->data(), 24)).value();
    gpu.finish();
    EXPECT_EQ(result, "ab.#cd.#....ef.#gh.#....");
  }
}

TEST_F(Backend, TheSourceOfASmallCopyLivesUntilTheCopyHasEnded) {
  const Gpu gpu(device());
  backend::Copy copy;
  auto source = std::make_shared<Ints>(Ints{1, 42});
  const std::weak_ptr<Ints> watched = source;
  copy = bytes_copy(gpu.log->data(), source->data(), 8);
  copy.keep_alive = std::move(source);
  gpu.queue->copy(std::exchange(copy, {})).value();
  EXPECT_FALSE(watched.expired());
  EXPECT_THAT(gpu.read_log(), ElementsAre(42));
  EXPECT_TRUE(watched.expired());
}

TEST_F(Backend, LargePageableCopiesAreStagedOrElseLeftToTheDriver) {
  const Ints sent = counting((17 << 18) + 3);
  const std::size_t bytes = sent.size() * sizeof(int);
  driver->failure = 2;
  for (const bool can_pin : {true, false}) {
    driver->failing_function = can_pin ? "" : "cuMemHostAlloc";
    const Gpu gpu(device());
    const auto memory = gpu.allocate(bytes);
    Ints received(sent.size());
    gpu.queue->fill({{memory->data(), bytes, bytes}, bytes, 0xff}).value();
    gpu.queue->copy(bytes_copy(memory->data(), sent.data(), bytes)).value();
    gpu.queue->copy(bytes_copy(received.data(), memory->data(), bytes)).value();
    gpu.finish();
    EXPECT_TRUE(received == sent);
    EXPECT_EQ(driver->pageable_copies, can_pin ? 0 : 2);
  }
}

TEST_F(Backend, AStagedCopyMayBeStridedOnTheHost) {
  constexpr std::size_t kWidth = 100'001, kRow = kWidth + 2, kHeight = 9, kSlice = kRow * kHeight + 5, kDepth = 5;
  Ints sent = counting(kSlice * kDepth), received(sent.size(), -1), expected = received;
  for (std::size_t row = 0; row < kHeight * kDepth; ++row) {
    const std::size_t start = row / kHeight * kSlice + row % kHeight * kRow;
    std::copy_n(&sent[start], kWidth, &expected[start]);
  }
  const auto on_host = [&](Ints& ints) {
    return backend::Pitched{reinterpret_cast<std::byte*>(ints.data()), kRow * sizeof(int), kSlice * sizeof(int)};
  };
  const Gpu gpu(device());
  const Extent extent(kWidth * sizeof(int), kHeight, kDepth);
  const auto memory = gpu.allocate(extent.volume());
  const backend::Pitched packed{memory->data(), extent.x, extent.x * extent.y};
  gpu.queue->copy({packed, on_host(sent), extent, nullptr}).value();
  gpu.queue->copy({on_host(received), packed, extent, nullptr}).value();
  gpu.finish();
  EXPECT_TRUE(received == expected);
  EXPECT_EQ(driver->pageable_copies, 0);
}

TEST_F(Backend, NoCopyIsStillRunningWhenAFailureIsReported) {
  for (const char* function :
       {"cuStreamSynchronize", "cuStreamQuery", "cuEventSynchronize", "cuEventQuery", "cuMemcpyAsync"}) {
    for (const std::size_t bytes : {4 << 10, 1 << 20, 16 << 20}) {
      for (const bool is_pinned : {false, true}) {
        SCOPED_TRACE(testing::Message() << function << ' ' << bytes << ' ' << is_pinned);
        const Gpu gpu(device());
        const auto memory = gpu.allocate(bytes), pinned = gpu.allocate(bytes, MemoryKind::Pinned);
        std::vector<std::byte> pageable(bytes);
        driver->failing_function = function;
        if (gpu.queue->copy(bytes_copy(is_pinned ? pinned->data() : pageable.data(), memory->data(), bytes))) {
          if (std::string_view(function).starts_with("cuEvent")) gpu.queue->mark(false).value();
          const backend::Position end = gpu.queue->position();
          if (!gpu.queue->reached(end)) gpu.queue->wait(end).value();
        }
        EXPECT_EQ(driver->pending, 0);
        driver->failing_function = "";
      }
    }
  }
}

TEST_F(Backend, TheRowsBeforeOneThatIsRefusedHaveEnded) {
  const Gpu gpu(device());
  const auto pinned = gpu.allocate(64, MemoryKind::Pinned);
  const backend::Copy slices{{pinned->data(), 4, 16}, {gpu.log->data(), 4, 16}, {2, 2, 3}, nullptr};
  for (int call = 1; call < 20; ++call) {
    driver->failing_call = driver->calls + call;
    if (!gpu.queue->copy(slices)) EXPECT_EQ(driver->pending, 0) << call;
    driver->failing_call = 0;
    gpu.finish();
  }
}

TEST_F(Backend, AWaitForTheContextSettlesEveryQueueWithNoFurtherCall) {
  const Gpu gpu(device());
  gpu.append(1);
  gpu.device->wait_for_foreign_work().value();
  const int calls = driver->calls;
  EXPECT_TRUE(gpu.queue->reached(gpu.queue->position()));
  EXPECT_EQ(driver->calls, calls);
  gpu.append(2);
  EXPECT_FALSE(gpu.queue->reached(gpu.queue->position()));
}

TEST_F(Backend, AFreeWaitsForQueuedKernelsUnlessMemoryRunsOut) {
  constexpr std::size_t kMoreThanHalf = std::size_t{50} << 30;
  const Gpu gpu(device());
  gpu.append(1);
  gpu.allocate(kMoreThanHalf);
  EXPECT_EQ(driver->pending, 1);
  gpu.allocate(kMoreThanHalf);
  gpu.finish();
  EXPECT_GT(gpu.device->free_bytes(), kMoreThanHalf);
}

TEST_F(Backend, AKernelThatMaySynchroniseItsGridIsLaunchedCooperativelyIfItFits) {
  const Gpu gpu(device());
  const backend::Launch fits{gpu.module->function(kMeet).value(), {132}, {32}, 0, {}};
  for (int visit = 0; visit < 3; ++visit) gpu.queue->launch_all(std::array{fits, fits}).value();
  gpu.queue->launch({fits.function, {1 << 20}, {32}, 0, {}}).value();
  gpu.append(1);
  EXPECT_EQ(driver->cooperative_launches, 6);
  EXPECT_EQ(driver->launches, 8);
}

TEST_F(Backend, ARecordedSequenceBecomesAGraphInWhichOnlyChangesAreSet) {
  const Gpu gpu(device());
  struct {
    void* log;
    long value;
  } arguments[] = {{gpu.log->data(), 0}, {gpu.log->data(), 9}};
  const auto launch = [&](int i) {
    return backend::Launch{
        gpu.module->function(kAppend).value(), {}, {}, 0, std::as_bytes(std::span(arguments + i, 1))};
  };
  for (const int value : {1, 2, 2, 3}) {
    arguments[0].value = value;
    gpu.queue->launch_all(std::array{launch(0), launch(1)}).value();
  }
  EXPECT_THAT(gpu.read_log(), ElementsAre(1, 9, 2, 9, 2, 9, 3, 9));
  EXPECT_EQ(driver->graph_launches, 3);
  EXPECT_EQ(driver->node_updates, 1);
}

TEST_F(Backend, HintsReachTheDriverWhichMayRefuseThem) {
  const Gpu gpu(device());
  const auto managed = gpu.allocate(64, MemoryKind::Managed);
  const std::span memory(managed->data(), 64);
  gpu.device->advise(memory, MemoryAdvice::SetAccessedBy, gpu.device.get());
  EXPECT_EQ(driver->advice, 5);
  for (const auto& [to, number] : {std::pair<backend::Backend*, int>{gpu.device.get(), 0}, {nullptr, -1}}) {
    gpu.device->prefetch(*gpu.queue, memory, to).value();
    gpu.finish();
    EXPECT_EQ(driver->prefetched_to, number);
  }
  driver->failing_function = "cuMemPrefetchAsync";
  EXPECT_TRUE(gpu.device->prefetch(*gpu.queue, memory, nullptr));
}

TEST_F(Backend, AManagedVariableStaysInReachOfEachGpuThatBoundIt) {
  driver->devices = 2;
  alignas(4096) static std::array<int, 2> storage;
  const Gpu gpu(device(1));
  {
    const Gpu first(device(0));
    for (backend::Module* module : {first.module.get(), gpu.module.get()}) {
      module->bind(module->variables()[0], std::as_writable_bytes(std::span(storage))).value();
    }
  }
  void* slot = nullptr;
  gpu.queue->copy(bytes_copy(static_cast<void*>(&slot), gpu.module->variables()[0].memory.data(), sizeof slot)).value();
  gpu.finish();
  EXPECT_EQ(slot, storage.data());
  EXPECT_TRUE(gpu.device->memory_at(slot));
}

TEST_F(Backend, KnowsTheMemoryOfOtherLibraries) {
  const auto mine = device();
  const Gpu theirs(device());
  for (const MemoryKind kind : {MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Managed}) {
    const auto memory = theirs.allocate(100, kind);
    const MemoryRange range = mine->memory_at(memory->data() + 99).value_or(MemoryRange{});
    EXPECT_EQ(std::tuple(range.start, range.bytes, range.kind), std::tuple(memory->data(), 100U, kind));
  }
  EXPECT_FALSE(mine->memory_at(&mine));
}

TEST_F(Backend, AFaultNamesTheKernelsThatMayHaveBeenRunningAndLastsUntilAReset) {
  Gpu gpu(device());
  gpu.launch(*gpu.queue, kHungry).value();
  gpu.finish();
  gpu.launch(*gpu.queue, kCrash).value();
  gpu.append(1);
  bool called = false;
  gpu.queue->call([&] { called = true; }).value();
  gpu.queue->wait(gpu.queue->position()).value();
  EXPECT_TRUE(called);
  const KernelFault* fault = gpu.device->fault();
  ASSERT_TRUE(fault);
  EXPECT_EQ(fault->kind, KernelFault::Kind::IllegalAddress);
  EXPECT_EQ(fault->kernel, "crash or append");
  EXPECT_EQ(gpu.device->allocate(1, MemoryKind::Device).error().find<IoError::Execution>()->cause, *fault);

  gpu.module = nullptr;
  gpu.device->reset().value();
  EXPECT_FALSE(gpu.device->fault());
  gpu.module = gpu.device->load(kImage).value();
  gpu.log = gpu.allocate(Gpu::kLogEntries * sizeof(int));
  gpu.queue = gpu.device->create_queue(0).value();
  gpu.append(2);
  EXPECT_THAT(gpu.read_log(), ElementsAre(2));
}

TEST_F(Backend, AResetOfAHealthyDeviceSparesOtherLibrariesMemory) {
  const auto mine = device();
  const Gpu theirs(device());
  theirs.append(5);
  EXPECT_EQ(mine->native_handle().value(), theirs.device->native_handle().value());
  mine->reset().value();
  EXPECT_THAT(theirs.read_log(), ElementsAre(5));
}

TEST_F(Backend, WorkOnANativeHandleIsInOrderAndIsWaitedFor) {
  const Gpu gpu(device(0, true));
  for (int i = 0; i < 100; ++i) gpu.append(i);
  const auto stream = static_cast<nvidia::cu::Stream>(gpu.queue->native_handle().value());
  const auto context = nvidia::Context::retain(driver.load(), 0, "").value();
  const auto pinned = gpu.allocate(sizeof(int), MemoryKind::Pinned);
  const auto count_from_outside = [&] {
    context
        ->call(&nvidia::Driver::cuMemcpyAsync, nvidia::cu::address_of(pinned->data()),
               nvidia::cu::address_of(gpu.log->data()), sizeof(int), stream)
        .value();
    gpu.finish();
    return *reinterpret_cast<int*>(pinned->data());
  };
  EXPECT_EQ(count_from_outside(), 100);
  gpu.queue->call([] {}).value();
  gpu.queue->throttle();
  for (int i = 0; i < 100; ++i) gpu.append(i);
  EXPECT_EQ(driver->launches, 200);
  gpu.finish();
  EXPECT_EQ(count_from_outside(), 200);
}

TEST(BatchLength, IsAWholeNumberOfPeriods) {
  const auto length = [](std::size_t period, std::size_t waiting) {
    std::vector<std::uint64_t> kernels(waiting);
    for (std::size_t i = 0; i < waiting; ++i) kernels[i] = i % period;
    return nvidia::batch_length(kernels);
  };
  EXPECT_EQ(length(1, 31), 1U);
  EXPECT_EQ(length(1, 200), 32U);
  EXPECT_EQ(length(5, 200), 35U);
  EXPECT_EQ(length(100, 200), 100U);
  EXPECT_EQ(length(101, 200), 1U);
}

class Replay : public Backend {
 protected:
  /// Returns how many graphs ran in the last of several rounds of launches, whose arguments all differ.
  int graphs_in_last_round(bool replay, bool may_batch = true) {
    const Gpu gpu(device(0, replay));
    if (!may_batch) gpu.queue->forgo_batching();
    int value = 0, before = 0;
    for (int round = 0; round < 3; ++round) {
      before = driver->graph_launches;
      {
        const std::promise<void> gate = hold(*gpu.queue);
        for (int i = 0; i < 8 * 16; ++i) {
          gpu.append(value++);
          gpu.launch(*gpu.queue, kHungry).value();
        }
      }
      gpu.finish();
    }
    EXPECT_EQ(gpu.read_log(), counting(value));
    return driver->graph_launches - before;
  }
};

TEST_F(Replay, IsOffUnlessAskedFor) {
  EXPECT_FALSE(Settings().gpu_replay);
  EXPECT_EQ(graphs_in_last_round(false), 0);
}

TEST_F(Replay, LeavesAQueueThatForgoesBatching) { EXPECT_EQ(graphs_in_last_round(true, false), 0); }

TEST_F(Replay, KeepsAGraphThatMeasuresFaster) { EXPECT_EQ(graphs_in_last_round(true), 8); }

TEST_F(Replay, DropsAGraphThatMeasuresSlower) {
  driver->ticks_per_graph_node = 4;
  EXPECT_EQ(graphs_in_last_round(true), 0);
  EXPECT_GT(driver->graph_launches, 0);
}

TEST_F(Replay, DoesWithoutGraphsThatTheDriverLacksOrRefuses) {
  driver->failing_function = "cuGraphLaunch";
  EXPECT_EQ(graphs_in_last_round(true), 0);
  driver->lacks = "cuGraphExecDestroy";
  EXPECT_EQ(graphs_in_last_round(true), 0);
}

TEST_F(Replay, StartsEveryLaunchWithNoFurtherCall) {
  const Gpu gpu(device(0, true));
  for (int i = 0; i < 777; ++i) gpu.append(i);
  EXPECT_TRUE(eventually([&] { return driver->launches == 777; }));
}

class EveryCallFails : public Backend, public testing::WithParamInterface<int> {
 protected:
  void typical_run() const {
    const Gpu gpu(device());
    const auto pinned = gpu.allocate(64, MemoryKind::Pinned), managed = gpu.allocate(64, MemoryKind::Managed);
    const Gpu second(device());
    gpu.queue->fill({{gpu.log->data(), 8, 8}, {4, 2}, 0}).value();
    const auto start = gpu.queue->mark(true).value();
    gpu.append(1);
    second.queue->wait_for(gpu.queue, gpu.queue->position()).value();
    second.queue->copy(bytes_copy(pinned->data(), gpu.log->data(), 64)).value();
    second.queue->call([] {}).value();
    gpu.queue->wait_for(second.queue, second.queue->position()).value();
    gpu.append(2);
    const auto end = gpu.queue->mark(true).value();
    const Ints log = gpu.read_log();
    second.finish();
    EXPECT_THAT(log, ElementsAre(1, 2));
    EXPECT_EQ(reinterpret_cast<int*>(pinned->data())[1], 1);
    end->since(*start).value();
    gpu.device->wait_for_foreign_work().value();
  }
};

TEST_P(EveryCallFails, InTurnWithATypedErrorAndNoLeak) {
  driver->failure = GetParam();
  int errors = 0;
  for (int call = 1; !HasFailure(); ++call) {
    SCOPED_TRACE(call);
    driver->calls = 0;
    driver->failing_call = call;
    try {
      typical_run();
    } catch (const Exception& failure) {
      const Error& error = failure.error();
      ++errors;
      EXPECT_TRUE(error.find<GpuError>() || error.find<KernelFault>() || error.find<LaunchError::OutOfMemory>())
          << error.debug();
    }
    expect_tidy();
    if (driver->calls < call) break;
  }
  EXPECT_GT(errors, 100);
}

// Unknown, out of memory, and a fault that lasts.
INSTANTIATE_TEST_SUITE_P(Statuses, EveryCallFails, testing::Values(999, 2, 700));

}  // namespace
}  // namespace heddle::test

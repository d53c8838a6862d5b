// How the CPU runs kernels: blocks, threads, progress, faults, signals and forks.
#include <sys/resource.h>
#include <sys/wait.h>

#include <cfenv>
#include <csetjmp>
#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "fixture.hpp"

namespace heddle::test {
namespace {

using Kind = KernelFault::Kind;
constexpr Spec kThreads{.mode = abi::Mode::SuspendingThreads};
constexpr Spec kPolling{.polls = true};

class Cpu : public OnDevice {
 protected:
  bool still_works() const {
    const Buffer<int> data = zeros(1000);
    stream.launch(increment(), {1000, 1}, data).value();
    return contents(data) == std::vector(1000, 1);
  }
  void recover() {
    device.reset().value();
    stream = new_stream();
  }
};

TEST_F(Cpu, RunsEachBlockOnce) {
  const Kernel count = kernel_of([](Block& b, int* seen) {
    ++seen[(b.block_index.z * b.grid_dim.y + b.block_index.y) * b.grid_dim.x + b.block_index.x];
  });
  for (const Extent grid : {Extent(1), Extent(2), Extent(200'003), Extent(7, 11, 13), Extent(1, 1, 999)}) {
    const Buffer<int> seen = zeros(grid.volume());
    stream.launch(count, {grid, 32}, seen).value();
    EXPECT_EQ(contents(seen), std::vector(grid.volume(), 1));
  }
}

TEST_F(Cpu, CopiesAndFillsOfEveryShapeWriteJustTheirBytes) {
  std::minstd_rand random(7);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  const auto strides_for = [&](const Extent& extent) {
    const std::size_t row = extent.x + random() % 2 * (random() % 9);
    return Strides{row, row * extent.y + random() % 2 * (random() % 9)};
  };
  // The first ones span several pieces, and the last of those is too large for any cache.
  std::vector<Extent> extents{{3, 5000, 3}, {300'000, 2, 2}, {1, 1, 20'000}, {1'000'003, 35, 2}};
  for (std::size_t width = 1; width < 400; ++width)
    extents.emplace_back(width % 80 + 1, random() % 3 + 1, random() % 3 + 1);
  for (const Extent& extent : extents) {
    const Strides to = strides_for(extent), from = strides_for(extent);
    std::vector<std::uint8_t> source(from.slice * extent.z), actual(to.slice * extent.z + 2, 255);
    for (std::size_t i = 0; i < source.size(); ++i) source[i] = i % 251;
    std::vector<std::uint8_t> expected = actual;
    const auto check = [&](auto write_row) {
      for (std::size_t z = 0; z < extent.z; ++z)
        for (std::size_t y = 0; y < extent.y; ++y)
          write_row(&expected[1 + z * to.slice + y * to.row], &source[z * from.slice + y * from.row]);
      stream.synchronize().value();
      EXPECT_TRUE(actual == expected) << extent.x << " x " << extent.y << " x " << extent.z;
    };
    const auto inner = View<std::uint8_t>::untracked(std::span(actual).subspan(1));
    stream.copy(inner, to, View<std::uint8_t>::untracked(source), from, extent).value();
    check([&](std::uint8_t* row, const std::uint8_t* original) { std::memcpy(row, original, extent.x); });
    stream.fill_bytes(inner, to, extent, 252).value();
    check([&](std::uint8_t* row, const std::uint8_t*) { std::memset(row, 252, extent.x); });
  }
}

TEST_F(Cpu, AChainOfWaitsMayBeLongerThanAStackIsDeep) {
  const Buffer<int> count = zeros(1);
  Gate gate(stream);
  Stream last = stream;
  for (int i = 0; i < 50'000; ++i) {
    const Stream next = new_stream();
    next.wait_for(std::exchange(last, next)).value();
  }
  last.launch(increment(), kOneThread, count.data()).value();
  EXPECT_FALSE(last.idle());
  gate.open();
  last.synchronize().value();
  EXPECT_EQ(contents(count), std::vector{1});
}

TEST_F(Cpu, WorkRunsWithoutAnyoneWaiting) {
  int done = 0;
  stream.launch(kernel_of([](Block&, int* flag) { std::atomic_ref(*flag).store(1); }), kOneThread, &done).value();
  while (!stream.idle()) std::this_thread::yield();
  EXPECT_EQ(done, 1);
}

TEST_F(Cpu, MemoryStaysFlatWhenTheCallerNeverWaits) {
  const auto resident_pages = [] {
    std::size_t size = 0, resident = 0;
    std::ifstream("/proc/self/statm") >> size >> resident;
    return resident;
  };
  const int launches = std::getenv("HEDDLE_THREADS") ? 500'000 : 10'000'000;
  const Buffer<int> count = zeros(1);
  const std::size_t before = resident_pages();
  for (int i = 0; i < launches; ++i) stream.launch(increment(), kOneThread, count).value();
  EXPECT_LT(resident_pages(), before + 2048);
  EXPECT_EQ(contents(count), std::vector{launches});
}

TEST_F(Cpu, NoMoreBlocksRunAtOnceThanThereAreThreads) {
  std::atomic<int> running = 0, most = 0;
  const Kernel overlap = kernel_of([](Block&, std::atomic<int>* running, std::atomic<int>* most) {
    const int now = ++*running;
    for (int seen = *most; seen < now && !most->compare_exchange_weak(seen, now);) {
    }
    std::this_thread::sleep_for(std::chrono::microseconds(300));
    --*running;
  });
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&, own = new_stream()] {
        own.launch(overlap, {40, 1}, &running, &most).value();
        own.synchronize().value();
      });
    }
  }
  EXPECT_LE(most, device.properties().multiprocessors);
}

TEST_F(Cpu, KernelsHaveTheDefaultFloatingPointStateAndLeaveTheCallersAlone) {
  std::fesetround(FE_UPWARD);
  const Buffer<int> modes = zeros(500);
  stream
      .launch(kernel_of([](Block& b, int* out) { out[b.block_index.x] = std::fegetround() == FE_TONEAREST; }), {500, 1},
              modes)
      .value();
  EXPECT_EQ(contents(modes), std::vector(500, 1));
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

TEST_F(Cpu, ALargeBlockKeepsMuchDataAcrossABarrier) {
  constexpr int kInts = 16 << 10;
  const auto body = [](Block& b, int* out) {
    volatile int own[kInts];
    const int t = static_cast<int>(b.thread_index.x);
    for (int i = 0; i < kInts; i += 512) own[i] = t;
    reinterpret_cast<int*>(b.shared)[t] = t;
    b.services->barrier(&b);
    out[t] = own[0] + own[kInts - 512] + 2 * reinterpret_cast<int*>(b.shared)[1023 - t];
  };
  const Buffer<int> out = zeros(1024);
  stream.launch(kernel_of(body, {.mode = kThreads.mode, .stack_bytes = 5 * kInts}), {1, 1024, 4096}, out).value();
  EXPECT_EQ(contents(out), std::vector(1024, 2046));
}

TEST_F(Cpu, LanesMeetByMaskAndExitedOnesAreAbsent) {
  const auto body = [](Block& b, int* out) {
    const std::uint32_t t = b.thread_index.x, lane = t % 32;
    if (t == 2) return;
    if (lane % 4 == 1) b.services->step(&b);
    const abi::WarpExchange* met = b.services->exchange(&b, 0xFU << (lane & ~3U), t);
    int sum = 0;
    for (int i = 0; i < 32; ++i) sum += met->present >> i & 1 ? static_cast<int>(met->values[i]) : 0;
    b.services->exchange(&b, 1U << lane, 0);
    b.services->barrier(&b);
    out[t] = sum;
  };
  const Buffer<int> out = zeros(34);
  stream.launch(kernel_of(body, kThreads), {1, 34}, out).value();
  const std::vector<int> sums = contents(out);
  EXPECT_EQ(std::vector(sums.begin(), sums.begin() + 5), (std::vector{4, 4, 0, 4, 22}));
  EXPECT_EQ(sums[33], 65);
}

TEST_F(Cpu, AThreadMayPollForALaterWarp) {
  const auto body = [](Block& b, int* flag) { b.thread_index.x == 63 ? void(*flag = 1) : await(b, flag); };
  stream.launch(kernel_of(body, kThreads), {1, 64}, zeros(1)).value();
  EXPECT_TRUE(stream.synchronize());
}

TEST_F(Cpu, APollingKernelLetsAnotherStreamsKernelOrCopyRelease) {
  for (const Spec& spec : {kPolling, kThreads}) {
    for (const bool by_copy : {false, true}) {
      const Buffer<int> flag = zeros(1);
      stream.synchronize().value();
      stream.launch(kernel_of([](Block& b, int* f) { await(b, f); }, spec), {9, 2}, flag.data()).value();
      const Stream other = new_stream();
      (by_copy ? other.write(flag, std::vector{1}) : other.launch(increment(), kOneThread, flag)).value();
      EXPECT_TRUE(stream.synchronize());
    }
  }
}

TEST_F(Cpu, ACallerThatKeepsWaitingDoesNotStarveOtherStreams) {
  const Stream other = new_stream();
  const Buffer<int> busy = zeros(1), late = zeros(1);
  other.launch(increment(), kOneThread, late).value();
  while (!other.idle()) contents(busy);
  EXPECT_EQ(contents(late), std::vector{1});
}

TEST_F(Cpu, BlocksMayWaitForEarlierAndForLaterOnes) {
  const auto chain = [](Block& b, int* links, int step) {
    int* own = links + 1 + b.block_index.x;
    await(b, own + step);
    std::atomic_ref(*own).store(1);
  };
  for (const auto& [blocks, step] : {std::pair(20'000, -1), std::pair(32 * device.properties().multiprocessors, 1)}) {
    std::vector links(blocks + 2, 0);
    links.front() = links.back() = 1;
    stream.launch(kernel_of(chain, kPolling), {blocks, 1}, links.data(), step).value();
    stream.synchronize().value();
    EXPECT_EQ(links, std::vector(blocks + 2, 1));
  }
}

TEST_F(Cpu, AGridSynchronisesUnlessItIsTooLarge) {
  const auto rotate = [](Block& b, int* values) {
    for (int round = 0; round < 5; ++round) {
      const int next = values[(b.block_index.x + 1) % b.grid_dim.x];
      b.services->grid_barrier(&b);
      values[b.block_index.x] = next + 1;
      b.services->grid_barrier(&b);
    }
  };
  const Buffer<int> values = zeros(1 << 20);
  for (const abi::Mode mode : {abi::Mode::Vector, kThreads.mode})
    stream.launch(kernel_of(rotate, {.mode = mode, .polls = true}), {30, 1}, values).value();
  EXPECT_EQ(contents(values.slice(0, 30).value()), std::vector(30, 10));
  stream.launch(kernel_of(rotate, kPolling), {1 << 20, 1}, values).value();
  EXPECT_EQ(fault().kind, Kind::Deadlock);
}

TEST_F(Cpu, AFaultEndsBlocksThatWaitForTheFaultedOne) {
  const auto body = [](Block& b, int* never) {
    if (b.block_index.x == 5) b.services->stop(&b, abi::Stop::Trap);
    await(b, never);
  };
  stream.launch(kernel_of(body, kPolling), {{INT32_MAX, 65535, 65535}, 1}, zeros(1)).value();
  EXPECT_EQ(fault().block, (Dim3{5, 0, 0}));
  recover();
  EXPECT_TRUE(still_works());
}

TEST_F(Cpu, RunningOffABufferOrSharedMemoryFaultsBeforeReachingTheHost) {
  const std::vector<int> host(1 << 20, 7);
  const Kernel overrun = kernel_of([](Block& b, int* buffer, int step) {
    for (volatile int* at = buffer ? buffer : reinterpret_cast<int*>(b.shared);; at += step) *at = 0;
  });
  for (const std::size_t size : {0, 16, 1 << 20}) {
    for (const int step : {-16, 16}) {
      stream.launch(overrun, kOneThread, zeros(size), step).value();
      EXPECT_EQ(fault().kind, Kind::IllegalAddress);
      recover();
    }
  }
  EXPECT_EQ(host, std::vector(1 << 20, 7));
}

int recurse(int depth) {
  volatile char frame[1000];
  frame[0] = 1;
  return depth == 0 ? 0 : recurse(depth - 1) + frame[0];
}

TEST_F(Cpu, RecursionHasADeepStackAndThenAGuard) {
  const Kernel deep = kernel_of([](Block&, int* out, int depth) { *out = recurse(depth); }, {.calls_functions = true});
  const Buffer<int> out = zeros(1);
  stream.launch(deep, kOneThread, out, 5000).value();
  EXPECT_EQ(contents(out), std::vector{5000});
  stream.launch(deep, kOneThread, out, INT32_MAX).value();
  EXPECT_EQ(fault().kind, Kind::StackOverflow);
}

TEST_F(Cpu, AFaultStaysOnItsDevice) {
  stream.launch(crash(), {100, 1}).value();
  fault();
  EXPECT_EQ(device.allocate<int>(1).error().find<KernelFault>()->kernel, "crash");
  EXPECT_EQ(device.create_stream().error().find<KernelFault>()->kernel, "crash");
  EXPECT_TRUE(Device::all().value()[1].synchronize());
}

TEST_F(Cpu, OutputComesAtTheNextWait) {
  testing::internal::CaptureStdout();
  stream.launch(kernel_of([](Block& b, int n) { b.services->print(&b, "device %d\n", &n); }), kOneThread, 3).value();
  while (!stream.idle()) std::this_thread::yield();
  std::puts("host");
  stream.synchronize().value();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "host\ndevice 3\n");
}

TEST_F(Cpu, OutputComesBeforeTheNewsOfAFault) {
  const auto body = [](Block& b) {
    b.services->print(&b, "last words", nullptr);
    b.services->stop(&b, abi::Stop::Trap);
  };
  testing::internal::CaptureStdout();
  stream.launch(kernel_of(body), kOneThread).value();
  while (!stream.idle()) std::this_thread::yield();
  EXPECT_FALSE(stream.launch(crash(), kOneThread));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "last words");
}

TEST_F(Cpu, PinnedMemoryIsOutOfReachOfAnIndexIntoDeviceMemory) {
  const Buffer<int> on_device = zeros(1), pinned = device.allocate<int>(1, MemoryKind::Pinned).value();
  EXPECT_GT(std::abs(pinned.data() - on_device.data()), 1LL << 32);
}

TEST_F(Cpu, TheHeapHasTheSizeThatWasSetAndRefusesABadFree) {
  device.set_kernel_resources({.heap_bytes = 64 << 20}).value();
  const auto body = [](Block& b) {
    void* memory = b.services->allocate(&b, 60 << 20);
    if (!memory || b.services->allocate(&b, 60 << 20)) b.services->stop(&b, abi::Stop::Trap);
    b.services->release(&b, memory);
    b.services->release(&b, memory);
  };
  stream.launch(kernel_of(body), kOneThread).value();
  EXPECT_EQ(fault().kind, Kind::IllegalAddress);
  EXPECT_FALSE(device.set_kernel_resources({}));
}

sigjmp_buf after_host_fault;
struct sigaction before_host_handler;

void fault_on_the_host() {
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;
}

/// Long enough for the next launch to look at the handlers again.
void let_handlers_be_noticed() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

TEST_F(Cpu, TheHostsOwnHandlerAndOursBothWork) {
  ASSERT_TRUE(still_works());
  const auto body = [&] {
    std::signal(SIGSEGV, [](int) { siglongjmp(after_host_fault, 1); });
    for (int round = 0; round < 2; ++round) {  // Before ours is back in front of it, and after.
      if (sigsetjmp(after_host_fault, 1) == 0) fault_on_the_host();
      let_handlers_be_noticed();
      stream.launch(crash(), {50, 1}).value();
      fault();
      recover();
    }
    return true;
  };
  EXPECT_EQ(in_child(body), 0);
}

TEST_F(Cpu, AFaultIsCaughtOnAThreadThatBlocksAllSignals) {
  std::jthread([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    stream.launch(crash(), kOneThread).value();
    EXPECT_EQ(fault().kind, Kind::IllegalAddress);
  }).join();
}

TEST_F(Cpu, AFaultOnTheHostStillKillsItThroughAHandlerThatChains) {
  ASSERT_TRUE(still_works());
  const int status = in_child([&] {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    struct sigaction chaining{};
    chaining.sa_flags = SA_SIGINFO;
    chaining.sa_sigaction = [](int signal, siginfo_t* info, void* context) {
      static int calls = 0;
      if (++calls > 1) _exit(2);
      before_host_handler.sa_sigaction(signal, info, context);
    };
    sigaction(SIGSEGV, &chaining, &before_host_handler);
    let_handlers_be_noticed();
    if (still_works()) fault_on_the_host();
    return false;
  });
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV) << status;
}

TEST_F(Cpu, AForkedChildSeesEarlierWorkAndStartsItsOwnThreads) {
  const Buffer<int> data = zeros(1000);
  for (int i = 0; i < 300; ++i) stream.launch(increment(), {1000, 1}, data).value();
  stream.call([](const Result<>&) {}).value();
  const auto body = [&] {
    stream.launch(increment(), {1000, 1}, data).value();
    stream.call([](const Result<>&) {}).value();
    while (!stream.idle()) std::this_thread::yield();
    return contents(data) == std::vector(1000, 301);
  };
  EXPECT_EQ(in_child(body), 0);
  EXPECT_EQ(contents(data), std::vector(1000, 300));
}

TEST_F(Cpu, AForkDuringAKernelThatDoesNotEndIsAFaultInTheChildAlone) {
  {
    const Gate gate(stream);
    const auto body = [&] {
      const bool named = fault().kind == Kind::Forked;
      recover();
      return named && still_works();
    };
    EXPECT_EQ(in_child(body), 0);
  }
  EXPECT_TRUE(still_works());
}

TEST_F(Cpu, CarriesOnWhenNoThreadCanBeCreated) {
  const auto body = [&] {
    forbid_new_threads();
    return still_works() && stream.call([](const Result<>&) {}).error().find<LaunchError::Unknown>();
  };
  EXPECT_EQ(in_child(body), 0);
}

}  // namespace
}  // namespace heddle::test

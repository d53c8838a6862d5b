// What needs no device: validation, occupancy, status codes, settings, names, cgroups and printf's formats.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <heddle/launch_config.hpp>
#include <map>
#include <random>
#include <unordered_set>

#include "backend/cpu/device_heap.hpp"
#include "backend/cpu/device_printf.hpp"
#include "backend/cpu/host_resources.hpp"
#include "core/settings.hpp"
#include "core/symbol_name.hpp"

namespace heddle {
namespace {

using V = ValidationError;

static_assert(!validate({{2147483647, 65535, 65535}, 1024, 48 << 10}, Limits()));
static_assert(validate({1, {65536, 65536}}, Limits())->find<V::BlockSizeExceedsLimit>()->requested == 1ULL << 32);
static_assert(LaunchConfig::covering({1000, 17}, {32, 8}) == LaunchConfig{{32, 3}, {32, 8}});
static_assert(LaunchConfig::covering(0).grid == 1);

TEST(Validation, TheFirstFailingCheckWins) {
  const std::pair<LaunchConfig, V> cases[] = {
      {{0, {2000, 0}, 1 << 20}, V::InvalidDimension{"block.y", 0, 1024}},
      {{{1, 1, 0}, 2000, 1 << 20}, V::InvalidDimension{"grid.z", 0, 65535}},
      {{{1, 65536}, 2000, 1 << 20}, V::BlockSizeExceedsLimit{2000, 1024}},
      {{1, {1ULL << 32, 1ULL << 32}}, V::BlockSizeExceedsLimit{UINT64_MAX, 1024}},
      {{{1, 65536}, {1, 1, 65}, 1 << 20}, V::InvalidDimension{"block.z", 65, 64}},
      {{{1, 65536}, 1, 1 << 20}, V::GridSizeExceedsLimit{65536, 65535, "grid.y"}},
      {{(1ULL << 32) + 1, 1}, V::GridSizeExceedsLimit{(1ULL << 32) + 1, 2147483647, "grid.x"}},
      {{1, 1, 49153}, V::SharedMemoryExceedsLimit{49153, 49152}},
  };
  for (const auto& [config, expected] : cases) EXPECT_EQ(validate(config, Limits()), expected);
}

TEST(Validation, UsesTheKernelsOwnLimits) {
  KernelAttributes kernel;
  kernel.max_threads_per_block = 128;
  kernel.static_shared_bytes = 16 << 10;
  EXPECT_EQ(validate({1, 129}, Limits(), kernel), V(V::BlockSizeExceedsLimit{129, 128}));
  EXPECT_EQ(validate({1, 1, 40000}, Limits(), kernel), V(V::SharedMemoryExceedsLimit{40000, 32 << 10}));
  kernel.shared_opt_in = 40000;
  EXPECT_FALSE(validate({1, 1, 40000}, Limits(), kernel));
}

TEST(Occupancy, MatchesTheDriverOfAnH100) {
  struct Row {
    std::uint64_t registers, max_threads;
    std::uint64_t blocks[20];  // For each block size below, and within it each amount of shared memory.
  };
  constexpr Row kRecorded[] = {
      {4, 1024, {32, 28, 4, 1, 16, 16, 4, 1, 8, 8, 4, 1, 5, 5, 4, 1, 2, 2, 2, 1}},
      {32, 1024, {32, 28, 4, 1, 16, 16, 4, 1, 8, 8, 4, 1, 5, 5, 4, 1, 2, 2, 2, 1}},
      {40, 1024, {32, 28, 4, 1, 12, 12, 4, 1, 6, 6, 4, 1, 4, 4, 4, 1, 1, 1, 1, 1}},
      {65, 896, {28, 28, 4, 1, 7, 7, 4, 1, 3, 3, 3, 1, 2, 2, 2, 1, 0, 0, 0, 0}},
      {96, 640, {20, 20, 4, 1, 5, 5, 4, 1, 2, 2, 2, 1, 1, 1, 1, 1, 0, 0, 0, 0}},
      {128, 512, {16, 16, 4, 1, 4, 4, 4, 1, 2, 2, 2, 1, 1, 1, 1, 1, 0, 0, 0, 0}},
      {168, 384, {12, 12, 4, 1, 3, 3, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0}},
      {206, 256, {8, 8, 4, 1, 2, 2, 2, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0}},
  };
  Limits h100;
  h100.shared_bytes_per_multiprocessor = 233472;
  for (const Row& row : kRecorded) {
    KernelAttributes kernel;
    kernel.registers = row.registers;
    kernel.shared_opt_in = 232448;
    EXPECT_EQ(max_threads_per_block(h100, kernel), row.max_threads);
    const std::uint64_t* expected = row.blocks;
    for (const int threads : {32, 100, 256, 384, 1024})
      for (const int shared : {0, 7000, 49152, 116000})
        EXPECT_EQ(blocks_per_multiprocessor(h100, kernel, threads, shared), *expected++)
            << row.registers << " registers, " << threads << " threads, " << shared << " bytes";
  }
}

TEST(Occupancy, TheBestBlockKeepsTheMostThreadsResident) {
  KernelAttributes kernel;
  EXPECT_EQ(best_block_size(Limits(), kernel), 1024U);
  kernel.registers = 40;
  EXPECT_EQ(best_block_size(Limits(), kernel), 768U);
  EXPECT_EQ(best_block_size(Limits(), kernel, 1 << 20), 0U);
}

TEST(StatusCodes, EachIsFoundByItsNumberAndEverySpelling) {
  std::unordered_set<CudaRtError> distinct;
  for (const CudaRtErrorInfo& row : cuda_rt_errors()) {
    distinct.insert(row.error);
    EXPECT_EQ(from_code(static_cast<std::uint32_t>(row.error)), row.error);
    for (const std::string_view name : {row.name, row.runtime_name, row.driver_name})
      EXPECT_EQ(from_name(name), name.empty() ? std::nullopt : std::optional(row.error));
    EXPECT_STRNE(info(row.c_error).runtime_name, "");
  }
  EXPECT_EQ(distinct.size(), 135U);
  EXPECT_EQ(from_name("lossyquery"), CudaRtError::LostConnection);
}

TEST(StatusCodes, ConvertAndClassify) {
  using enum CudaRtError;
  EXPECT_EQ(from_code(0), std::nullopt);
  EXPECT_EQ(from_code(12345), Unknown);
  EXPECT_EQ(from_driver_code(0), std::nullopt);
  EXPECT_EQ(from_driver_code(2), MemoryAllocation);
  EXPECT_EQ(from_driver_code(9), Unknown);
  EXPECT_TRUE(is_transient(NotReady) && !is_transient(Timeout));
  EXPECT_TRUE(is_no_device(NoGpu) && !is_no_device(InvalidDevice));
  EXPECT_TRUE(is_sticky(IllegalAddress) && !is_sticky(LaunchOutOfResources));
}

Result<Settings, ConfigError> parsed(const std::map<std::string, const char*>& variables) {
  return parse_settings([&](const char* name) { return variables.contains(name) ? variables.at(name) : nullptr; });
}

TEST(Settings, AreReadAndEmptyMeansUnset) {
  const Settings settings = parsed({{"HEDDLE_DEVICE", "cpu"}, {"HEDDLE_THREADS", "3"}, {"HEDDLE_LOG", ""}}).value();
  EXPECT_EQ(settings.device, DevicePolicy::Cpu);
  EXPECT_EQ(settings.threads, 3U);
  EXPECT_EQ(settings.log, LogLevel::Notice);
}

TEST(Settings, ABadValueNamesItsVariable) {
  for (const char* name : {"HEDDLE_DEVICE", "HEDDLE_THREADS", "HEDDLE_CPU_DEVICES", "HEDDLE_LOG"}) {
    for (const char* value : {"0", "-1", "2x", " 2", "99999999999999999999"}) {
      const auto settings = parsed({{name, value}});
      ASSERT_FALSE(settings) << name << '=' << value;
      EXPECT_EQ(settings.error().name, name);
      EXPECT_EQ(settings.error().value, value);
    }
  }
}

TEST(SymbolNames, LoseTheirReturnTypeAndParameters) {
  EXPECT_EQ(short_name("f"), "f");
  EXPECT_EQ(short_name("_ZN4blas5scaleIfEEvPT_"), "blas::scale<float>");
  EXPECT_EQ(short_name("_ZN12_GLOBAL__N_15applyEPFviE"), "apply");
}

class FakeRoot : public testing::Test {
 protected:
  ~FakeRoot() override { std::filesystem::remove_all(root_); }

  cpu::HostResources with(const std::map<std::string, std::string>& files) const {
    for (const auto& [path, text] : files) {
      std::filesystem::create_directories((root_ / path).parent_path());
      std::ofstream(root_ / path) << text;
    }
    return cpu::HostResources(root_);
  }

 private:
  const std::filesystem::path root_ = testing::TempDir() + "heddle-root-" + std::to_string(getpid());
};

TEST_F(FakeRoot, TheTightestQuotaOfCgroupV2Counts) {
  EXPECT_EQ(
      with({{"proc/self/cgroup", "0::/pod/app\n"}, {"sys/fs/cgroup/pod/app/cpu.max", "max 100000\n"}}).cpu_quota(),
      std::nullopt);
  EXPECT_EQ(with({{"sys/fs/cgroup/pod/cpu.max", "800000 100000\n"}}).cpu_quota(), 8U);
  EXPECT_EQ(with({{"sys/fs/cgroup/cpu.max", "5000 100000\n"}}).cores(), 1U);
}

TEST_F(FakeRoot, AContainerSeesItsCgroupV1AtTheTop) {
  const cpu::HostResources host = with({{"proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/1f\n"},
                                        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                                        {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(host.cpu_quota(), std::nullopt);
  EXPECT_EQ(with({{"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "250000\n"}}).cpu_quota(), 3U);
}

TEST_F(FakeRoot, MemoryIsBoundedByTheCgroupAndByWhatIsAvailable) {
  cpu::HostMemory memory = with({{"proc/meminfo", "MemTotal: 1000 kB\nMemAvailable: 600 kB\n"}}).memory();
  EXPECT_EQ(memory.total, 1000U << 10);
  EXPECT_EQ(memory.available, 600U << 10);
  memory = with({{"proc/self/cgroup", "0::/\n"},
                 {"sys/fs/cgroup/memory.max", "9000\n"},
                 {"sys/fs/cgroup/memory.current", "5000\n"},
                 {"sys/fs/cgroup/memory.stat", "anon 1\ninactive_file 2000\n"}})
               .memory();
  EXPECT_EQ(memory.total, 9000U);
  EXPECT_EQ(memory.available, 6000U);
}

TEST(HostResources, CoresFollowTheAffinityMask) {
  cpu_set_t all, one;
  sched_getaffinity(0, sizeof all, &all);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(cpu::HostResources().cores(), 1U);
  sched_setaffinity(0, sizeof all, &all);
}

TEST(DevicePrintf, FormatsNaturallyAlignedArguments) {
  const struct {
    int number = -3;
    double real = 2.5;
    int width = 4, letter = 'x';
    long long wide = 1LL << 40;
    const char *text = "abc", *none = nullptr;
    int narrow = 0x1ff;
  } arguments;
  std::string out;
  EXPECT_EQ(cpu::format_device_printf(out, "%+d %6.2lf %*c %zu %.2s %s %hhx %%", &arguments), 8);
  EXPECT_EQ(out, "-3   2.50    x 1099511627776 ab (null) ff %");
}

TEST(DevicePrintf, PrintsWhatItDoesNotKnowAndHasNoLengthLimit) {
  const int number = 7;
  std::string out;
  EXPECT_EQ(cpu::format_device_printf(out, "%n %q %300d %", &number), 1);
  EXPECT_EQ(out, "%n %q " + std::string(299, ' ') + "7 %");
  EXPECT_EQ(cpu::format_device_printf(out, nullptr, nullptr), -1);
}

TEST(DeviceHeap, RunsOutAndJoinsWhatIsFreed) {
  cpu::DeviceHeap heap(4096);
  std::vector<void*> pieces;
  while (void* piece = heap.allocate(250)) pieces.push_back(piece);
  ASSERT_EQ(pieces.size(), 16U);
  for (std::size_t i = 0; i < pieces.size(); ++i) EXPECT_TRUE(heap.release(pieces[i * 5 % 16]));
  EXPECT_FALSE(heap.release(pieces[0]));
  EXPECT_NE(heap.allocate(4096), nullptr);
}

TEST(DeviceHeap, SmallAndLargePiecesNeverOverlapAndAllComeBack) {
  constexpr std::size_t kCapacity = 64 << 10;
  cpu::DeviceHeap heap(kCapacity);
  std::minstd_rand random(3);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  std::map<char*, std::size_t> live;
  for (int turn = 0; turn < 20'000; ++turn) {
    const std::size_t bytes = 1 + random() % (2 << random() % 12);
    if (auto* const start = static_cast<char*>(heap.allocate(bytes))) {
      const auto [added, is_new] = live.emplace(start, bytes);
      ASSERT_TRUE(is_new && (std::next(added) == live.end() || start + bytes <= std::next(added)->first));
      ASSERT_TRUE(added == live.begin() || std::prev(added)->first + std::prev(added)->second <= start);
      ASSERT_FALSE(heap.release(start + 1) || (bytes > 16 && heap.release(start + 16)));
    }
    if (random() % 5 < 4 && !live.empty())
      ASSERT_TRUE(heap.release(live.extract(std::next(live.begin(), random() % live.size())).key()));
  }
  EXPECT_FALSE(heap.release(&live));
  for (const auto& [start, bytes] : live) EXPECT_TRUE(heap.release(start));
  EXPECT_NE(heap.allocate(kCapacity), nullptr);
}

}  // namespace
}  // namespace heddle

// The choice of device, calibration, failures, and the CPU's library. It runs with the stand-in driver and libraries.
#include "linalg/dispatch.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <numeric>

#include "backend/cpu/blas_library.hpp"
#include "core/cache/disk_cache.hpp"
#include "linalg/calibrate.hpp"
#include "nvidia/stand_in/control.hpp"

namespace heddle::linalg {
namespace {

using Reason = Decision::Reason;
using testing::HasSubstr;

/// Runs `body` in a child, which has yet to load anything, and has an empty cache unless it is nested.
void in_new_process(const std::function<void()>& body) {
  static bool is_nested = false;
  const os::TemporaryDirectory cache;
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    if (!std::exchange(is_nested, true)) setenv("HEDDLE_CACHE_DIR", cache.path().c_str(), 1);
    alarm(200);
    EXPECT_NO_THROW(body());
    std::fflush(stdout);
    _exit(testing::Test::HasFailure());
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

#define PROCESS_TEST(suite, name)                    \
  void suite##name();                                \
  TEST(suite, name) { in_new_process(suite##name); } \
  void suite##name()

void* loaded_driver() { return dlopen(std::getenv("HEDDLE_CUDA_DRIVER"), RTLD_NOW | RTLD_NOLOAD); }
stand_in::Control& driver() {
  return *reinterpret_cast<stand_in::Control* (*)()>(dlsym(loaded_driver(), "stand_in_control"))();
}

/// Twice the identity.
struct Problem {
  explicit Problem(Index n) : n(n), in(n * n), out(n * n) {
    for (Index i = 0; i < n; ++i) a()(i, i) = 2;
  }
  MatrixView<double> a() { return row_major(in.data(), n, n); }
  MatrixView<double> c() { return row_major(out.data(), n, n); }
  Decision square(Policy policy = {}) { return checked(multiply(a(), a(), c(), policy), 4); }
  Decision checked(const Result<Decision>& result, double diagonal) {
    const Decision& decision = result.value();
    EXPECT_EQ(std::ranges::count(out, diagonal), n);
    std::ranges::fill(out, 0);
    return decision;
  }

  Index n;
  std::vector<double> in, out;
};

/// The CPU takes 2n³ ns for a product. The GPU takes 1 ms, and next to nothing more.
Calibration made_up(double start_up_seconds = 1e-9, double link = 1e15) {
  return {{0, 1e-9, 1e15, {1e9, 1e9}}, std::vector(gpus().size(), Profile{start_up_seconds, 1e-3, link, {1e15, 1e15}})};
}

PROCESS_TEST(Dispatch, SmallWorkNeverLoadsTheDriver) {
  for (const Index n : {8, 100}) {
    Problem problem(n);
    for (int i = 0; i < 1000; ++i) ASSERT_EQ(problem.square().reason, Reason::Small);
  }
  EXPECT_EQ(Problem(600).square(Policy::cpu()).reason, Reason::Requested);
  EXPECT_EQ(loaded_driver(), nullptr);
}

PROCESS_TEST(Dispatch, FollowsTheModelAndThePolicy) {
  use_calibration(made_up());
  const Decision below = Problem(70).square(), above = Problem(90).square();
  EXPECT_EQ(below.explain(), "on the CPU: predicted 1 ms on GPU 0, and 686 us on the CPU");
  EXPECT_EQ(above.explain(), "on GPU 0: predicted 1 ms on GPU 0, and 1.46 ms on the CPU");
  EXPECT_EQ(Problem(90).square(Policy::cpu()).device, DeviceKind::Cpu);
  EXPECT_EQ(Problem(2).square(Policy::gpu()).device, DeviceKind::Gpu);
  Problem problem(2);
  EXPECT_EQ(multiply(problem.a(), problem.a(), problem.c(), Policy::gpu(1)).error().code(), CudaRtError::InvalidDevice);
  EXPECT_EQ(driver().misuses, 0);
}

PROCESS_TEST(Dispatch, TakesTheBestOfSeveralGpus) {
  setenv("STAND_IN_DEVICES", "3", 1);
  Calibration calibration = made_up();
  calibration.gpus.at(1).latency_seconds /= 2;
  use_calibration(calibration);
  EXPECT_THAT(Problem(90).square().explain(), testing::StartsWith("on GPU 1"));
}

PROCESS_TEST(Dispatch, StartsTheGpuOnceThatWouldHaveBeenRepaid) {
  use_calibration(made_up(3.5e-3));
  Problem problem(100);  // Each would save 1 ms.
  for (int i = 0; i < 3; ++i) EXPECT_EQ(problem.square().reason, Reason::NotYetWorthIt);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(problem.square().device, DeviceKind::Gpu);
}

PROCESS_TEST(Dispatch, CopiesAResidentMatrixOnce) {
  Problem problem(200);  // 16 ms of arithmetic, and 32 ms to copy A.
  std::vector<double> x(200 * 20), y(200 * 20);
  const auto product = [&](const MatrixView<const double>& a) {
    return multiply(a, row_major(x.data(), 200, 20), row_major(y.data(), 200, 20)).value();
  };
  Calibration slow = made_up(1e-9, 1e7);
  slow.cpu.flops_per_second = {1e8, 1e8};
  use_calibration(slow);
  EXPECT_EQ(product(problem.a()).reason, Reason::Faster);
  EXPECT_EQ(product(problem.a()).device, DeviceKind::Cpu);
  {
    const Resident a(problem.a());
    int rented = 0;
    while (product(a).reason == Reason::NotYetWorthIt) ++rented;
    EXPECT_EQ(rented, 4);
    const PoolStatistics before = gpus().front().pool_statistics();
    EXPECT_EQ(product(a).device, DeviceKind::Gpu);
    EXPECT_GE(before.in_use, sizeof(double) * 200 * 200);
    EXPECT_EQ(gpus().front().pool_statistics().allocations - before.allocations, 2U);  // B and C.
  }
  EXPECT_EQ(gpus().front().pool_statistics().in_use, 0U);
}

PROCESS_TEST(Dispatch, FindsAStoredCalibrationWhenTheWorkHasEarnedIt) {
  setenv("HEDDLE_THREADS", "1", 1);
  in_new_process([] { adopt(made_up(1e3)); });
  Problem problem(1000);
  EXPECT_EQ(problem.square().gpu_seconds, 0);
  EXPECT_EQ(loaded_driver(), nullptr);
  int calls = 1;
  while (problem.square().gpu_seconds == 0 && calls < 20) ++calls;
  EXPECT_EQ(calls, 4);  // Each is taken to save 0.08 s, of the 0.36 s that the driver costs.
}

PROCESS_TEST(Dispatch, WithNoGpuUsesTheCpuUnlessOneIsDemanded) {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  warm_up().value();
  Problem problem(100);
  EXPECT_EQ(problem.square().reason, Reason::NoGpu);
  EXPECT_THAT(multiply(problem.a(), problem.a(), problem.c(), Policy::gpu()).error().message(),
              HasSubstr("CUDA_VISIBLE_DEVICES"));
}

PROCESS_TEST(Dispatch, ABadSettingIsAnError) {
  setenv("HEDDLE_THREADS", "many", 1);
  Problem problem(2);
  EXPECT_TRUE(multiply(problem.a(), problem.a(), problem.c()).error().find<ConfigError>());
}

PROCESS_TEST(Failures, TheCpuFinishesWhereverTheGpuFails) {
  use_calibration(made_up());
  Problem problem(90);
  problem.square();
  const int before = driver().calls;
  problem.square();
  const int calls = driver().calls - before;
  for (const int status : {999, 700}) {
    int fallbacks = 0;
    for (int call = 1; call <= calls; ++call) {
      driver().failure = status;
      driver().failing_call = driver().calls + call;
      testing::internal::CaptureStderr();
      const Decision decision = problem.square();
      EXPECT_EQ(testing::internal::GetCapturedStderr().find("linear algebra failed on GPU 0") != std::string::npos,
                decision.reason == Reason::GpuFailed);
      fallbacks += decision.reason == Reason::GpuFailed && decision.error && decision.device == DeviceKind::Cpu;
      driver().failing_call = 0;
      gpus().front().reset().value();
      ASSERT_EQ(problem.square().device, DeviceKind::Gpu) << status << " at call " << call;
    }
    EXPECT_GT(fallbacks, calls / 4);
  }
}

PROCESS_TEST(Failures, AGpuThatKeepsFailingIsLeftAlone) {
  use_calibration(made_up());
  driver().failing_function = "cublasDgemm_v2";
  Problem problem(90);
  EXPECT_THAT(multiply(problem.a(), problem.a(), problem.c(), Policy::gpu()).error().message(),
              HasSubstr("cublasDgemm_v2"));
  for (int i = 0; i < 3; ++i) EXPECT_EQ(problem.square().reason, Reason::GpuFailed);
  EXPECT_THAT(problem.square().explain(), HasSubstr("no GPU can be used: "));
}

PROCESS_TEST(Failures, WorkInPlaceEndsRightOrInAnError) {
  setenv("HEDDLE_LOG", "off", 1);
  use_calibration(made_up());
  int errors = 0, fallbacks = 0;
  for (int call = 1; call < 100; ++call) {
    EXPECT_EQ(Problem(90).square().device, DeviceKind::Gpu);
    Problem problem(160);
    driver().failing_call = driver().calls + call;
    const Result<Decision> result = cholesky(problem.a(), problem.a());
    driver().failing_call = 0;
    gpus().front().reset().value();
    errors += !result;
    fallbacks += result && result->reason == Reason::GpuFailed;
    if (result) ASSERT_EQ(std::ranges::count(problem.in, std::sqrt(2.0)), 160);
  }
  EXPECT_GT(errors, 0);
  EXPECT_GT(fallbacks, 0);
}

PROCESS_TEST(Failures, WhatCannotFitFallsBackSilently) {
  use_calibration(made_up());
  gpus().front().set_pool_limit(2 << 20);
  Problem problem(500);
  testing::internal::CaptureStderr();
  EXPECT_EQ(problem.checked(cholesky(problem.a(), problem.c()), std::sqrt(2.0)).reason, Reason::NoDeviceKernel);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(problem.square().device, DeviceKind::Gpu);  // In blocks.
}

PROCESS_TEST(Failures, WithoutCusparseOnlySparseWorkFallsBack) {
  use_calibration(made_up());
  warm_up().value();
  Problem problem(800);
  std::vector<int> indices(801);
  std::iota(indices.begin(), indices.end(), 0);
  const std::vector<double> values(800, 3);
  const CsrView<double> a{800, 800, indices, std::span(indices).first(800), values};
  for (const Reason reason : {Reason::GpuFailed, Reason::NoGpu}) {
    const Decision decision = problem.checked(multiply(a, problem.a(), problem.c()), 6);
    EXPECT_EQ(decision.reason, reason);
    EXPECT_THAT(decision.explain(), HasSubstr("libcusparse.so.12"));
  }
  EXPECT_EQ(Problem(90).square().device, DeviceKind::Gpu);
}

PROCESS_TEST(Failures, AForkedChildUsesTheCpu) {
  use_calibration(made_up());
  Problem problem(200);
  problem.square(Policy::cpu());
  problem.checked(cholesky(problem.a(), problem.c(), Policy::cpu()), std::sqrt(2.0));
  EXPECT_EQ(problem.square().device, DeviceKind::Gpu);
  in_new_process([&] {
    EXPECT_EQ(problem.square().reason, Reason::NoGpu);
    problem.checked(cholesky(problem.a(), problem.c()), std::sqrt(2.0));
    EXPECT_THAT(multiply(problem.a(), problem.a(), problem.c(), Policy::gpu()).error().message(), HasSubstr("fork"));
  });
}

PROCESS_TEST(Calibration, MeasuresEachDeviceAndStoresItUnderBoth) {
  in_new_process([] {
    int steps = 0;
    const Calibration measured = calibrate([&](const std::string&, int done, int all) {
      EXPECT_EQ(done, steps++);
      EXPECT_LT(done, all);
    });
    for (const Profile& profile : {measured.cpu, measured.gpus.at(0)})
      for (const auto& [in_float, in_double] : profile.curves) EXPECT_TRUE(in_float.size > 1 && in_double.size > 1);
    EXPECT_EQ(stored_calibration().value().to_bytes(), measured.to_bytes());
    EXPECT_EQ(Problem(100).square().reason, Reason::Faster);
  });
  in_new_process([] { EXPECT_TRUE(stored_calibration()); });
  for (const char* variable : {"HEDDLE_THREADS", "STAND_IN_DEVICES"}) {
    in_new_process([&] {
      setenv(variable, "63", 1);
      EXPECT_FALSE(stored_calibration());
    });
  }
}

PROCESS_TEST(Calibration, AnUnusableMeasurementIsNotStored) {
  for (const double figure : {0.0, -1.0, double(INFINITY), double(NAN)}) {
    std::vector<Calibration> flawed(3, made_up());
    flawed[0].cpu.latency_seconds = flawed[1].gpus[0].flops_per_second[1] = figure;
    flawed[2].gpus[0].curves[3][0] = {1, {{{1e-3, figure}}}};
    for (const Calibration& calibration : flawed) {
      EXPECT_THAT([&] { adopt(calibration); }, testing::Throws<Exception>(testing::Truly([](const Exception& thrown) {
                    return thrown.error().find<GpuError::CalibrationFailed>() != nullptr;
                  })));
      EXPECT_FALSE(Calibration::from_bytes(calibration.to_bytes(), 1));
    }
  }
  EXPECT_EQ(cache::DiskCache::open_default()->usage().entries, 0U);
  const std::string bytes = made_up().to_bytes();
  EXPECT_TRUE(Calibration::from_bytes(bytes, 1));
  EXPECT_FALSE(Calibration::from_bytes(bytes.substr(1), 1));
  EXPECT_FALSE(Calibration::from_bytes(std::string(bytes.size(), '\x7f'), 1));
}

PROCESS_TEST(Calibration, TheModelPassesThroughItsMeasurements) {
  Calibration calibration = made_up();
  const Family& products = families().front();
  EXPECT_EQ(crossover(calibration.cpu, calibration.gpus[0], products, 8), 80);
  EXPECT_EQ(crossover(calibration.cpu, calibration.cpu, products, 8), std::nullopt);

  Profile& profile = calibration.cpu;
  const auto cost = [&](Index n) { return Cost(products.operation, products.shape(n), 8); };
  const auto ideal = [&](Index n) { return profile.ideal_seconds(cost(n)); };
  profile.curve(cost(1)) = {2, {{{ideal(100), 4 * ideal(100)}, {ideal(400), 2 * ideal(400)}}}};
  for (const auto& [n, factor] : {std::pair(10, 4), {100, 4}, {200, 3}, {400, 2}, {4000, 2}})
    EXPECT_NEAR(profile.seconds(cost(n)) / ideal(n), factor, 1e-3);
}

PROCESS_TEST(CpuLibrary, OneThatIsWrongOrDamagedIsRefused) {
  const os::TemporaryDirectory folder;
  const std::string whole = os::read_file(HEDDLE_WRONG_BLAS), cut = folder.path() / "cut.so";
  os::write_file(cut, whole.substr(0, whole.size() / 4));
  setenv("HEDDLE_BLAS",
         (std::string(HEDDLE_WRONG_BLAS) + ":/nonexistent.so:" + cut + ":" + folder.path().string()).c_str(), 1);
  Problem problem(2);
  const Error error = multiply(problem.a(), problem.a(), problem.c()).error();
  EXPECT_TRUE(error.find<LinalgError::BlasUnavailable>());
  EXPECT_THAT(error.message(), testing::AllOf(HasSubstr("its sgemm gives a wrong result"), HasSubstr("No such file"),
                                              HasSubstr("not a whole shared library"), HasSubstr("install-openblas")));
}

int threads_of_process() {
  return static_cast<int>(std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
}

PROCESS_TEST(CpuLibrary, KeepsToItsThreadsAndLeavesTheProgramsAlone) {
  setenv("HEDDLE_THREADS", "3", 1);
  if (!cpu::serial_blas().obeys_threads()) GTEST_SKIP() << "the library is not OpenBLAS";
  while (threads_of_process() > 1) sched_yield();  // The one that loaded it ends.
  void* const own = dlopen(cpu::serial_blas().file().c_str(), RTLD_NOW | RTLD_GLOBAL);
  const std::string prefix = dlsym(own, "scipy_dgemm_") ? "scipy_openblas_" : "openblas_";
  reinterpret_cast<void (*)(int)>(dlsym(own, (prefix + "set_num_threads").c_str()))(7);
  const int before = threads_of_process();

  Problem problem(400);
  problem.square(Policy::cpu());
  problem.checked(cholesky(problem.a(), problem.c(), Policy::cpu()), std::sqrt(2.0));
  // Two of ours and two of the library's, which are never at work together.
  while (threads_of_process() > before + 4) sched_yield();
  EXPECT_EQ(threads_of_process(), before + 4);
  EXPECT_EQ(reinterpret_cast<int (*)()>(dlsym(own, (prefix + "get_num_threads").c_str()))(), 7);
}

}  // namespace
}  // namespace heddle::linalg

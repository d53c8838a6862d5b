// The tuner's search, its checks and its stored results. timing_suite.cpp has what depends on the device.
#include <cstdlib>
#include <random>
#include <thread>

#include "core/os/files.hpp"
#include "fixture.hpp"
#include "runtime/tuning/race.hpp"
#include "runtime/tuning/results.hpp"

namespace heddle::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Basis = Choice::Basis;
using tuning::Duration;

struct Quad {
  float x, y, z, w;
};
struct Disguised {
  double x;
  float* y;
};
static_assert(detail::HoldsNoPointer<Quad> && detail::kElement<Quad> == detail::Element::Float);
static_assert(!detail::HoldsNoPointer<Disguised> && !detail::HoldsNoPointer<int*> && !detail::HoldsNoPointer<void>);

TEST(Race, FindsAWinnerWithinFivePercentInAQuarterOfTheTimeDespiteNoise) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  std::uniform_real_distribution<double> uniform;
  int near = 0;
  Duration spent[2] = {};
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<double> truth(16);
    for (double& time : truth) time = 1e6 * std::pow(8, uniform(random));
    for (const bool exhaustive : {false, true}) {
      const auto times = tuning::race(truth.size(), {.exhaustive = exhaustive}, [&](std::size_t racer) {
        const double noise = 1 + 0.03 * uniform(random) + (uniform(random) < 0.1 ? 2 * uniform(random) : 0);
        const Duration time(static_cast<Duration::rep>(truth[racer] * noise));
        spent[exhaustive] += time;
        return std::optional(time);
      });
      const double chosen = truth[std::ranges::min_element(*times) - times->begin()];
      near += !exhaustive && chosen <= 1.05 * std::ranges::min(truth);
    }
  }
  EXPECT_GE(near, 97);
  EXPECT_LT(4 * spent[0], spent[1]);
}

TEST(Race, GivesNoTimeForRunsThatTookNone) {
  const auto times = tuning::race(2, {}, [](std::size_t racer) { return std::optional(Duration(racer)); });
  EXPECT_EQ(*times, (std::vector<std::optional<Duration>>{std::nullopt, 1ns}));
}

class Tuners : public OnDevice {
 protected:
  using Adder = Tuner<float*>;

  Tuners() { setenv("HEDDLE_CACHE_DIR", folder.path().c_str(), 1); }
  ~Tuners() override { unsetenv("HEDDLE_CACHE_DIR"); }

  static std::optional<LaunchConfig> one_thread(const Problem&) { return kOneThread; }

  /// It adds `kThousandths` / 1000, and takes at least `kMilliseconds`.
  template <int kMilliseconds, int kThousandths = 1000>
  static Adder::Candidate adding(const std::string& name, Adder::Candidate::Configure configure = one_thread) {
    const auto tables = tables_for([](Block&, float* sum) {
      std::this_thread::sleep_for(kMilliseconds * 1ms);
      *sum += kThousandths / 1000.0F;
    });
    tables->cpu_kernel.fingerprint = 10'000 * kMilliseconds + kThousandths;
    return {name, module_of(tables).kernels().front(), std::move(configure)};
  }

  /// The names of those that ran in a launch of `tuner`, best first.
  std::string timed_by(const Adder& tuner, const Problem& problem = 1) {
    tuner.launch(stream, problem, sum).value();
    std::string names;
    for (const Standing& standing : tuner.standings(device, problem)) names += standing.runs ? standing.name : "";
    return names;
  }
  float total() const { return stream.read(sum).get().value()[0]; }

  os::TemporaryDirectory folder;
  std::string file = folder.path() / "results.json";
  Buffer<float> sum = stream.upload(std::vector{0.0F}).value();
  Adder::Candidate fast = adding<0>("f"), slow = adding<30>("s"), slower = adding<60>("S");
};

TEST_F(Tuners, TimeOnlyWhatIsNewOrEditedAgainstTheWinner) {
  EXPECT_EQ(timed_by({"add", {slow, fast}}), "fs");
  EXPECT_EQ(timed_by({"add", {fast, slow}}), "");
  EXPECT_EQ(timed_by({"add", {slow, fast, slower}}), "fS");
  EXPECT_EQ(timed_by({"add", {slow, slower}}), "");
  EXPECT_EQ(timed_by({"add", {adding<31>("s"), fast}}), "fs");
  EXPECT_EQ(timed_by({"add", {adding<31>("s", [](const Problem&) { return LaunchConfig{1, 2}; }), fast}}), "fs");
  EXPECT_EQ(total(), 6);
}

TEST_F(Tuners, KeepResultsApartByNameBucketKindAndDevice) {
  const Adder tuner("add", {fast});
  EXPECT_EQ(timed_by(tuner, 100), "f");
  EXPECT_EQ(timed_by({"add", {fast}}, 65), "");
  Problem other_kind = 100;
  other_kind.kind = 1;
  for (const Problem& problem : {Problem(64), Problem(100, 2), Problem(0), Problem(UINT64_MAX), other_kind})
    EXPECT_EQ(timed_by({"add", {fast}}, problem), "f");
  EXPECT_EQ(timed_by({"other", {fast}}, 100), "f");
  const Stream elsewhere = Device::all().value().back().create_stream().value();
  EXPECT_EQ(tuner.launch(elsewhere, 100, elsewhere.upload(std::vector{0.0F}).value()).value().basis, Basis::Timed);
}

TEST_F(Tuners, RebuildADamagedCache) {
  EXPECT_EQ(timed_by({"add", {fast}}), "f");
  for (const fs::path& entry : fs::recursive_directory_iterator(folder.path()))
    if (fs::is_regular_file(entry)) fs::resize_file(entry, fs::file_size(entry) - 40);
  EXPECT_EQ(timed_by({"add", {fast}}), "f");
}

TEST_F(Tuners, GiveWayToTheNextWhenTheWinnerDoesNotSuitACall) {
  const auto narrow = [](const Problem& size) { return LaunchConfig{1, size.x - 100}; };
  const Adder tuner("add", {slower, slow, adding<0>("f", narrow)});
  EXPECT_EQ(tuner.launch(stream, 1100, sum).value().candidate, 2);
  EXPECT_EQ(tuner.launch(stream, 2000, sum).value().candidate, 1);
  EXPECT_EQ(total(), 2);
}

TEST_F(Tuners, KeepEachCandidatesError) {
  const Adder tuner("add", {adding<0>("skips", [](const Problem&) { return std::nullopt; }),
                            adding<0>("throws", [](const Problem&) -> LaunchConfig { throw std::range_error("no"); }),
                            {"missing", Kernel::at(nullptr), one_thread},
                            {"mismatched", crash(), one_thread}});
  const AutotuneError error = tuner.launch(stream, 1, sum).error();
  const std::vector<RejectedCandidate>& rejected = error.find<AutotuneError::NoValidKernelFound>()->candidates;
  ASSERT_EQ(rejected.size(), 4);
  EXPECT_TRUE(rejected[0].error.find<AutotuneError::Skip>());
  EXPECT_TRUE(rejected[1].error.find<AutotuneError::Unknown>());
  EXPECT_TRUE(rejected[2].error.find<IoError::InvalidHandle>());
  EXPECT_TRUE(rejected[3].error.find<ValidationError::ArgumentMismatch>());
  EXPECT_EQ(AutotuneError::from_json(error.to_json()), error);
  EXPECT_TRUE(Adder("none", {}).launch(stream, 1, sum).error().find<AutotuneError::NoValidKernelFound>());

  const View<float> freed = stream.allocate<float>(1).value();
  EXPECT_TRUE(Adder("add", {fast}).launch(stream, 1, freed).error().find<IoError::InvalidHandle>());
}

TEST_F(Tuners, RejectACandidateThatDisagreesWithTheFirst) {
  const TuningOptions checked{.check = Tolerance{.relative = 0.01}};
  const Adder::Candidate wrong = adding<0, 1100>("w"), close = adding<0, 1001>("c");
  for (const char* timed : {"csw", ""}) {
    const Adder tuner("add", {slow, wrong, close}, checked);
    EXPECT_EQ(timed_by(tuner), timed);
    const Standing last = tuner.standings(device, 1).back();
    EXPECT_EQ(last.error->find<AutotuneError::WrongResults>()->reference, "s");
    EXPECT_EQ(AutotuneError::from_json(last.error->to_json()), last.error);
  }
  EXPECT_FLOAT_EQ(total(), 2.002F);
  stream.fill_bytes(sum, 0).value();
  EXPECT_EQ(timed_by({"add", {wrong, close}, checked}), "wc");  // The reference has changed.
}

TEST_F(Tuners, FindPointersInStructsIntegersBuffersAndVariables) {
  const auto basis = [&]<class Parameter>(const Kernel& kernel, Parameter, const auto& argument) {
    return Tuner<Parameter>("hide", {{"only", kernel, one_thread}}, {.use_cache = false})
        .launch(stream, 1, argument)
        .value()
        .basis;
  };
  struct Holder {
    float* sum;
  };
  const Kernel add = kernel_of([](Block&, float* sum) { ++*sum; }), ignore = kernel_of([](Block&, void*) {});
  const auto address = reinterpret_cast<std::uintptr_t>(sum.data());
  EXPECT_EQ(basis(add, Holder(), Holder{sum.data()}), Basis::HiddenPointers);
  EXPECT_EQ(basis(add, address, address), Basis::HiddenPointers);
  EXPECT_EQ(total(), 2);
  EXPECT_EQ(basis(ignore, address, 1'000'000), Basis::Timed);
  EXPECT_EQ(basis(ignore, static_cast<const float*>(nullptr), sum.data()), Basis::Timed);
  EXPECT_EQ(basis(ignore, static_cast<float*>(nullptr), nullptr), Basis::Timed);
  const Buffer<float*> table = stream.upload(std::vector{sum.data()}).value();
  EXPECT_EQ(basis(ignore, static_cast<float* const*>(nullptr), table), Basis::HiddenPointers);

  const auto tables = tables_for([](Block&, void*) {});
  tables->code.globals_bytes = tables->variable.size = sizeof address;
  const Module module = module_of(tables);
  stream.write(device.variable<std::uintptr_t>(module, "counter").value(), std::vector{address}).value();
  EXPECT_EQ(basis(module.kernels().front(), address, 0), Basis::HiddenPointers);
}

TEST_F(Tuners, ServeManyThreadsAtOnce) {
  const Adder tuner("add", {fast, adding<1>("s")});
  std::atomic<int> timed = 0;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      const Stream own = new_stream();
      const Buffer<float> count = own.upload(std::vector{0.0F}).value();
      for (int size = 1; size <= 8; ++size) timed += tuner.launch(own, size, count).value().basis == Basis::Timed;
      EXPECT_EQ(own.read(count).get().value()[0], 8);
    });
  }
  threads.clear();
  EXPECT_EQ(timed, 4);
}

TEST_F(Tuners, ShipResultsInOneFileWhateverTheirNames) {
  const std::string odd = "\"\\\n\xff";
  const auto uncached = [&](const std::string& name) {
    return Adder(name, {slow, adding<0>(odd)}, {.use_cache = false});
  };
  for (const std::string& name : {odd, std::string("plain")}) {
    const Adder tuner = uncached(name);
    EXPECT_NE(timed_by(tuner), "");
    tuner.save(file).value();
  }
  const Adder from_file = uncached(odd), from_text = uncached("plain");
  from_file.load(file).value();
  from_text.load_text(os::read_file(file)).value();
  for (const Adder& tuner : {from_file, from_text}) {
    const Choice choice = tuner.launch(stream, 1, sum).value();
    EXPECT_EQ(choice.basis, Basis::Remembered);
    EXPECT_EQ(choice.candidate, 1);
  }
}

TEST_F(Tuners, ReadAllOfVersion1AndKeepItWhenSaving) {
  fs::copy_file(HEDDLE_SAMPLES "/version_1.json", file);
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  const Adder tuner("add", {fast});
  timed_by(tuner);
  tuner.save(file).value();
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  for (const std::string& path : {std::string(HEDDLE_SAMPLES "/version_1.json"), file}) {
    const tuning::Results results = tuning::read(path).value();
    EXPECT_EQ(results.size(), path == file ? 3 : 2);
    const tuning::Records& product = results.at({"product",
                                                 "Heddle CPU (Example), AVX2, compute 8.0, 2 multiprocessors",
                                                 {512, 1, 1},
                                                 0,
                                                 "relative 1e-05, absolute 0, against 00000000000000a1"});
    ASSERT_EQ(product.size(), 3);
    EXPECT_EQ(product[0].identity,
              (tuning::Identity{"tile 32", "00000000000000a2", "grid 16x16x1, block 32x8x1, 0 shared bytes"}));
    EXPECT_EQ(product[0].time, 4'100'000ns);
    EXPECT_EQ(product[1].time, 21'000'000ns);
    EXPECT_EQ(product[2].time, std::nullopt);
    EXPECT_EQ(product[2].reference, "tile 8");
    EXPECT_EQ(product[2].difference, "in written buffer 0, number 7 is 0, not 1027");
    EXPECT_EQ(
        results.at({"résumé", "Example GPU, , compute 9.0, 132 multiprocessors", {0, 1ULL << 63, 4}, UINT64_MAX, ""})
            .at(0)
            .time,
        1ns);
  }
}

TEST_F(Tuners, RefuseNewerAndDamagedFilesAndLeaveThemAlone) {
  const Adder tuner("add", {fast});
  timed_by(tuner);
  const auto refusal = [&](const std::string& text) {
    os::write_file(file, text);
    const AutotuneError error = tuner.load(file).error();
    EXPECT_EQ(tuner.save(file).error(), error);
    EXPECT_EQ(os::read_file(file), text);
    return error;
  };
  const std::string sample = os::read_file(HEDDLE_SAMPLES "/version_1.json");
  const auto edited = [&](const std::string& from, const std::string& to) {
    return std::string(sample).replace(sample.find(from), from.size(), to);
  };
  EXPECT_EQ(refusal(edited("\"version\": 1", "\"version\": 2, \"more\": []")),
            AutotuneError(AutotuneError::NewerFormat{file, 2, 1}));
  for (const std::string& text :
       {edited("4100000", "-1"), edited("4100000", "\"4\""), edited("4100000", "1e999"), edited("512", "500"),
        edited("\"kind\"", "\"note\": 1, \"kind\""), edited("\"code\"", "\"kode\""), edited("heddle-tuning", "other"),
        edited("\"version\": 1", "\"version\": 0"), std::string("[]"), std::string(100'000, '['), sample + sample})
    EXPECT_TRUE(refusal(text).find<AutotuneError::DamagedResults>()) << text.substr(0, 2000);
  for (std::size_t size = 1; size + 1 < sample.size(); size += 37)
    EXPECT_TRUE(refusal(sample.substr(0, size)).find<AutotuneError::DamagedResults>());

  for (const std::string path : {folder.path(), folder.path() / "no/such.json"}) {
    EXPECT_TRUE(tuner.load(path).error().find<AutotuneError::FileUnavailable>());
    EXPECT_TRUE(tuner.save(path).error().find<AutotuneError::FileUnavailable>());
  }
}

}  // namespace
}  // namespace heddle::test

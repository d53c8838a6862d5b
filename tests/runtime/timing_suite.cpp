// What profiling and tuning must do on every back end. It is part of the suite in backend_suite.cpp.
#include <future>

#include "on_device.hpp"
#include "runtime/module_state.hpp"

const void* any_suite_kernel();

namespace heddle::test {
namespace {

using Kind = Profile::Kind;
using Basis = Choice::Basis;

class Timed : public OnDevice {
 protected:
  static Module new_module() {
    return Module::from_image(&Kernel::at(any_suite_kernel()).value().state().module->image).value();
  }
  Module module = new_module();
  Kernel increment = module.kernel("increment").value();
};

class Profiling : public Timed {
 protected:
  static Profile::Row row(const Profile& profile, const std::string& name) {
    const auto found = std::ranges::find(profile.rows, name, &Profile::Row::name);
    return found == profile.rows.end() ? Profile::Row{} : *found;
  }
};

TEST_F(Profiling, CountsEachKindOfWorkInItsScope) {
  const Buffer<int> data = zeros(100), other = zeros(100);
  stream.launch(increment, {1, 1}, data).value();
  Profiler profiler(device);
  stream.write(data, std::vector(100, 1)).value();
  for (int i = 0; i < 3; ++i) stream.launch(increment, {100, 2}, data).value();
  EXPECT_FALSE(stream.launch(increment, {0, 1}, data));
  stream.copy(other, data).value();
  stream.fill_bytes(data, 0).value();
  stream.call([](const Result<>&) {}).value();
  EXPECT_EQ(contents(other), std::vector(100, 4));
  const Profile profile = profiler.stop().value();

  EXPECT_EQ(row(profile, "increment").calls, 3);
  EXPECT_GT(row(profile, "increment").shortest.count(), 0);
  for (const char* name : {"copy to device", "copy on device", "copy from device", "fill bytes"})
    EXPECT_EQ(row(profile, name).bytes, 400) << name;
  EXPECT_EQ(row(profile, "host function").kind, Kind::HostFunction);
  ASSERT_EQ(profile.activities.size(), 8);
  EXPECT_EQ(profile.activities[1].grid, (Dim3{100}));
  for (std::size_t i = 1; i < profile.activities.size(); ++i)
    EXPECT_GE(profile.activities[i].start, profile.activities[i - 1].start + profile.activities[i - 1].time);
  EXPECT_TRUE(profiler.stop().error().find<ProfileError::NotRegistered>());
}

TEST_F(Profiling, GivesEachStreamATrackAndEachLaunchOfAGraphAnActivity) {
  const Buffer<int> data = zeros(1);
  const Stream second = new_stream();
  second.set_name("second");
  const Graph graph = stream
                          .record([&](const Stream& recorder) {
                            recorder.launch(increment, {1, 1}, data).value();
                            return recorder.launch(increment, {1, 1}, data);
                          })
                          .value();
  Profiler outer(device);
  stream.replay(graph).value();
  const Profile inner = profile(device, [&]() -> LaunchResult<> {
                          for (int i = 0; i < 1000; ++i) HEDDLE_TRY(second.replay(graph));
                          return {};
                        }).value();
  ASSERT_EQ(inner.tracks.size(), 1);
  EXPECT_EQ(inner.tracks[0].name, "second");
  EXPECT_EQ(inner.activities.size(), 2000);
  const Profile both = outer.stop().value();
  EXPECT_EQ(both.tracks.size(), 2);
  EXPECT_EQ(row(both, "increment").calls, 2002);
  EXPECT_EQ(contents(data)[0], 2002);
}

TEST_F(Profiling, OutlivesModulesStreamsAndAReset) {
  Profiler profiler(device);
  for (int turn = 0; turn < 2; ++turn) {
    stream = new_stream();
    new_stream().launch(new_module().kernel("increment").value(), {1, 1}, zeros(1)).value();
    device.reset().value();
  }
  EXPECT_EQ(row(profiler.stop().value(), "increment").calls, 2);
}

TEST_F(Profiling, SaysWhyItFailed) {
  const auto error_of = [&](const std::function<LaunchResult<>()>& work) { return profile(device, work).error(); };
  EXPECT_TRUE(error_of([&] { return stream.launch(increment, {0, 1}, nullptr); }).find<ProfileError::Launch>());
  EXPECT_TRUE(error_of([]() -> LaunchResult<> { throw std::range_error("no"); }).find<ProfileError::Unknown>());
  const ProfileError crashed = error_of([&] { return stream.launch(module.kernel("crash").value(), {1, 1}); });
  ASSERT_TRUE(crashed.find<ProfileError::Execution>());
  EXPECT_EQ(crashed.find<KernelFault>()->kernel, "crash");
}

class Tuning : public Timed {
 protected:
  using Adder = Tuner<int*>;

  Adder::Candidate in_blocks_of(unsigned threads, const char* name) const {
    return {name, increment, [=](const Problem& size) { return LaunchConfig{size.x, threads}; }};
  }
  /// Only blocks of one thread add exactly 1.
  Adder adder = {"add",
                 {in_blocks_of(2000, "too wide"), in_blocks_of(1, "one"), in_blocks_of(1, "another")},
                 {.use_cache = false}};
};

TEST_F(Tuning, AnUpdateInPlaceHappensExactlyOnce) {
  const Buffer<int> data = stream.upload(std::vector(100, 7)).value();
  EXPECT_EQ(adder.launch(stream, 100, data).value().basis, Basis::Timed);
  EXPECT_EQ(contents(data), std::vector(100, 8));
  EXPECT_EQ(adder.launch(stream, 100, data).value().basis, Basis::Remembered);
  EXPECT_EQ(contents(data), std::vector(100, 9));

  const std::vector<Standing> standings = adder.standings(device, 128);
  ASSERT_EQ(standings.size(), 3);
  EXPECT_GT(standings[0].runs, 3);
  EXPECT_TRUE(standings[2].error->find<ValidationError::BlockSizeExceedsLimit>());
  EXPECT_TRUE(adder.standings(device, 129).empty());
}

TEST_F(Tuning, RestoresTheModulesVariables) {
  const View<int> counter = device.variable<int>(module, "counter").value();
  EXPECT_EQ(adder.launch_writing(stream, 1, {}, counter.data()).value().basis, Basis::Timed);
  EXPECT_EQ(contents(counter)[0], 41);
}

TEST_F(Tuning, ARawPointerRunsUntunedUnlessItsBufferIsDeclared) {
  const Buffer<int> data = zeros(4);
  EXPECT_EQ(adder.launch(stream, 4, data.data()).value().basis, Basis::HiddenPointers);
  EXPECT_EQ(adder.launch_writing(stream, 4, {data}, data.data()).value().basis, Basis::Timed);
  EXPECT_EQ(adder.launch(stream, 4, data.data()).value().basis, Basis::Remembered);
  EXPECT_EQ(contents(data), std::vector(4, 3));
}

TEST_F(Tuning, RunsUntunedWhileASnapshotDoesNotFit) {
  const Buffer<int> data = zeros(1 << 20);
  device.set_pool_limit(6 << 20);
  for (int turn = 0; turn < 2; ++turn) EXPECT_EQ(adder.launch(stream, 1, data).value().basis, Basis::NoRoom);
  device.set_pool_limit(UINT64_MAX);
  EXPECT_EQ(adder.launch(stream, 1, data).value().basis, Basis::Timed);
  EXPECT_EQ(contents(data)[0], 3);
}

TEST_F(Tuning, RunsUntunedWhereItCannotWait) {
  const Buffer<int> data = zeros(1);
  const Stream recorder = Stream::recorder(device);
  EXPECT_EQ(adder.launch(recorder, 1, data).value().basis, Basis::CannotWait);
  stream.replay(recorder.recorded().value()).value();
  std::promise<Basis> basis;
  stream.call([&](const Result<>&) { basis.set_value(adder.launch(stream, 1, data).value().basis); }).value();
  stream.synchronize().value();
  EXPECT_EQ(basis.get_future().get(), Basis::CannotWait);
  EXPECT_EQ(contents(data)[0], 2);
}

TEST_F(Tuning, AFaultEndsIt) {
  const Tuner<> tuner("crash", {{"crash", module.kernel("crash"), [](const Problem&) { return LaunchConfig{1, 1}; }}},
                      {.use_cache = false});
  const AutotuneError error = tuner.launch(stream, 1).error();
  ASSERT_TRUE(error.find<AutotuneError::Launch>());
  EXPECT_EQ(error.find<KernelFault>()->kernel, "crash");
  EXPECT_TRUE(tuner.standings(device, 1).empty());
}

}  // namespace
}  // namespace heddle::test

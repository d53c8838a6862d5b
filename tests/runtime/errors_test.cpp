// Each variant of each error, from a real situation.
#include <unistd.h>

#include "core/settings.hpp"
#include "fixture.hpp"
#include "heddle/compile.hpp"

namespace heddle::test {
namespace {

using Kind = KernelFault::Kind;
using V = ValidationError;
using Code = CudaRtError;

/// The names of the error types from `error` down to its last cause.
std::string chain_of(const Error& error) {
  const std::string name(std::visit([](const auto& own) { return own.kName; }, error.variant));
  const std::optional<Error> source = error.source();
  return source ? name + " > " + chain_of(*source) : name;
}

void expect_round_trip(const Error& error) {
  EXPECT_EQ(Error::from_json(error.to_json()), error) << error.to_json();
  EXPECT_NE(error.message(), "");
}

struct Row {
  const char* variant;
  Error (*situation)(const Stream&);
  bool (*has_fields)(const Error&);
  const char* chain;
  Code code;
  std::vector<const char*> message_has;
};

template <class Variant>
bool is(const Error& error, const Variant& expected) {
  return error.find<Variant>() && *error.find<Variant>() == expected;
}

template <class Variant>
bool has(const Error& error) {
  return error.find<Variant>() != nullptr;
}

template <Kind kKind>
bool is_fault(const Error& error) {
  return error.find<KernelFault>() && error.find<KernelFault>()->kind == kKind && error.find<KernelFault>()->block;
}

template <class T, class E>
Error error_of(const Result<T, E>& result) {
  if (result) throw std::logic_error("the situation gave no error");
  return result.error();
}

Error refusal(const Stream& stream, const LaunchConfig& config) {
  return error_of(stream.launch(increment(), config, nullptr));
}

Error fault_of(const Stream& stream, const Kernel& kernel, const LaunchConfig& config = kOneThread) {
  stream.launch(kernel, config).value();
  return error_of(stream.synchronize());
}

template <abi::Stop kReason>
Error stopped(const Stream& stream) {
  return fault_of(stream, kernel_of([](Block& block) { block.services->stop(&block, kReason); }));
}

Buffer<int> ints(const Stream& stream, std::size_t count) { return stream.allocate<int>(count).value(); }

/// Threads can only be ruled out for good, so that happens in a child, which sends its error back.
Error without_threads(const Stream& stream) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("no pipe");
  const auto body = [&] {
    forbid_new_threads();
    const std::string json = error_of(stream.call([](const Result<>&) {})).to_json();
    return write(ends[1], json.data(), json.size()) > 0;
  };
  EXPECT_EQ(in_child(body), 0);
  close(ends[1]);
  std::string json(1 << 16, '\0');
  json.resize(std::max<ssize_t>(read(ends[0], json.data(), json.size()), 0));
  close(ends[0]);
  return Error::from_json(json).value();
}

constexpr auto kNothing = [](Block&) {};

std::vector<Row> rows() {
  return {
      {"InvalidDimension",
       [](const Stream& s) { return refusal(s, {1, 0}); },
       [](const Error& e) { return is(e, V::InvalidDimension{"block.x", 0, 1024}); },
       "LaunchError > ValidationError",
       Code::InvalidValue,
       {"increment", "Heddle CPU 0", "block.x is 0"}},
      {"BlockSizeExceedsLimit",
       [](const Stream& s) { return refusal(s, {1, {33, 32}}); },
       [](const Error& e) { return is(e, V::BlockSizeExceedsLimit{1056, 1024}); },
       "LaunchError > ValidationError",
       Code::InvalidValue,
       {"1056", "1024"}},
      {"GridSizeExceedsLimit",
       [](const Stream& s) { return refusal(s, {{1, 1, 65536}, 1}); },
       [](const Error& e) { return is(e, V::GridSizeExceedsLimit{65536, 65535, "grid.z"}); },
       "LaunchError > ValidationError",
       Code::InvalidValue,
       {"increment", "grid.z", "65536", "65535"}},
      {"SharedMemoryExceedsLimit",
       [](const Stream& s) { return refusal(s, {1, 1, 50000}); },
       [](const Error& e) { return is(e, V::SharedMemoryExceedsLimit{50000, 49152}); },
       "LaunchError > ValidationError",
       Code::InvalidValue,
       {"50000", "49152", "opt in"}},
      {"ArgumentMismatch",
       [](const Stream& s) { return error_of(s.launch(kernel_of([](Block&, int, float) {}), kOneThread, 1, 2.0)); },
       [](const Error& e) { return is(e, V::ArgumentMismatch{1, 4, 8}); },
       "LaunchError > ValidationError",
       Code::InvalidValue,
       {"argument 1", "8 bytes", "has 4"}},
      {"ArgumentMismatch",
       [](const Stream& s) { return error_of(s.launch(increment(), kOneThread)); },
       [](const Error& e) { return is(e, V::ArgumentMismatch{std::nullopt, 1, 0}); },
       "LaunchError > ValidationError",
       Code::InvalidValue,
       {"takes 1", "given 0"}},

      {"UnsupportedInstruction",
       [](const Stream& s) { return error_of(s.launch(kernel_of(kNothing, {.unsupported = "wgmma"}), kOneThread)); },
       [](const Error& e) { return is(e, CompilationError::UnsupportedInstruction{{{"kernel.cu", 7, "wgmma"}}}); },
       "LaunchError > CompilationError",
       Code::NotSupported,
       {"under_test", "kernel.cu:7: wgmma"}},
      {"Validation",
       [](const Stream&) { return error_of(compile({.text = "\nint x = absent;", .name = "bad.cu"})); },
       [](const Error& e) { return e.find<CompilationError::Validation>()->diagnostics.at(0).line == 2; },
       "LaunchError > CompilationError",
       Code::InvalidSource,
       {"bad.cu:2", "absent"}},
      {"Generic",
       [](const Stream&) {
         const auto tables = tables_for(kNothing);
         tables->image.version = 999;
         return error_of(Module::from_image(&tables->image));
       },
       has<CompilationError::Generic>,
       "LaunchError > CompilationError",
       Code::InvalidKernelImage,
       {"version 999"}},
      {"NoDeviceKernel",
       [](const Stream&) {
         const Kernel from_the_future = kernel_of(kNothing, {.isa = abi::Isa{99}});
         return error_of(Device::choose({&from_the_future, 1}));
       },
       has<GpuError::NoDeviceKernel>,
       "LaunchError > GpuError",
       Code::NoKernelImageForDevice,
       {"--cpu=native"}},

      {"OutOfMemory",
       [](const Stream& s) {
         s.device().set_pool_limit(1 << 20);
         const Buffer<int> held = ints(s, 128 << 10);
         return error_of(s.allocate<char>(600'000));
       },
       [](const Error& e) { return !e.find<LaunchError::OutOfMemory>()->backtrace.to_string().empty(); },
       "LaunchError",
       Code::MemoryAllocation,
       {"600000 bytes", "524288 in use", "0 cached", "free", "limit is 1048576"}},
      {"OutOfMemory",
       [](const Stream& s) {
         return error_of(s.launch(kernel_of(kNothing, {.scratch_bytes = 1ULL << 50}), kOneThread));
       },
       has<LaunchError::OutOfMemory>,
       "LaunchError",
       Code::MemoryAllocation,
       {"under_test", "private data"}},

      {"BufferTooBig",
       [](const Stream& s) { return error_of(s.allocate<double>(1ULL << 62)); },
       [](const Error& e) { return e.find<IoError::BufferTooBig>()->size == UINT64_MAX; },
       "LaunchError > IoError",
       Code::MemoryAllocation,
       {"larger than the device"}},
      {"UnsupportedStrides",
       [](const Stream& s) { return error_of(s.fill_bytes(ints(s, 99), {3}, {4, 2}, 0)); },
       has<IoError::UnsupportedStrides>,
       "LaunchError > IoError",
       Code::InvalidPitchValue,
       {"4 x 2 x 1"}},
      {"OutOfBounds",
       [](const Stream& s) { return error_of(s.copy(ints(s, 3), ints(s, 4))); },
       [](const Error& e) { return is(e, IoError::OutOfBounds{16, 12}); },
       "LaunchError > IoError",
       Code::InvalidValue,
       {"16 bytes", "has 12"}},
      {"InvalidHandle",
       [](const Stream& s) {
         const View<int> dangling = ints(s, 1).view();
         const Buffer<int> reuses_its_memory = ints(s, 1);
         return error_of(s.launch(increment(), kOneThread, dangling));
       },
       has<IoError::InvalidHandle>,
       "LaunchError > IoError",
       Code::InvalidResourceHandle,
       {"increment", "freed"}},
      {"InvalidHandle",
       [](const Stream& s) { return error_of(s.fill_bytes(Device::all().value()[1].allocate<int>(1).value(), 0)); },
       has<IoError::InvalidHandle>,
       "LaunchError > IoError",
       Code::InvalidResourceHandle,
       {"Heddle CPU 0", "belongs to Heddle CPU 1"}},
      {"UnsupportedIoOperation",
       [](const Stream& s) { return error_of(Stream::recorder(s.device()).read(ints(s, 1)).get()); },
       has<IoError::UnsupportedIoOperation>,
       "LaunchError > IoError",
       Code::NotSupported,
       {"recorder"}},
      {"NameNotFound",
       [](const Stream&) { return error_of(module_of(tables_for(kNothing)).kernel("typo")); },
       [](const Error& e) { return is(e, IoError::NameNotFound{"typo", {"under_test"}}); },
       "LaunchError > IoError",
       Code::SymbolNotFound,
       {"typo", "under_test"}},
      {"WaitInHostFunction",
       [](const Stream& s) {
         Result<> waited;
         s.call([&](const Result<>&) { waited = s.synchronize(); }).value();
         s.synchronize().value();
         return error_of(waited);
       },
       has<IoError::WaitInHostFunction>,
       "LaunchError > IoError",
       Code::NotPermitted,
       {"deadlock"}},
      {"Unknown",
       [](const Stream& s) {
         s.call([](const Result<>&) { throw std::runtime_error("this is expected"); }).value();
         return error_of(s.synchronize());
       },
       has<IoError::Unknown>,
       "LaunchError > IoError",
       Code::Unknown,
       {"host function", "this is expected"}},
      {"Unknown", without_threads, has<LaunchError::Unknown>, "LaunchError", Code::Unknown, {"no thread", "limit"}},
      {"Execution",
       [](const Stream& s) {
         fault_of(s, crash());
         return refusal(s, kOneThread);
       },
       [](const Error& e) { return e.find<IoError::Execution>()->cause.kernel == "crash"; },
       "LaunchError > IoError > KernelFault",
       Code::IllegalAddress,
       {"increment", "kernel crash", "reset"}},

      {"IllegalAddress",
       [](const Stream& s) { return fault_of(s, crash()); },
       [](const Error& e) { return is_fault<Kind::IllegalAddress>(e) && e.find<KernelFault>()->address == 0U; },
       "KernelFault",
       Code::IllegalAddress,
       {"crash", "Heddle CPU 0", "(0x0)", "block (0, 0, 0)"}},
      {"IllegalInstruction",
       [](const Stream& s) { return fault_of(s, kernel_of([](Block&) { __builtin_trap(); })); },
       is_fault<Kind::IllegalInstruction>,
       "KernelFault",
       Code::IllegalInstruction,
       {"illegal instruction"}},
      {"Assertion",
       [](const Stream& s) {
         const auto body = [](Block& b) {
           if (b.thread_index.y == 3) b.services->fail_assertion(&b, "i < n", "a.cu", 9, "void f()");
         };
         return fault_of(s, kernel_of(body, {.mode = abi::Mode::SuspendingThreads}), {1, {2, 4}});
       },
       [](const Error& e) { return e.find<KernelFault>()->thread == Dim3{0, 3, 0}; },
       "KernelFault",
       Code::Assert,
       {"`i < n` at a.cu:9", "thread (0, 3, 0)"}},
      {"Trap", stopped<abi::Stop::Trap>, is_fault<Kind::Trap>, "KernelFault", Code::LaunchFailure, {"trapped"}},
      {"StackOverflow",
       stopped<abi::Stop::StackOverflow>,
       is_fault<Kind::StackOverflow>,
       "KernelFault",
       Code::HardwareStackError,
       {"cudaLimitStackSize"}},
      {"DivergentWarpFunction",
       stopped<abi::Stop::DivergentWarpFunction>,
       is_fault<Kind::DivergentWarpFunction>,
       "KernelFault",
       Code::IllegalInstruction,
       {"mask"}},
      {"Deadlock",
       [](const Stream& s) {
         const auto body = [](Block& b) {
           if (b.thread_index.x == 0) return b.services->barrier(&b);
           b.services->exchange(&b, 3, 0);
         };
         return fault_of(s, kernel_of(body, {.mode = abi::Mode::SuspendingThreads}), {1, 2});
       },
       is_fault<Kind::Deadlock>,
       "KernelFault",
       Code::LaunchFailure,
       {"deadlocked"}},

      {"ConfigError",
       [](const Stream&) { return error_of(parse_settings([](const char*) { return "tpu"; })); },
       [](const Error& e) { return is(e, ConfigError("HEDDLE_DEVICE", "tpu", "one of auto, gpu, cpu")); },
       "ConfigError",
       Code::InitializationError,
       {"HEDDLE_DEVICE", "tpu", "auto, gpu, cpu"}},
  };
}

class Errors : public OnDevice {};

TEST_F(Errors, EachSituationGivesItsVariant) {
  for (const Row& row : rows()) {
    const Error error = row.situation(fresh_device().create_stream().value());
    SCOPED_TRACE(error.debug() + "\n" + error.message());
    ASSERT_NE(error.debug().find(row.variant), std::string::npos);
    EXPECT_TRUE(row.has_fields(error));
    EXPECT_EQ(chain_of(error), row.chain);
    EXPECT_EQ(error.code(), row.code);
    for (const char* words : row.message_has) EXPECT_NE(error.message().find(words), std::string::npos) << words;
    expect_round_trip(error);
  }
}

TEST_F(Errors, ConvertToTheTypesAboveThem) {
  const LaunchError launch = stream.launch(increment(), {0, 1}, nullptr).error();
  const AutotuneError tuning = launch;
  EXPECT_EQ(chain_of(tuning), "AutotuneError > LaunchError > ValidationError");
  EXPECT_EQ(tuning.find<V::InvalidDimension>()->dim, "grid.x");
  EXPECT_EQ(tuning.find<IoError>(), nullptr);
  EXPECT_EQ(ProfileError(launch).find<ProfileError::Launch>()->cause, launch);

  const AutotuneError none =
      AutotuneError::NoValidKernelFound{{{"wide", tuning}, {"tall", AutotuneError::Skip{"tall"}}}};
  EXPECT_NE(none.message().find("wide: cannot launch increment"), std::string::npos);
  for (const Error& error : std::initializer_list<Error>{
           none, ProfileError::NotRegistered{}, ProfileError(KernelFault()), LinalgError::NotPositiveDefinite{3},
           GpuError::DriverCallFailed{"cuInit", Code::StubLibrary},
           IoError::Unknown{"\"odd\"\n", Backtrace::capture()}})
    expect_round_trip(error);
}

TEST_F(Errors, ValueThrowsTheError) {
  try {
    stream.launch(increment(), {0, 1}, nullptr).value();
    FAIL();
  } catch (const Exception& exception) {
    EXPECT_EQ(exception.what(), exception.error().message());
  }
}

TEST_F(Errors, JsonOfAnotherShapeIsRefused) {
  EXPECT_FALSE(IoError::from_json(V(V::BlockSizeExceedsLimit{2, 1}).to_json()));
  for (const std::string& json :
       {std::string(), std::string(100'000, '['), std::string(R"({"ValidationError": {}})"),
        std::string(R"({"ValidationError": {"BlockSizeExceedsLimit": {"requested": -1, "max": 1}}})"),
        std::string(R"({"ValidationError": {"InvalidDimension": {"dim": "w", "value": 1, "max": 1}}})")})
    EXPECT_FALSE(Error::from_json(json));
}

}  // namespace
}  // namespace heddle::test

// Run-time compilation.
#include "heddle/compile.hpp"

#include <cstdlib>

#include "heddle/heddle.hpp"
#include "workspace.hpp"

namespace heddle {
namespace {

using testing::HasSubstr;

class Compile : public test::Workspace {
 protected:
  Compile() { setenv("HEDDLE_CACHE_DIR", at("cache").c_str(), 1); }
  ~Compile() override { unsetenv("HEDDLE_COMPILER"); }

  /// What one thread of `kernel` writes through its only parameter.
  static int result_of(const Kernel& kernel) {
    const Stream stream = Device::best().value().create_stream().value();
    const Buffer<int> out = stream.allocate<int>(1).value();
    stream.launch(kernel, {1, 1}, out).value();
    return stream.read(out).get().value()[0];
  }
  static int result_of(const Source& source) { return result_of(compile(source).value().kernel("put").value()); }
};

const std::string kPut = "__global__ void put(int* out) { *out = VALUE; }";

TEST_F(Compile, CachesByEverythingInTheSource) {
  Source source{.text = "#include <deep/twice.h>\n" + kPut,
                .headers = {{"deep/twice.h", "#include \"base.h\"\n#define VALUE 2 * (BASE + EXTRA)"},
                            {"deep/base.h", "#define BASE 1"}},
                .defines = {{"EXTRA", "min(10, 20)"}}};
  EXPECT_FALSE(compile(source).value().cached);
  EXPECT_TRUE(compile(source).value().cached);
  EXPECT_EQ(result_of(source), 22);
  source.headers["deep/base.h"] = "#define BASE 2";
  EXPECT_EQ(result_of(source), 24);
  source.defines["EXTRA"] = "100";
  EXPECT_EQ(result_of(source), 204);
}

TEST_F(Compile, SeesAnEditToAHeaderOnDisk) {
  const Source source{.text = "#include <value.h>\n" + kPut, .flags = {"-I", at("include")}};
  for (const int value : {1, 2}) {
    write("include/value.h", "#define VALUE " + std::to_string(value));
    EXPECT_EQ(result_of(source), value);
  }
}

TEST_F(Compile, FindsInstancesHoweverTheirArgumentsAreSpelt) {
  const Compiled compiled = compile({.text = R"(
    namespace sizes { template <class T, int kTimes = 1> __global__ void put(int* out) { *out = sizeof(T) * kTimes; } }
    extern "C" __global__ void put(int* out) { *out = -1; })",
                                     .instantiate = {"sizes::put<size_t, 2+1>", "sizes::put<float4>", "put"}})
                                .value();
  EXPECT_EQ(result_of(compiled.kernel("sizes::put<size_t, 2+1>").value()), 24);
  EXPECT_EQ(result_of(compiled.kernel("sizes::put<float4>").value()), 16);
  EXPECT_EQ(result_of(compiled.instances.at("put")), -1);
  EXPECT_TRUE(compiled.kernel("sizes::put<char>").error().find<IoError::NameNotFound>());
}

TEST_F(Compile, KeepsModulesApartAndAliveWhileTheirKernelsAre) {
  std::vector<Kernel> kernels;
  for (int round = 0; round < 6; ++round) {
    const Source source{.text = kPut, .defines = {{"VALUE", std::to_string(round % 2)}}};
    EXPECT_EQ(result_of(source), round % 2);
    kernels.push_back(compile(source).value().kernel("put").value());
  }
  for (int round = 0; round < 6; ++round) EXPECT_EQ(result_of(kernels[round]), round % 2);
}

TEST_F(Compile, ReportsErrorsByFileAndLine) {
  const LaunchError error =
      compile(
          {.text = "#include \"bad.h\"\n\n" + kPut, .name = "my \"k\".cu", .headers = {{"bad.h", "\nint x = absent;"}}})
          .error();
  const auto* invalid = error.find<CompilationError::Validation>();
  ASSERT_TRUE(invalid) << error.message();
  EXPECT_THAT(invalid->diagnostics,
              testing::ElementsAre(Diagnostic{"bad.h", 2, "error: use of undeclared identifier 'absent'"},
                                   Diagnostic{"my \"k\".cu", 3, "error: use of undeclared identifier 'VALUE'"}));
}

TEST_F(Compile, ReportsWhatIsNotTheSourcesFault) {
  const auto expect_generic = [](const Source& source, const char* text) {
    const LaunchError error = compile(source).error();
    EXPECT_TRUE(error.find<CompilationError::Generic>()) << text;
    EXPECT_THAT(error.message(), HasSubstr(text));
  };
  expect_generic({.flags = {"--no-such-flag"}}, "unknown flag '--no-such-flag'");
  expect_generic({.headers = {{"../outside.h", ""}}}, "needs a relative path");
  setenv("HEDDLE_COMPILER", at("absent").c_str(), 1);
  expect_generic({}, "HEDDLE_COMPILER");
}

}  // namespace
}  // namespace heddle

// Whole programs, which check their own results.
#include "workspace.hpp"

namespace heddle::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Program : public Workspace, public testing::WithParamInterface<std::string> {};

auto sources_in(const fs::path& folder) {
  std::vector<std::string> sources;
  for (const fs::path& file : fs::directory_iterator(kSourceRoot / folder)) {
    if (file.extension() == ".cu") sources.push_back(folder / file.filename());
  }
  std::ranges::sort(sources);
  return testing::ValuesIn(sources);
}

std::string name_of(const testing::TestParamInfo<std::string>& info) { return fs::path(info.param).stem(); }

TEST_P(Program, BuildsWithoutWarningsAndPasses) {
  EXPECT_THAT(heddlecc({"-run", "--cpu=native", kSourceRoot / GetParam(), "-std=c++20", "-Xcompiler", "-Wall,-Wextra"}),
              Prints(testing::_));
}

class KernelBenchmark : public Program {};

TEST_P(KernelBenchmark, IsVectorisedAndRight) {
  const os::Finished built = heddlecc({"-O2", "--cpu=native", "--cpu-report", kSourceRoot / GetParam()});
  ASSERT_EQ(built.status, 0) << built.errors;
  EXPECT_THAT(built.errors, testing::AllOf(HasSubstr(": vectorised"), testing::Not(HasSubstr("one thread at a time"))));
  EXPECT_THAT(run({"BENCH_ONCE=1", "./a.out"}),
              Prints(testing::StartsWith(fs::path(GetParam()).stem().string() + " ")));
}

INSTANTIATE_TEST_SUITE_P(Tests, Program, sources_in("tests/tools/programs"), name_of);
INSTANTIATE_TEST_SUITE_P(Examples, Program, sources_in("examples"), name_of);
INSTANTIATE_TEST_SUITE_P(CppExamples, Program, sources_in("examples/cpp"), name_of);
INSTANTIATE_TEST_SUITE_P(All, KernelBenchmark, sources_in("benchmarks/kernels"), name_of);

}  // namespace
}  // namespace heddle::test

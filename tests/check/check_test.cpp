// Runs each case of this folder's programs, and compares the checker's JSON with the comments in the source.
//
// A comment `case: word` marks a line. If the word is a kind of mistake, the case must report that kind there, and
// nothing that is not marked. If it is a role such as "allocated", the report must give that line for the role.
#include <nlohmann/json.hpp>
#include <regex>
#include <set>
#include <sstream>

#include "tools/workspace.hpp"

namespace heddle::test {
namespace {

using Marks = std::set<std::pair<std::string, int>>;

struct Case {
  std::string program, name;
  Marks kinds, roles;
};

void PrintTo(const Case& own, std::ostream* stream) { *stream << own.name; }

std::vector<Case> read_cases(const std::string& program, std::initializer_list<const char*> sources) {
  static const std::regex kDefinition(R"(^HEDDLE_CASE\((\w+)\))"), kMark(R"(  // (\w+): ([a-z-]+)$)");
  std::vector<Case> cases;
  for (const char* source : sources) {
    std::map<std::string, Case> found;
    std::istringstream lines(os::read_file(kSourceRoot / "tests/check" / source));
    int number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
      if (std::smatch match; std::regex_search(line, match, kDefinition)) found[match[1]].name = match[1];
      if (std::smatch match; std::regex_search(line, match, kMark)) {
        const bool is_role = match[2] == "allocated" || match[2] == "freed" || match[2] == "copied";
        (is_role ? found[match[1]].roles : found[match[1]].kinds).emplace(match[2], number);
      }
    }
    for (auto& [name, own] : found) cases.emplace_back(std::move(own)).program = program;
  }
  return cases;
}

class Checked : public Workspace, public testing::WithParamInterface<Case> {};

TEST_P(Checked, ReportsTheMarkedLines) {
  const Case& own = GetParam();
  const os::Finished finished =
      run({"HEDDLE_CHECK_JSON=found.json", kBuildRoot / "tests/check" / own.program, own.name});
  SCOPED_TRACE(finished.errors);
  EXPECT_EQ(finished.status, own.kinds.empty() ? 0 : 1);
  EXPECT_EQ(finished.errors.empty(), own.kinds.empty());

  Marks kinds, roles;
  const nlohmann::json report = nlohmann::json::parse(read("found.json"));
  for (const nlohmann::json& finding : report.at("findings")) {
    kinds.emplace(finding.at("kind"), finding.value("line", 0));
    for (const nlohmann::json& related : finding.at("related")) {
      // Either of two threads may be the one that notices.
      if (related.contains("thread")) kinds.emplace(finding.at("kind"), related.value("line", 0));
      roles.emplace(related.at("role"), related.value("line", 0));
      for (const nlohmann::json& caller : related.value("callers", nlohmann::json::array()))
        roles.emplace(related.at("role"), caller.at("line"));
    }
  }
  EXPECT_EQ(kinds, own.kinds);
  EXPECT_THAT(roles, testing::IsSupersetOf(own.roles));
}

std::string name_of(const testing::TestParamInfo<Case>& info) { return info.param.name; }

auto all_cases(const std::string& program) {
  return testing::ValuesIn(read_cases(program, {"memory_mistakes.cu", "other_mistakes.cu", "no_mistakes.cu"}));
}

INSTANTIATE_TEST_SUITE_P(Vectorised, Checked, all_cases("checked_native"), name_of);
INSTANTIATE_TEST_SUITE_P(ThreadByThread, Checked, all_cases("checked_threads"), name_of);
INSTANTIATE_TEST_SUITE_P(MemoryOnly, Checked, testing::ValuesIn(read_cases("checked_memory", {"memory_mistakes.cu"})),
                         name_of);

using CheckCommand = Workspace;

constexpr std::string_view kOverrun = R"(__global__ void fill(int* out) { out[threadIdx.x] = 1; }
int main() {
  int* out;
  cudaMalloc(&out, 120);
  for (int i = 0; i < 3; ++i) fill<<<1, 32>>>(out);
  cudaFree(out);
})";

TEST_F(CheckCommand, PrintsOneReportForRepeatsAndFails) {
  write("a \"b\".cu", kOverrun);
  const os::Finished finished =
      run({kSharedCache, kBuildRoot / "bin/heddle", "run", "--check", "--json", "a \"b\".cu"});
  EXPECT_THAT(finished,
              FailsWith("a \"b\".cu:1: error: a write of 4 bytes at offset 120 of a device allocation of 120 bytes "
                        "is out of bounds [out-of-bounds]\n  in kernel fill, block (0, 0, 0), thread (30, 0, 0)\n"));
  const nlohmann::json findings = nlohmann::json::parse(finished.output).at("findings");
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].at("count"), 6);
  EXPECT_THAT(findings[0].at("related")[0].at("file"),
              testing::ResultOf([](const std::string& file) { return file; }, testing::EndsWith("a \"b\".cu")));
}

TEST_F(CheckCommand, CoversRelocatableCode) {
  write("a.cu", kOverrun);
  ASSERT_THAT(heddlecc({"--check", "--cpu=native", "-rdc=true", "a.cu"}), Succeeds());
  EXPECT_THAT(run({"./a.out"}), FailsWith("a.cu:1: error: a write"));
}

TEST_F(CheckCommand, LetsKernelsLaunchKernels) {
  write("a.cu", R"(__global__ void nest(int depth) { if (depth > 0) nest<<<1, 2>>>(depth - 1); }
                   int main() { nest<<<1, 1>>>(2); return cudaDeviceSynchronize(); })");
  ASSERT_THAT(heddlecc({"--check", "-G", "--cpu=native", "-rdc=true", "a.cu"}), Succeeds());
  EXPECT_THAT(run({"./a.out"}), Succeeds());
}

TEST_F(CheckCommand, RefusesWhatItCannotCheck) {
  write("a.cu", kOverrun);
  EXPECT_THAT(heddlecc({"--check=races", "a.cu"}), FailsWith("memory"));
  EXPECT_THAT(heddlecc({"--check", "-ptx", "a.cu"}), FailsWith("whole programs"));
  EXPECT_THAT(heddle({"run", "--json", "a.cu"}), FailsWith("--check"));
}

}  // namespace
}  // namespace heddle::test

// The heddle command.
#include <csignal>
#include <future>
#include <nlohmann/json.hpp>

#include "core/cache/disk_cache.hpp"
#include "workspace.hpp"

namespace heddle::test {
namespace {

namespace fs = std::filesystem;

class HeddleRun : public Workspace {
 protected:
  /// Host code alone is enough to try the cache, and is quicker to compile.
  void write_main(const std::string& first_lines) const {
    write("main.c", first_lines + "\n#include <stdio.h>\nint main() { printf(\"%d\", VALUE); }\n");
  }

  fs::path only_entry() const { return *fs::directory_iterator(cache::DiskCache::open(at("cache"))->path()); }
};

TEST_F(HeddleRun, CompilesOnceAndThenRunsFromTheCache) {
  write("a.cu", program_printing("6 * 7"));
  ASSERT_THAT(heddle({"run", "a.cu"}), Prints("42\n"));
  write("unrelated.txt", "");
  // The compiler could not work without a temporary folder.
  EXPECT_THAT(run({"TMPDIR=absent", kBuildRoot / "bin/heddle", "run", "a.cu"}), Prints("42\n"));
  EXPECT_THAT(run({"ldd", kBuildRoot / "bin/heddle"}), Prints(testing::Not(testing::HasSubstr("LLVM"))));
}

TEST_F(HeddleRun, PassesOnArgumentsStatusAndSignals) {
  write("main.c", R"(#include <signal.h>
    #include <stdio.h>
    int main(int argc, char** argv) {
      if (argc == 1) raise(SIGTERM);
      while (*++argv) printf("[%s]", *argv);
      return 7;
    })");
  const os::Finished result = heddle({"run", "main.c", "--", "a b", "--help", "", "--"});
  EXPECT_EQ(result.output, "[a b][--help][][--]");
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(heddle({"run", "main.c"}).status, 128 + SIGTERM);
}

TEST_F(HeddleRun, ReportsErrorsAndRepeatsWarnings) {
  write_main("");
  EXPECT_THAT(heddle({"run", "main.c"}), FailsWith("main.c:3:"));
  EXPECT_THAT(heddle({"run", "main.c", "-c"}), FailsWith("for heddlecc itself"));
  write_main("#warning mind\n#define VALUE 1");
  const std::string first = heddle({"run", "main.c"}).errors;
  EXPECT_THAT(first, testing::StartsWith("main.c:1:2: warning: mind"));
  EXPECT_EQ(heddle({"run", "main.c"}).errors, first);
}

TEST_F(HeddleRun, RecompilesWhenAHeaderChangesOrIsShadowed) {
  write_main("#include \"deep/value.h\"");
  const os::Command command = {"run", "main.c", "-Ifirst", "-Isecond"};
  int value = 0;
  for (const char* header : {"second/deep/value.h", "second/deep/value.h", "first/deep/value.h", "deep/value.h"}) {
    write(header, "#define VALUE " + std::to_string(++value));
    EXPECT_THAT(heddle(command), Prints(std::to_string(value))) << header;
  }
}

TEST_F(HeddleRun, RecompilesWhenAHeaderThatWasAskedAboutAppears) {
  write_main("#if __has_include(<optional.h>)\n#define VALUE 2\n#else\n#define VALUE 1\n#endif");
  EXPECT_THAT(heddle({"run", "main.c", "-I."}), Prints("1"));
  write("optional.h", "");
  EXPECT_THAT(heddle({"run", "main.c", "-I."}), Prints("2"));
}

TEST_F(HeddleRun, RecompilesWhenFlagsChange) {
  write_main("");
  EXPECT_THAT(heddle({"run", "main.c", "-DVALUE=1"}), Prints("1"));
  EXPECT_THAT(heddle({"run", "main.c", "-DVALUE=2"}), Prints("2"));
  for (const std::string value : {"3", "4"}) {
    write("flags", "-DVALUE=" + value);
    EXPECT_THAT(heddle({"run", "main.c", "@flags"}), Prints(value));
  }
}

TEST_F(HeddleRun, RelinksWhenALibraryChangesOrIsShadowed) {
  write_main("extern int VALUE;");
  fs::create_directory(at("first"));
  int value = 0;
  for (const char* library : {"libvalue.a", "libvalue.a", "first/libvalue.a"}) {
    write("value.c", "int VALUE = " + std::to_string(++value) + ";");
    ASSERT_THAT(heddlecc({"-lib", "value.c", "-o", library}), Succeeds());
    EXPECT_THAT(heddle({"run", "main.c", "-Lfirst", "-L.", "-lvalue"}), Prints(std::to_string(value))) << library;
  }
}

TEST_F(HeddleRun, RebuildsAnEntryThatWasCutShort) {
  write_main("#define VALUE 1");
  ASSERT_THAT(heddle({"run", "main.c"}), Prints("1"));
  fs::resize_file(only_entry(), 100);
  EXPECT_THAT(heddle({"run", "main.c"}), Prints("1"));
  EXPECT_GT(fs::file_size(only_entry()), 100U);
}

TEST_F(HeddleRun, ManyStartAtOnceOnAnEmptyCache) {
  write_main("#define VALUE 1");
  std::vector<std::future<os::Finished>> runs(8);
  for (auto& result : runs) result = std::async(std::launch::async, [this] { return heddle({"run", "main.c"}); });
  for (auto& result : runs) EXPECT_THAT(result.get(), Prints("1"));
}

TEST_F(HeddleRun, WorksWithoutAHome) {
  write_main("#define VALUE 1");
  // Not even root can write to /proc.
  for (const char* home : {"--unset=HOME", "HOME=absent", "HOME=/proc"}) {
    const os::Command tool = {"env", "--unset=HEDDLE_CACHE_DIR", "--unset=XDG_CACHE_HOME", home,
                              kBuildRoot / "bin/heddle"};
    EXPECT_THAT(run(join(tool, {"run", "main.c"})), Prints("1")) << home;
    EXPECT_THAT(run(join(tool, {"doctor"})), Prints(testing::ContainsRegex("warning +cache .*HEDDLE_CACHE_DIR")))
        << home;
  }
  EXPECT_FALSE(fs::exists(at("absent")));
}

class HeddleReports : public Workspace {
 protected:
  nlohmann::json report(const os::Command& words, const os::Command& settings = {}) const {
    return nlohmann::json::parse(
        run(join(settings, join({kBuildRoot / "bin/heddle"}, join(words, {"--json"})))).output);
  }
};

TEST_F(HeddleReports, DevicesFollowTheSettings) {
  const nlohmann::json devices = report({"devices"}, {"HEDDLE_DEVICE=cpu", "HEDDLE_THREADS=3"}).at("devices");
  ASSERT_EQ(devices.size(), 1U);
  EXPECT_EQ(devices[0].at("multiprocessors"), 3);
  EXPECT_EQ(devices[0].at("compute_capability"), "8.0");
  EXPECT_EQ(devices[0].at("chosen"), true);
  EXPECT_THAT(run({"HEDDLE_THREADS=many", kBuildRoot / "bin/heddle", "devices"}), FailsWith("HEDDLE_THREADS"));
}

TEST_F(HeddleReports, DoctorNamesWhatIsWrong) {
  EXPECT_EQ(report({"doctor"}).at("healthy"), true);
  for (const auto& [variable, topic] : {std::pair{"HEDDLE_DEVICE", "device"}, {"HEDDLE_COMPILER", "compiler"}}) {
    const nlohmann::json found = report({"doctor"}, {std::string(variable) + "=\"odd\xFF"});
    const nlohmann::json wrong = *std::ranges::find(
        found.at("checks"), "error", [](const nlohmann::json& check) { return check.at("status").get<std::string>(); });
    EXPECT_EQ(found.at("healthy"), false);
    EXPECT_EQ(wrong.at("topic"), topic);
    EXPECT_THAT(wrong.at("detail").get<std::string>(), testing::HasSubstr(variable));
  }
}

TEST_F(HeddleReports, ExplainTakesAnySpelling) {
  for (const char* code : {"700", "0x2bc", "illegaladdress", "cudaErrorIllegalAddress", "CUDA_ERROR_ILLEGAL_ADDRESS"}) {
    EXPECT_THAT(heddle({"explain", code}), Prints(testing::StartsWith("700: IllegalAddress"))) << code;
  }
  EXPECT_EQ(report({"explain", "700"}).at("sticky"), true);
  EXPECT_EQ(report({"explain", "2"}).at("sticky"), false);
  EXPECT_EQ(report({"explain", "999"}).at("name"), "Unknown");
  EXPECT_EQ(report({"explain", "cudaSuccess"}).at("code"), 0);
  for (const char* code : {"54321", "99999999999", "7x"}) {
    EXPECT_THAT(heddle({"explain", code}), FailsWith("is not an error code"));
  }
}

TEST_F(HeddleReports, CacheCountsAndClears) {
  cache::DiskCache::open(at("cache"))->store("key", "value");
  EXPECT_EQ(report({"cache"}).at("entries"), 1);
  EXPECT_EQ(report({"cache", "--clear"}).at("entries"), 0);
}

}  // namespace
}  // namespace heddle::test

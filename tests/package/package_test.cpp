#include <regex>
#include <sstream>

#include "tools/workspace.hpp"

namespace heddle::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

MATCHER(EndsWell, "") { return arg.status == 0; }

const std::string kConsumer = kSourceRoot / "tests/package/consumer";

/// The tree is installed in one place, and used from another.
class Installed : public Workspace {
 protected:
  void SetUp() override {
    ASSERT_THAT(run({"cmake", "--install", kBuildRoot, "--prefix", at("first")}), EndsWell());
    fs::rename(at("first"), prefix_);
  }

  const fs::path prefix_ = fs::canonical(at(".")) / "a prefix", home_ = prefix_ / "lib/heddle";
};

TEST_F(Installed, ToolsWorkWithoutTheCheckout) {
  EXPECT_THAT(run({prefix_ / "bin/heddle", "--version"}), Prints(testing::StartsWith("heddle 0.")));
  write("a.cu", program_printing("6 * 7"));
  EXPECT_THAT(run({prefix_ / "bin/heddle", "run", "a.cu"}), Prints("42\n"));
  EXPECT_THAT(run({prefix_ / "bin/heddle", "doctor"}).output, HasSubstr(home_ / "bin/heddlecc"));
  for (const fs::path& file : fs::recursive_directory_iterator(prefix_)) {
    if (fs::is_symlink(file)) EXPECT_THAT(fs::canonical(file).native(), testing::StartsWith(prefix_));
  }
  for (const char* file : {"bin/heddle", "bin/heddlecc", "lib/libheddle.a", "lib/libheddle.so"})
    EXPECT_EQ(os::read_file(home_ / file).find(kBuildRoot), std::string::npos) << file;
}

// The project takes the system's compiler, which is usually GCC.
TEST_F(Installed, CMakeFindsIt) {
  ASSERT_THAT(run({"cmake", "-S", kConsumer, "-B", "out put", "-GNinja", "-DCMAKE_PREFIX_PATH=" + prefix_.string()}),
              EndsWell());
  ASSERT_THAT(run({"cmake", "--build", "out put"}), EndsWell());
  EXPECT_THAT(run({"out put/consumer"}), Prints("98 cudaErrorInvalidValue\n" + home_.string() + "/bin/heddlecc\n"));
  EXPECT_THAT(run({"cmake", "--build", "out put"}), Prints(HasSubstr("no work to do")));
}

TEST_F(Installed, PkgConfigFindsIt) {
  write("a.c", "#include <cuda_runtime_api.h>\nint main(void) { void* memory; return cudaMalloc(&memory, 1); }\n");
  // Spaces are escaped in its output, for a Makefile's shell to read.
  write("Makefile", "a: a.c\n\tclang-22 a.c -o a $(shell pkg-config --cflags --libs heddle)\n");
  ASSERT_THAT(run({"PKG_CONFIG_PATH=" + prefix_.string() + "/lib/pkgconfig", "make", "--silent"}), Succeeds());
  EXPECT_THAT(run({"./a"}), Succeeds());
}

// Building it too would take minutes.
TEST_F(Workspace, AProjectCanHoldHeddle) {
  ASSERT_THAT(run({"cmake", "-S", kConsumer, "-B", "out", "-GNinja", "-DHEDDLE_URL=unused", "-DHEDDLE_TAG=unused",
                   "-DHEDDLE_DOWNLOADS=", "-DFETCHCONTENT_SOURCE_DIR_HEDDLE=" + kSourceRoot.string()}),
              EndsWell());
  EXPECT_THAT(run({"ninja", "-C", "out", "-n"}), Prints(testing::ContainsRegex("heddle_build.*CUDA object.*consumer")));
}

TEST_F(Workspace, TheLibrariesExportOnlyWhatThePublicHeadersName) {
  std::string headers;
  for (const fs::path& file : fs::directory_iterator(kSourceRoot / "include/heddle")) headers += os::read_file(file);
  const os::Command list = {"nm", "--defined-only", "--extern-only", "--format=just-symbols"};
  const std::string shared = run(join(list, {"--dynamic", kBuildRoot / "lib/libheddle.so"})).output;
  ASSERT_THAT(shared, HasSubstr("heddle_cudaMalloc\n"));
  EXPECT_EQ(run(join(list, {kBuildRoot / "lib/libheddle.a"})).output, shared);

  const std::regex in_namespace("_ZNK?6heddle(?:6linalg|6detail)?([0-9]+)(.*)");
  std::istringstream symbols(shared);
  for (std::string symbol; symbols >> symbol;) {
    if (symbol.starts_with("heddle")) continue;
    std::smatch parts;
    ASSERT_TRUE(std::regex_match(symbol, parts, in_namespace)) << symbol;
    EXPECT_NE(headers.find(parts.str(2).substr(0, std::stoul(parts[1]))), std::string::npos) << symbol;
    EXPECT_THAT(symbol, Not(HasSubstr("ITk"))) << "GCC leaves a template's constraints out of its symbol";
  }
}

}  // namespace
}  // namespace heddle::test

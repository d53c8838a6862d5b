// The parts of the compiler driver that start no process.
#include "compiler/frontend/command_line.hpp"
#include "compiler/frontend/dependencies.hpp"
#include "compiler/frontend/messages.hpp"
#include "compiler/frontend/words.hpp"
#include "workspace.hpp"

namespace heddle::frontend {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class CommandLine : public test::Workspace {
 protected:
  Options parse(Words words) const {
    write("a.cu", "");
    words.insert(words.begin(), at("a.cu"));
    return parse_command_line(words);
  }
  Options parse(const char* text) const { return parse(split_words(text)); }

  template <class Line>
  std::string error_for(const Line& line) const {
    try {
      parse(line);
      return "accepted";
    } catch (const UsageError& error) {
      return error.what();
    }
  }
};

TEST_F(CommandLine, TakesEverySpellingOfAValue) {
  for (const char* line : {"-DA=1", "-D A=1", "-D=A=1", "--define-macro A=1", "--define-macro=A=1"}) {
    EXPECT_THAT(parse(line).common_flags, ElementsAre("-DA=1")) << line;
  }
  for (const char* line : {"-O3", "-O 3", "-O=3", "--optimize 3"}) {
    EXPECT_THAT(parse(line).host_flags, ElementsAre("-O3")) << line;
  }
  for (const char* line : {"-std=c++14", "-std c++14", "--std=c++14", "--std c++14"}) {
    EXPECT_EQ(parse(line).cxx_standard, "c++14") << line;
  }
  for (const char* line : {"-fmad=false", "--fmad false"}) EXPECT_FALSE(parse(line).fuse_multiply_add) << line;
}

TEST_F(CommandLine, TellsAFlagFromALibraryWithTheSameStart) {
  const Options options = parse("-lineinfo -lm -link -limage,z -m64 -maxrregcount=32");
  EXPECT_TRUE(options.cpu.line_info);
  EXPECT_THAT(options.libraries, ElementsAre("m", "image", "z"));
}

TEST_F(CommandLine, AcceptsFlagsThatOnlyMatterToAGpu) {
  EXPECT_EQ(error_for("-arch=sm_13 -arch native -gencode arch=compute_60,code=sm_60 -G -use_fast_math -Xptxas -v "
                      "--generate-code=arch=compute_80,code=[compute_80,sm_80] -Wno-deprecated-gpu-targets -t4 "
                      "--extended-lambda --expt-relaxed-constexpr --default-stream per-thread -ccbin g++-12 -ftz=true"),
            "accepted");
}

TEST_F(CommandLine, SplitsListsAsNvccDoes) {
  EXPECT_THAT(parse(Words{"-DA,B=1\\,2,C=f(x,y),D=\"p,q\""}).common_flags,
              ElementsAre("-DA", "-DB=1,2", "-DC=f(x,y)", "-DD=\"p,q\""));
  EXPECT_THAT(parse(Words{"-Xcompiler", "-Wall,-fPIC -g", "-Xcompiler=\"-Wl,-z,now\""}).host_flags,
              ElementsAre("-Wall", "-fPIC", "-g", "-Wl,-z,now"));
  EXPECT_THAT(parse("-Xlinker -rpath,/lib").link_flags, ElementsAre("-Xlinker", "-rpath", "-Xlinker", "/lib"));
}

TEST_F(CommandLine, KeepsNvidiasFilesOut) {
  write("toolkit/include/crt/host_config.h", "");
  const Options options = parse(Words{"-I", at("toolkit/include"), "-lcudart", "-lcuda", "-lcublas", "-lcufft",
                                      at("toolkit/libcudart_static.a")});
  EXPECT_THAT(options.common_flags, IsEmpty());
  EXPECT_THAT(options.libraries, IsEmpty());
  EXPECT_EQ(options.inputs.size(), 1U);
  EXPECT_THAT(options.warnings, ElementsAre(HasSubstr("'cufft' is not supported yet")));
}

TEST_F(CommandLine, ReadsResponseFilesHoweverTheyWereSaved) {
  using namespace std::string_literals;
  write("inner", "\xEF\xBB\xBF-DA\r\n\"-Ia b\"\r\n");
  write("wide", "\xFF\xFE-\0D\0B\0"s);
  write("outer", "--options-file '" + at("inner").string() + "'\n");
  EXPECT_THAT(parse(Words{"@" + at("outer").string(), "-optf", at("wide")}).common_flags,
              ElementsAre("-DA", "-Ia b", "-DB"));
  write("loop", "'@" + at("loop").string() + "'");
  EXPECT_THAT(error_for(Words{"-optf", at("loop")}), HasSubstr("includes itself"));
}

TEST_F(CommandLine, SaysWhatIsWrong) {
  for (const auto& [line, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"--use-fast-math", "did you mean '--use_fast_math'"},
           {"-Wall", "write '-Xcompiler -Wall'"},
           {"-march=native", "write '-Xcompiler -march=native'"},
           {"-o", "'-o' needs a value"},
           {"-c=1", "-c takes no value"},
           {"-m32", "takes 64, not '32'"},
           {"--cpu=fast", "--cpu takes portable, native, avx512, avx2, baseline, not 'fast'"},
           {"-arch=volta", "such as sm_80"},
           {"-optix-ir", "use -ptx"},
           {"-ccbin icpx", "or MPI's compiler, not 'icpx'"},
           {"notes.txt", "cannot tell the language of 'notes.txt'"},
           {"absent.cu", "no such file: 'absent.cu'"},
       }) {
    EXPECT_THAT(error_for(line), HasSubstr(message));
  }
  EXPECT_THAT(error_for(Words{"-o", at("a.cu")}), HasSubstr("both an input and the output"));
  EXPECT_THAT(error_for(Words{"-c", at("a.cu"), "-o", "x.o"}), HasSubstr("several sources"));
}

TEST_F(CommandLine, ForwardsUnknownFlagsWhenAsked) {
  EXPECT_THAT(parse("-Wall -forward-unknown-to-host-compiler").host_flags, Contains("-Wall"));
}

TEST(MakeRules, SurviveAwkwardNames) {
  const Paths files = {"a b.cu", "cost$.h", "#1.h", "it's: \"x\".h"};
  DependencyOptions options;
  options.phony_targets = true;
  EXPECT_EQ(parse_make_rule(format_make_rule(options, "a b.o", files)), files);
}

TEST(Diagnostics, FromBothPassesAppearOnce) {
  const std::string common =
      "In file included from a.cu:1:\nb.h:2:3: warning: odd\n    2 | x // error: none\n      | ^\n";
  const std::string device_only = "a.cu:5:1: error: bad\nb.h:1:1: note: here\n";
  EXPECT_EQ(merge_diagnostics(common + "1 warning generated when compiling for host.\n",
                              device_only + common + "1 warning and 1 error generated when compiling for sm_80.\n"),
            common + device_only);
}

}  // namespace
}  // namespace heddle::frontend

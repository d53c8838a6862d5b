// Sources as editors save them, awkward paths, damaged objects, and programs that go past a limit.
#include <unistd.h>

#include "workspace.hpp"

namespace heddle::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

using BadInput = Workspace;

std::string with_line_ends(std::string_view text, std::string_view end) {
  std::string changed;
  for (const char& c : text) changed += c == '\n' ? end : std::string_view(&c, 1);
  return changed;
}

TEST_F(BadInput, SourcesAreMendedHoweverTheyWereSaved) {
  const std::string source = R"(__global__ void set(int* p) { *p = 1; } void go(int* p) { set << <1, 1>> >(p); }
    #include <cstdio>
    #define TWICE(x) \
      (2 * (x))
    struct Point { __device__ Point() {} int x; };
    __global__ void show(int* p) {
      /* NOTE */ __shared__ Point tile[32];
      asm("mov.u32 %0, %laneid; add.u32 %0, %0, 7;" : "=r"(tile[0].x));
    #pragma unroll
      printf("%d %d %d\n", TWICE(tile[0].x), *p, __LINE__);
    }
    int main() {
      int* p;
      cudaMalloc(&p, 4);
      go(p);
      show<<<{1, 1}, 1>>>(p);
      return cudaDeviceSynchronize();
    })";
  std::string latin = source;
  latin.replace(latin.find("NOTE"), 4, "caf\xE9");
  for (const std::string& text : {"\xEF\xBB\xBF" + with_line_ends(latin, "\r\n"), with_line_ends(source, "\r")}) {
    write("a.cu", text);
    EXPECT_THAT(heddlecc({"-run", "--cpu=native", "a.cu"}), Prints("14 1 10\n"));
  }
}

TEST_F(BadInput, EveryFolderAndNameMayBeAwkward) {
  const std::string folder = "l'été \"b\", $(touch x) `touch x` \xE9", name = folder + "/" + std::string(240, 'n');
  write(folder + "/flags", "-DVALUE=(twice(3))");
  write(folder + "/twice.cu", "__device__ int twice(int n) { return 2 * n; }");
  write(name + ".cu", "__device__ int twice(int);\n" + program_printing("VALUE"));
  const std::string here = at(folder);
  const os::Command command = {"HEDDLE_CACHE_DIR=" + here,
                               "TMPDIR=" + here,
                               kBuildRoot / "bin/heddle",
                               "run",
                               "-rdc=true",
                               "-arch=sm_80",
                               "-w",
                               name + ".cu",
                               folder + "/twice.cu",
                               "-optf",
                               folder + "/flags"};
  EXPECT_THAT(run(command), Prints("6\n"));
  write(folder + "/twice.cu", "__device__ int twice(int n) { return n + n + 1; }");
  EXPECT_THAT(run(command), Prints("7\n"));
  EXPECT_FALSE(std::filesystem::exists(at("x")));
}

TEST_F(BadInput, DamagedDeviceCodeIsRefused) {
  write("a.cu", program_printing("1"));
  ASSERT_THAT(heddlecc({"-dc", "a.cu"}), Succeeds());
  std::string object = read("a.o");
  object.at(object.find("BC\xC0\xDE") + 1000) ^= 1;
  write("a.o", object);
  EXPECT_THAT(heddlecc({"a.o"}), FailsWith("the device code in 'a.o' is damaged"));
}

TEST_F(BadInput, ArgumentsMayTakeWhatCudaAllowsAndNoMore) {
  write("a.cu", R"(struct Table { char bytes[SIZE]; };
    __managed__ int last;
    __global__ void take(int index, Table table) { last = table.bytes[index]; }
    int main() {
      static Table table;
      table.bytes[32759] = 7;
      if constexpr (SIZE < 40000) take<<<1, 1>>>(32759, table);
      return cudaDeviceSynchronize() != cudaSuccess || last != 7;
    })");
  EXPECT_THAT(heddlecc({"-run", "--cpu=native", "-DSIZE=32760", "a.cu"}), Succeeds());
  EXPECT_THAT(
      heddlecc({"-c", "-DSIZE=32761", "a.cu"}),
      FailsWith("a.cu: error: the arguments of the kernel 'take(int, Table)' take 32765 bytes, but at most 32764"));
  EXPECT_THAT(heddlecc({"-ptx", "-DSIZE=1L<<32", "a.cu"}), FailsWith("take 4294967300 bytes"));
}

TEST_F(BadInput, RecursionEndsAtTheStacksLimit) {
  write("a.cu", R"(#include <cstdio>
    #include <initializer_list>
    __device__ int descend(const volatile int* above, int depth) {
      const volatile int here = *above + 1;
      if (WAITS) __syncthreads();
      return depth == 0 ? 0 : descend(&here, depth - 1) + here;
    }
    __global__ void start(int depth) { descend(&depth, depth); }
    int main() {
      for (const int depth : {WAITS ? 1000 : 50000, 1 << 30}) {
        start<<<1, 2>>>(depth);
        puts(cudaGetErrorName(cudaDeviceSynchronize()));
      }
      puts(heddleGetLastErrorMessage());
    })");
  for (const char* flag : {"-DWAITS=0", "-DWAITS=1"}) {
    EXPECT_THAT(
        heddlecc({"-run", "--cpu=native", flag, "a.cu"}),
        Prints(AllOf(HasSubstr("cudaSuccess\ncudaErrorHardwareStackError\n"), HasSubstr("cudaLimitStackSize"))));
  }
}

TEST_F(BadInput, AProgramThatHasClosedItsStandardStreamsCanRunTheCompiler) {
  const auto run_closed = [] {
    close_range(0, 2, 0);
    const os::Finished finished = os::run({kBuildRoot / "bin/heddlecc", "--no-such-flag"});
    _exit(finished.output.empty() && !finished.errors.empty() ? 0 : 1);
  };
  EXPECT_EXIT(run_closed(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace heddle::test

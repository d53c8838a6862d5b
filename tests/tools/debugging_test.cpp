// Kernels under gdb, and the names that profilers give them.
#include <algorithm>

#include "workspace.hpp"

namespace heddle::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string kKernels = kSourceRoot / "tests/tools/debugged/kernels.cu";
const std::string kUnoptimised = kSourceRoot / "tests/tools/debugged/unoptimised.cu";

/// The line of kKernels that ends in this comment, as gdb names it.
std::string line(const std::string& comment) {
  const std::string text = os::read_file(kKernels);
  const std::string before = text.substr(0, text.find("// " + comment + "\n"));
  return "kernels.cu:" + std::to_string(std::ranges::count(before, '\n') + 1);
}

MATCHER_P(HasInOrder, parts, "") {
  std::size_t position = 0;
  for (const std::string& part : parts) {
    position = arg.find(part, position);
    if (position == std::string::npos) {
      *result_listener << "which lacks '" << part << "'";
      return false;
    }
    position += part.size();
  }
  return true;
}

auto Shows(const std::vector<std::string>& parts) { return HasInOrder(parts); }

class Gdb : public Workspace {
 protected:
  void SetUp() override {
    const os::Finished trial = run({"gdb", "-nx", "-batch", "-ex", "run", "/bin/true"});
    if (trial.status != 0) GTEST_SKIP() << "gdb is missing, or may not trace a process here: " << trial.errors;
  }

  /// All that gdb prints for `commands`.
  std::string debug(const os::Command& commands) const {
    os::Command command = {"HEDDLE_DEVICE=cpu", "HEDDLE_THREADS=1", "gdb", "-nx", "-batch"};
    for (const std::string& word : commands) command.insert(command.end(), {"-ex", word});
    const os::Finished finished = run(join(command, {"./a.out"}));
    return finished.output + finished.errors;
  }
};

TEST_F(Gdb, StopsAtOneThreadAndPrintsEachKindOfVariable) {
  ASSERT_THAT(heddlecc({"-G", "-g", kKernels}), Succeeds());
  EXPECT_THAT(debug({"break " + line("store") + " if threadIdx.x == 5 && blockIdx.x == 1", "run", "p threadIdx",
                     "p blockIdx", "p blockDim", "p gridDim", "p count", "p range.high", "p data[index]", "p mirrored",
                     "p bounded", "p tile[1]", "p pairs[2]", "p last_thread", "p launches", "p weights",
                     "p managed_total", "set var bounded = 42", "continue"}),
              Shows({"reverse (data=0x", line("store"), "= {x = 5, y = 0, z = 0}\n", "= {x = 1, y = 0, z = 0}\n",
                     "= {x = 64, y = 1, z = 1}\n", "= {x = 2, y = 1, z = 1}\n", "= 128\n", "= 200\n", "= 69\n",
                     "= 244\n", "= 200\n", "= 130\n", "= {x = 66, y = -66}\n", "= 127\n", "= 7\n", "= {0.5, 2}\n",
                     "= 81\n", "126 96 42 81\n"}));
}

TEST_F(Gdb, StepsOverABarrierAndIntoAFunctionInOneThread) {
  // The flag need not be repeated when device code is linked.
  ASSERT_THAT(heddlecc({"-G", "-dc", kKernels}), Succeeds());
  ASSERT_THAT(heddlecc({"--cpu=native", "kernels.o"}), Succeeds());
  EXPECT_THAT(debug({"break reverse if threadIdx.x == 3 && blockIdx.x == 0", "run", "step", "p index", "delete",
                     "advance " + line("barrier"), "next", "p threadIdx.x", "next", "step", "backtrace",
                     "p threadIdx.x", "p range.low", "next", "p raised", "up", "p index"}),
              Shows({"// first", "// second", "= 3\n", "// barrier", "// after barrier", "= 3\n", "// call", "// clamp",
                     "#0  clamp_to (value=120,", "#1 ", "reverse (data=0x", line("call"), "= 3\n", "= 10\n",
                     "// clamped", "= 120\n", "= 3\n"}));
}

TEST_F(Gdb, ShowsRecursionAndLambdasInATemplate) {
  ASSERT_THAT(heddlecc({"-G", "--cpu=native", kKernels}), Succeeds());
  EXPECT_THAT(debug({"tbreak factorial if n == 2", "break " + line("lambda"), "run", "backtrace", "p blockDim.x",
                     "continue", "p value", "p n"}),
              Shows({"#0  factorial (n=2)", "factorial (n=3)", "factorial (n=4)", "recurse<float> (result=0x", "= 1\n",
                     "// lambda", "= 24\n", "= 4\n"}));
}

TEST_F(Gdb, StopsWhereAKernelFailsAndThenLetsTheProgramHandleIt) {
  ASSERT_THAT(heddlecc({"-G", "--cpu=native", kKernels}), Succeeds());
  EXPECT_THAT(debug({"run crash", "p threadIdx.x", "p target", "continue"}),
              Shows({"SIGSEGV", line("crash"), "= 9\n", "= (float *) 0x0\n", "cudaErrorIllegalAddress"}));
  EXPECT_THAT(debug({"run fail", "frame function fail", "p threadIdx.x", "continue"}),
              Shows({"SIGTRAP", line("assertion"), "= 3\n", "cudaErrorAssert"}));
}

TEST_F(Gdb, NamesTheLineOfACrashInVectorCode) {
  ASSERT_THAT(heddlecc({"-lineinfo", "--cpu=native", kKernels}), Succeeds());
  EXPECT_THAT(debug({"run crash"}), Shows({"SIGSEGV", line("crash")}));
}

TEST_F(Gdb, IsStartedByHeddleRun) {
  const std::string script = R"(printf 'run\np threadIdx.x\n' | "$0" run --gdb "$1" -- crash)";
  EXPECT_THAT(run({kSharedCache, "sh", "-c", script, kBuildRoot / "bin/heddle", kKernels}).output,
              Shows({"SIGSEGV", line("crash"), "= 9\n"}));
}

using Debugging = Workspace;

TEST_F(Debugging, ChangesNoResult) {
  const os::Command build = {"-run", "--cpu=native", "--gpu=none", kUnoptimised};
  const os::Finished optimised = heddlecc(build);
  ASSERT_THAT(optimised, Prints(HasSubstr("first 128\nfirst 129\nsecond 129\nsecond 128\n")));
  EXPECT_THAT(heddlecc(join({"-G"}, build)), Prints(optimised.output));
}

TEST_F(Debugging, StillReportsWhatCannotRun) {
  write("undefined.cu", "__device__ int missing();\n__global__ void call(int* x) { *x = missing(); }\n");
  EXPECT_THAT(heddlecc({"-G", "-c", "undefined.cu"}),
              FailsWith("undefined.cu:2: error: the device function 'missing()'"));
}

TEST_F(Debugging, OnlyGSlowsKernels) {
  const auto report = [&](const os::Command& flags) {
    return heddlecc(join(flags, {"-c", "--cpu=native", "--gpu=none", "--cpu-report", kKernels})).errors;
  };
  EXPECT_THAT(report({"-G"}), AllOf(HasSubstr("-G builds it for a debugger"), Not(HasSubstr(": vectorised"))));
  const std::string plain = report({});
  EXPECT_THAT(plain, HasSubstr(": vectorised"));
  EXPECT_EQ(report({"-g", "-lineinfo"}), plain);
  EXPECT_EQ(report({"-G", "-dopt=on"}), plain);
}

// perf gives a sample to the symbol whose range holds it, and demangles the name.
TEST_F(Debugging, KernelsHaveSizedSymbolsThatNameThem) {
  write("only.cu", R"(
    template <int kSize>
    __global__ void smooth(float* data) {
      __shared__ float tile[kSize];
      tile[threadIdx.x] = data[threadIdx.x];
      __syncthreads();
      data[threadIdx.x] = expf(tile[kSize - 1 - threadIdx.x]);
    }
    int main(int count, char**) { smooth<64><<<1, count>>>(nullptr); }
  )");
  for (const char* flag : {"-O2", "--cpu-mode=threads", "-G"}) {
    ASSERT_THAT(heddlecc({flag, "only.cu"}), Succeeds());
    EXPECT_THAT(run({"nm", "--demangle", "--print-size", "a.out"}),
                Prints(ContainsRegex("[0-9a-f]{16} [0-9a-f]{16} t void smooth<64>\\(float\\*\\) \\[clone ")))
        << flag;
  }
}

}  // namespace
}  // namespace heddle::test

// Which block shapes and arguments the compiler learns from a source's launches.
#include "workspace.hpp"

namespace heddle::test {
namespace {

class LaunchSites : public Workspace {
 protected:
  /// What the report says after the number of lanes, given the body of a function that launches `k`.
  std::string shapes(const std::string& launches) {
    write("a.cu",
          "template <int N = 0> __global__ void k(int* p) { p[threadIdx.x] = N; }\n"
          "template <int N> void launch(int* p) { k<<<1, N>>>(p); }\n"
          "void pass_on(int* p, dim3 block) { k<<<1, block>>>(p); }\n"
          "void f(int* p, int n) {\n" +
              launches + "\n}\n");
    return tuning();
  }

  /// The same, given code that launches a kernel with two integers and a struct.
  std::string constants(const std::string& code) {
    write("a.cu",
          "struct Size { int* unused; short x; long y; };\n"
          "__global__ void k(long* p, int a, bool b, Size s) { p[threadIdx.x] = a + b + s.x * s.y; }\n" +
              code);
    return tuning();
  }

 private:
  std::string tuning() {
    const std::string report = heddlecc({"-c", "a.cu", "--cpu=avx2", "--gpu=none", "--cpu-report"}).errors;
    const std::size_t start = report.find(" lanes");
    return start == std::string::npos ? report : report.substr(start, report.find('\n', start) - start);
  }
};

TEST_F(LaunchSites, FollowsVariablesThatKeepTheirValue) {
  EXPECT_EQ(shapes("int threads = 64; dim3 block(threads / 2, 4); [&] { k<<<n, block>>>(p); }();"),
            " lanes, tuned for 32x4x1");
  EXPECT_EQ(shapes("launch<96>(p); k<<<1, dim3{16, 2, 2}>>>(p);"), " lanes, tuned for 16x2x2, tuned for 96x1x1");
}

TEST_F(LaunchSites, FollowsAParameterIfEveryCallAgrees) {
  EXPECT_EQ(shapes("pass_on(p, dim3(8, 8)); pass_on(p, {8, 8});"), " lanes, tuned for 8x8x1");
  EXPECT_EQ(shapes("pass_on(p, 64); pass_on(p, n);"), " lanes");
}

TEST_F(LaunchSites, LeavesWhatMayChangeOrCannotLaunch) {
  EXPECT_EQ(shapes("dim3 block(32); block.y = n; k<<<1, block>>>(p); int t = 64; t += n; k<<<1, t>>>(p);"), " lanes");
  EXPECT_EQ(shapes("k<<<1, 2048>>>(p); k<<<1, 0>>>(p); k<<<1, -1>>>(p); int t = t; k<<<1, t>>>(p);"), " lanes");
}

TEST_F(LaunchSites, FindsTheIntegersThatEveryLaunchPasses) {
  EXPECT_EQ(constants("void f(long* p, int n) { int a = 1 << 4; Size s{0, 2, a}; k<<<1, n>>>(p, a * 2, true, s); }"),
            " lanes, constant arguments: 4");
  EXPECT_EQ(constants("void f(long* p, int n) { k<<<1, n>>>(p, 1, n, {0, 2, 3}); k<<<1, n>>>(p, 2, n, {0, 2, n}); }"),
            " lanes, constant arguments: 1");
  EXPECT_EQ(constants("void f(long* p, int n) { Size s{0, 2, 3}; s.y = n; k<<<1, n>>>(p, n, n, s); }"), " lanes");
}

TEST_F(LaunchSites, ExpectsOtherFilesToCallAPublicFunctionWithOtherArguments) {
  const std::string launcher = "void f(long* p, int a, int n, Size s) { k<<<1, n>>>(p, a, n, s); }\n";
  const std::string caller = "(int n, char** v) { f(nullptr, 7, n, *(Size*)v); return 0; }";
  EXPECT_EQ(constants(launcher + "int g" + caller), " lanes");
  EXPECT_EQ(constants("static " + launcher + "int g" + caller), " lanes, constant arguments: 1");
  EXPECT_EQ(constants(launcher + "int main" + caller), " lanes, constant arguments: 1");
}

TEST_F(LaunchSites, AKernelStillTakesOtherArgumentsFromAnotherFile) {
  write("window.h", "struct Window { short taps; long step; };\n__global__ void k(long* p, int scale, Window w);\n");
  write(
      "a.cu",
      "#include \"window.h\"\n"
      "__global__ void k(long* p, int scale, Window w) { p[threadIdx.x] = scale * (w.taps + threadIdx.x * w.step); }\n"
      "void foreseen(long* p) { k<<<1, 64>>>(p, -5, Window{3, 2}); }\n");
  write("main.cu",
        "#include <cstdio>\n#include \"window.h\"\n"
        "int main() {\n"
        "  long* p; cudaMallocManaged(&p, 512);\n"
        "  for (int i = 0; i < 4; ++i) {\n"
        "    k<<<1, 64>>>(p, i == 1 ? 5 : -5, Window{short(i == 2 ? 4 : 3), i == 3 ? (1l << 32) + 2 : 2});\n"
        "    cudaDeviceSynchronize(); printf(\"%ld \", p[1]);\n"
        "  }\n"
        "}\n");
  ASSERT_EQ(heddlecc({"a.cu", "main.cu", "--gpu=none", "--cpu=native", "-o", "program"}).status, 0);
  EXPECT_EQ(run({"./program"}).output, "-25 25 -30 -21474836505 ");
}

}  // namespace
}  // namespace heddle::test

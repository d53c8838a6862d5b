// Which block shapes the compiler learns from a source's launches.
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

}  // namespace
}  // namespace heddle::test

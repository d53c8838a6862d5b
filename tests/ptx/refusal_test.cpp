// What a user is told about inline PTX that cannot run.
#include "../tools/workspace.hpp"

namespace heddle::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

using InlinePtx = Workspace;

TEST_F(InlinePtx, EachRefusalHasItsLineAndReasonAndCostsOnlyItsKernel) {
  const std::pair<std::string, std::string> cases[] = {
      {"wgmma.fence.sync.aligned;", "the instruction 'wgmma.fence.sync.aligned' is not supported"},
      {"mov.u32 %0, 1; add.odd.u32 %0, %0, 1;", "'add.odd.u32' is not supported with '.odd'"},
      {"add.u32 %0, %0;", "'add.u32' has too few operands"},
      {"add.u32 %0, %0, 1, 2;", "'add.u32' has too many operands"},
      {"mov.u32 %0, %%clusterid.x;", "reads '%clusterid.x', which is not supported"},
      {"mov.u32 %0, nothing;", "reads 'nothing', which is not a register"},
      {"mov.u32 3, %0;", "writes to what is not a register"},
      {"ld.v4.u32 {%0, %0}, [0];", "needs a vector of length 4"},
      {"ld.u32 %0, %0;", "needs an address in brackets"},
      {"bar.sync 1, 64;", "'bar.sync' is not supported with a count of threads"},
      {"vadd2.u32.u32.u32 %0, %0.h94, %0, %0;", "cannot select '.h94'"},
      {"bra elsewhere;", "the label 'elsewhere' is not in the same asm statement"},
      {".shared .u32 x;", "the directive '.shared' is not supported"},
      {"add.u32 %0, %0 1;", "expected ';' before '1;'"},
      {"add.u32 %0, %0, 1 / 0;", "a constant is divided by zero"},
      {"add.u32 %0, %0, " + std::string(100, '('), "a constant is nested too deeply"},
  };
  std::string source;
  for (size_t i = 0; i < std::size(cases); ++i) {
    source += "__global__ void k" + std::to_string(i) + "(int* p) { asm volatile(\"" + cases[i].first +
              "\" : \"+r\"(*p)); }\n";
  }
  write("refused.cu", source + R"(#include <cstdio>
      __device__ void unreached() { asm volatile("tcgen05.commit;"); }
      __global__ void sound() { int n; asm("mov.u32 %0, %nctaid.x; add.u32 %0, %0, %laneid;" : "=r"(n)); printf("%d ", n); }
      int main() {
        k0<<<1, 1>>>(nullptr);
        const bool refused = cudaGetLastError() != cudaSuccess;
        sound<<<1, 2>>>();
        cudaDeviceSynchronize();
        printf("%d", refused);
      })");

  const os::Finished build = heddlecc({"refused.cu", "-o", "refused"});
  ASSERT_EQ(build.status, 0) << build.errors;
  for (size_t i = 0; i < std::size(cases); ++i) {
    EXPECT_THAT(build.errors,
                ContainsRegex("refused.cu:" + std::to_string(i + 1) + ": warning: [^\n]*" + cases[i].second));
  }
  EXPECT_THAT(build.errors, Not(HasSubstr("tcgen05")));
  EXPECT_EQ(run({"./refused"}).output, "1 2 1");
}

}  // namespace
}  // namespace heddle::test

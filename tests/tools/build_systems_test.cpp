// Projects of several files, built as they would be with nvcc.
#include "workspace.hpp"

namespace heddle::test {
namespace {

namespace fs = std::filesystem;

const std::string kCompiler = kBuildRoot / "bin/heddlecc";

class Project : public Workspace {
 protected:
  Project() { fs::copy(kSourceRoot / "tests/tools/project", at("."), fs::copy_options::recursive); }

  const std::string expected_ = "sum 499500, largest 999, scaled sum 1498500\n";
};

TEST_F(Project, BuildsWithMake) {
  const os::Command make = {kSharedCache, "make", "--silent", "NVCC='" + kCompiler + "'"};
  // The Makefile asks for a GPU architecture, which draws a warning on a machine without NVIDIA's libdevice.
  const os::Finished built = run(make);
  ASSERT_EQ(built.status, 0) << built.errors;
  EXPECT_THAT(run({"./statistics"}), Prints(expected_));

  EXPECT_EQ(run(join(make, {"--question"})).status, 0);
  EXPECT_EQ(run(join(make, {"--question", "--what-if=include/reduce.cuh"})).status, 1);
}

TEST_F(Project, BuildsWithCMake) {
  for (const os::Command& words : {os::Command{"-B", "out", "-GNinja", "-DCMAKE_CUDA_COMPILER=" + kCompiler,
                                               "-DCMAKE_C_COMPILER=clang-22", "-DCMAKE_CXX_COMPILER=clang++-22"},
                                   {"--build", "out"}}) {
    const os::Finished step = run(join({kSharedCache, "cmake"}, words));
    ASSERT_EQ(step.status, 0) << step.output << step.errors;
  }
  EXPECT_THAT(run({"out/statistics"}), Prints(expected_));
}

/// Two files that share a function, variables and a kernel, and that each have a private kernel of the same name.
class DeviceLink : public Workspace {
 protected:
  DeviceLink() {
    write("library.cu", R"(
      __device__ int offset = 1;
      inline __device__ int only_for_the_host = 4;
      static __device__ int own = 20;
      __device__ int shifted(int x) { return x + offset; }
      __global__ void twice(int* x) { *x *= 2; }
      static __global__ void step(int* x) { *x += own; }
      int library_step(int* x) {
        step<<<1, 1>>>(x);
        int value = 0;
        cudaMemcpyFromSymbol(&value, only_for_the_host, sizeof value);
        return value;
      })");
    write("main.cu", R"(#include <cstdio>
      extern __device__ int offset;
      static __device__ int own;
      __device__ int shifted(int x);
      __global__ void twice(int* x);
      int library_step(int* x);
      static __global__ void step(int* x) { *x = shifted(own); }
      int main() {
        int value = 100, *x;
        cudaMalloc(&x, sizeof value);
        cudaMemcpyToSymbol(offset, &value, sizeof value);
        cudaMemcpyToSymbol(own, &(value = 3), sizeof value);
        step<<<1, 1>>>(x);
        const int constant = library_step(x);
        twice<<<1, 1>>>(x);
        cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost);
        printf("%d %d", value, constant);
        return cudaGetLastError();
      })");
  }

  const std::string expected_ = "246 4";
};

TEST_F(DeviceLink, InOneCommand) {
  EXPECT_THAT(heddlecc({"-run", "-rdc=true", "main.cu", "library.cu"}), Prints(expected_));
  EXPECT_THAT(heddle({"run", "-rdc=true", "main.cu", "library.cu"}), Prints(expected_));
}

TEST_F(DeviceLink, FromObjectsAndArchives) {
  ASSERT_THAT(heddlecc({"-dc", "main.cu", "library.cu"}), Succeeds());
  ASSERT_THAT(heddlecc({"-lib", "library.o", "-o", "libparts.a"}), Succeeds());
  EXPECT_THAT(heddlecc({"-run", "main.o", "-L.", "-lparts", "libparts.a"}), Prints(expected_));

  ASSERT_THAT(heddlecc({"-dlink", "main.o", "library.o", "-o", "device.o"}), Succeeds());
  EXPECT_THAT(heddlecc({"-run", "main.o", "library.o", "device.o"}), Prints(expected_));

  const os::Command link = {"clang++-22", "main.o", "library.o", kBuildRoot / "lib/libheddle.a", "-o", "other"};
  EXPECT_THAT(run(link), FailsWith("undefined"));
  ASSERT_THAT(run(join(link, {"device.o", kBuildRoot / "lib/libheddle.a"})), Succeeds());
  EXPECT_THAT(run({"./other"}), Prints(expected_));
}

TEST_F(DeviceLink, NamesWhatIsDefinedTwice) {
  write("again.cu", "__device__ int shifted(int x) { return x; }");
  EXPECT_THAT(heddlecc({"-rdc=true", "main.cu", "library.cu", "again.cu"}), FailsWith("defines 'shifted(int)'"));
}

}  // namespace
}  // namespace heddle::test

// heddlecc, as a build would call it.
#include "workspace.hpp"

namespace heddle::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

using Heddlecc = Workspace;

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST_F(Heddlecc, ProgramsNeedOnlyTheSystemsLibraries) {
  write("a.cu", program_printing("expf(threadIdx.x)"));
  ASSERT_THAT(heddlecc({"a.cu", "-L/usr/local/cuda/lib64", "-lcudart", "-lcuda"}), Succeeds());
  EXPECT_THAT(run({"./a.out"}), Prints("1\n"));
  EXPECT_THAT(run({"ldd", "a.out"}), Prints(AllOf(HasSubstr("libc.so"), Not(ContainsRegex("LLVM|clang|libcu|libnv")))));
}

TEST_F(Heddlecc, ObjectsHaveNoGlobalSymbolOfNvidias) {
  write("a.cu", "__device__ int value;\n" + program_printing("value"));
  ASSERT_THAT(heddlecc({"-c", "a.cu"}), Succeeds());
  EXPECT_THAT(run({"nm", "--extern-only", "a.o"}),
              Prints(AllOf(HasSubstr(" heddle_cudaLaunchKernel"), Not(ContainsRegex(" _*cuda")))));
}

TEST_F(Heddlecc, OneSourceCanBeLinkedTwiceWithDifferentMacros) {
  write("part.cu", R"(#include <cstdio>
    static __global__ void show() { printf("%d\n", VALUE); }
    void NAME() { show<<<1, 1>>>(); cudaDeviceSynchronize(); })");
  write("main.cpp", "void one(); void two(); int main() { one(); two(); }");
  ASSERT_THAT(heddlecc({"-c", "part.cu", "-DNAME=one,VALUE=1", "-o", "one.o"}), Succeeds());
  ASSERT_THAT(heddlecc({"-lib", "part.cu", "-DNAME=two,VALUE=2", "-o", "libtwo.a"}), Succeeds());
  EXPECT_THAT(heddlecc({"-run", "main.cpp", "one.o", "-L.", "-ltwo"}), Prints("1\n2\n"));
}

TEST_F(Heddlecc, BuildsASharedLibrary) {
  write("part.cu", R"(
    __global__ void triple(int* value) { *value *= 3; }
    void triple_on_device(int* value) { triple<<<1, 1>>>(value); })");
  write("main.cpp", R"(#include <cuda_runtime.h>
    #include <cstdio>
    void triple_on_device(int*);
    int main() {
      int value = 14, *copy;
      cudaMalloc(&copy, sizeof value);
      cudaMemcpy(copy, &value, sizeof value, cudaMemcpyHostToDevice);
      triple_on_device(copy);
      cudaMemcpy(&value, copy, sizeof value, cudaMemcpyDeviceToHost);
      std::printf("%d\n", value);
      return cudaGetLastError();
    })");
  ASSERT_THAT(heddlecc({"-shared", "-Xcompiler", "-fPIC", "part.cu", "-o", "libpart.so"}), Succeeds());
  EXPECT_THAT(heddlecc({"-run", "main.cpp", "libpart.so", "-Xlinker", "-rpath,."}), Prints("42\n"));
}

TEST_F(Heddlecc, TakesAwkwardPathsAsTheyAre) {
  const std::string folder = "my 'été' \"files\", $(touch x); #1";
  write(folder + "/value.h", "#define VALUE 5\n");
  write(folder + "/a b.cu", "\xEF\xBB\xBF// caf\xE9\r\n#include <value.h>\r\n" + program_printing("VALUE"));
  ASSERT_THAT(heddlecc({"-c", folder + "/a b.cu", "-I", folder, "-MMD", "-o", folder + "/a b.o"}), Succeeds());
  EXPECT_THAT(heddlecc({"-run", folder + "/a b.o", "-o", folder + "/a b"}), Prints("5\n"));
  EXPECT_FALSE(fs::exists(at("x")));
}

TEST_F(Heddlecc, GivesEachDiagnosticOnceAndLeavesNothingBehind) {
  write("a.cu", "void host_only();\n__global__ void kernel() { host_only(); }\nint main() { return absent; }\n");
  fs::create_directory(at("tmp"));
  const os::Finished result = run({"TMPDIR=tmp", kBuildRoot / "bin/heddlecc", "-c", "a.cu"});
  EXPECT_THAT(result, FailsWith("a.cu:3:21: error: use of undeclared identifier 'absent'"));
  EXPECT_THAT(result, FailsWith("a.cu:2:28: error: "));
  EXPECT_EQ(occurrences(result.errors, "error: "), 2U) << result.errors;
  EXPECT_FALSE(fs::exists(at("a.o")));
  EXPECT_TRUE(fs::is_empty(at("tmp")));
}

TEST_F(Heddlecc, MendingHidesNoRealError) {
  write("a.cu",
        "int host_only();\n__host__ __device__ int both() { return host_only(); }\n"
        "__global__ void kernel() { both(); }\nint main() { kernel << <1, 1>> >(); }\n");
  const std::string source = read("a.cu");
  const os::Finished result = heddlecc({"-c", "a.cu"});
  EXPECT_THAT(result, FailsWith("a.cu:2:"));
  EXPECT_EQ(occurrences(result.errors, "error: "), 1U) << result.errors;
  EXPECT_EQ(read("a.cu"), source);
}

TEST_F(Heddlecc, ListsHeadersThatOnlyOnePassReads) {
  write("device.h", "");
  write("host.h", "");
  write("a.cu", "#ifdef __CUDA_ARCH__\n#include \"device.h\"\n#else\n#include \"host.h\"\n#endif\n");
  EXPECT_THAT(heddlecc({"-MM", "a.cu", "-MT", "out/a.o"}), Prints("out/a.o: \\\n  a.cu \\\n  host.h \\\n  device.h\n"));
}

TEST_F(Heddlecc, DefinesNvccsMacros) {
  write("a.cu", "is __CUDACC__ __NVCC__ __CUDACC_VER_MAJOR__ __CUDA_ARCH__ __cplusplus FROM_HOST\n");
  EXPECT_THAT(heddlecc({"-E", "a.cu", "-arch=sm_35", "-Xcompiler", "-DFROM_HOST=7"}),
              Prints(HasSubstr("is 1 1 13 800 201703L 7\n")));
}

TEST_F(Heddlecc, HeadersServeEveryStandard) {
  write("a.cu", program_printing("__cplusplus / 100"));
  EXPECT_THAT(heddlecc({"-run", "--cpu=native", "-std=c++11", "a.cu"}), Prints("2011\n"));
  EXPECT_THAT(heddlecc({"-run", "--cpu=native", "-std=c++20", "a.cu"}), Prints("2020\n"));
}

TEST_F(Heddlecc, FusesMultiplyAndAddUnlessToldNotTo) {
  // The product is 1 + 2^-12 + 2^-26, whose last term a float cannot hold.
  write("a.cu", "__device__ float x = 1 + 0x1p-13f, y = -1 - 0x1p-12f;\n" + program_printing("(x * x + y) * 0x1p26f"));
  EXPECT_THAT(heddlecc({"-run", "a.cu"}), Prints("1\n"));
  EXPECT_THAT(heddlecc({"-run", "a.cu", "--fmad=false"}), Prints("0\n"));
}

TEST_F(Heddlecc, PrecompiledHeadersChangeNothing) {
  write("a.cu",
        "#include <cassert>\n#include <cmath>\n__global__ void k(float* x) { assert(x); *x = std::exp(*x) * SCALE; }");
  for (const char* macros : {"-DSCALE=2", "-DSCALE=3,NDEBUG"}) {
    const os::Command command = {kBuildRoot / "bin/heddlecc", "-c", "--cpu=baseline", "-MD", macros, "a.cu"};
    ASSERT_THAT(run(join({"HEDDLE_CACHE_DIR=/proc/none"}, command)), Succeeds());
    const std::string object = read("a.o");
    ASSERT_THAT(run(command), Succeeds());
    EXPECT_TRUE(read("a.o") == object) << macros;
    EXPECT_THAT(read("a.d"), AllOf(testing::StartsWith("a.o: \\\n  a.cu"), HasSubstr("cuda_runtime.h"),
                                   Not(ContainsRegex("\\.pch|precompiled"))));
  }
}

TEST_F(Heddlecc, HostCodeMayUseOpenMp) {
  write("a.cu", R"(#include <omp.h>
    int main() {
      int sum = 0;
      #pragma omp parallel num_threads(3) reduction(+ : sum)
      sum += omp_get_thread_num();
      return sum != 0 + 1 + 2;
    })");
  const os::Finished compiled = heddlecc({"-c", "a.cu", "-Xcompiler", "-fopenmp"});
  if (compiled.errors.find("install the package libomp") != std::string::npos) GTEST_SKIP() << compiled.errors;
  ASSERT_THAT(compiled, Succeeds());
  EXPECT_THAT(heddlecc({"-run", "a.o", "-lgomp"}), Succeeds());
}

TEST_F(Heddlecc, OpenMpsHeaderNeedsNoFlag) {
  write("a.CU", "#include <omp.h>\nomp_lock_t lock;\n__global__ void k() {}\n");
  EXPECT_THAT(heddlecc({"-c", "--cpu=baseline", "a.CU"}), Succeeds());
}

TEST_F(Heddlecc, ACCompilerCanLinkThroughTheToolkitFolder) {
  write("a.cu", "#include <nvToolsExt.h>\n__device__ double x = 3;\n" + program_printing("pow(x, x) + 0.5"));
  ASSERT_THAT(heddlecc({"-c", "--cpu=native", "a.cu"}), Succeeds());
  ASSERT_THAT(run({"clang-22", "a.o", "-L", kBuildRoot / "cuda/lib64", "-lcuda", "-lcudart", "-lnvToolsExt"}),
              Succeeds());
  EXPECT_THAT(run({"./a.out"}), Prints("27\n"));
}

TEST_F(Heddlecc, WritesGpuCodeForTheDriverApi) {
  write("a.cu", "extern \"C\" __global__ void add_one(int* x) { ++*x; }\n");
  ASSERT_THAT(heddlecc({"-ptx", "-arch=sm_60", "a.cu"}), Succeeds());
  EXPECT_THAT(read("a.ptx"), AllOf(HasSubstr(".target sm_75"), HasSubstr(".entry add_one(")));
  EXPECT_THAT(heddlecc({"-ptx", "-arch=all", "a.cu"}), FailsWith("takes one architecture"));
  EXPECT_THAT(
      run({kSharedCache, "HEDDLE_CUDA_ROOT=" + at("none").string(), kBuildRoot / "bin/heddlecc", "-cubin", "a.cu"}),
      FailsWith("-cubin needs NVIDIA's ptxas"));

  const os::Finished bundled = heddlecc({"-fatbin", "-arch=sm_86", "a.cu", "-o", "bundle"});
  if (bundled.errors.find("needs NVIDIA's") != std::string::npos) GTEST_SKIP() << bundled.errors;
  ASSERT_THAT(bundled, Succeeds());
  EXPECT_THAT(read("bundle"), testing::StartsWith("\x50\xed\x55\xba"));
  ASSERT_THAT(heddlecc({"-cubin", "a.cu"}), Succeeds());
  EXPECT_THAT(read("a.cubin"), testing::StartsWith("\177ELF"));
}

TEST_F(Heddlecc, MuchPrivateDataCrossesABarrierAndTooMuchIsRefusedAtLaunch) {
  write("a.cu", R"(#include <assert.h>
    #include <sys/resource.h>

    template <int kWords>
    __global__ void keep(int* out, int step) {
      int words[kWords];
      for (int i = 0; i < kWords; i += step) words[i] = threadIdx.x + i;
      __syncthreads();
      out[threadIdx.x] = words[threadIdx.x % 8 * step];
    }

    int main() {
      const rlimit small_stack = {1 << 20, 1 << 20};
      setrlimit(RLIMIT_STACK, &small_stack);
      int* out;
      cudaMallocManaged(&out, 1024 * sizeof(int));

      keep<1 << 28><<<1, 1024>>>(out, 1 << 20);
      assert(cudaGetLastError() != cudaSuccess);

      keep<1 << 14><<<1, 1024>>>(out, 1000);
      assert(cudaDeviceSynchronize() == cudaSuccess && out[1023] == 1023 + 7000);
    })");
  const os::Finished finished = heddlecc({"-run", "--cpu=native", "a.cu"});
  EXPECT_EQ(finished.status, 0) << finished.errors;
  EXPECT_THAT(finished.errors, HasSubstr("bytes for its local arrays"));
}

TEST_F(Heddlecc, CompilesMasksLongerThanARegister) {
  write("a.cu", R"(__global__ void order(unsigned* data) {
      __shared__ unsigned keys[1024];
      keys[threadIdx.x] = data[threadIdx.x];
      keys[threadIdx.x + 512] = data[threadIdx.x + 512];
      for (unsigned gap = 512; gap > 0; gap /= 2) {
        __syncthreads();
        const unsigned low = 2 * threadIdx.x - (threadIdx.x & (gap - 1)), a = keys[low], b = keys[low + gap];
        if (a > b) keys[low] = b, keys[low + gap] = a;
      }
      __syncthreads();
      data[threadIdx.x] = keys[threadIdx.x];
    }
    void launch(unsigned* data) { order<<<1, 512>>>(data); })");
  EXPECT_THAT(heddlecc({"-c", "--cpu=avx512", "--gpu=none", "a.cu"}), Succeeds());
}

TEST_F(Heddlecc, ReportsHowEachKernelWasCompiled) {
  write("a.cu",
        "__global__ void pick(float* out, const float* in, const int* from) {\n"
        "  out[threadIdx.x] = in[from[threadIdx.x]];\n}\n");
  const os::Command command = {"-c", "a.cu", "--cpu=baseline", "--cpu-report"};
  EXPECT_THAT(heddlecc(join(command, {"--cpu-dump=steps"})).errors,
              AllOf(ContainsRegex("a.cu: kernel pick.*: vectorised, [0-9]+ lanes"), HasSubstr("a.cu:2: remark: ")));
  EXPECT_FALSE(fs::is_empty(at("steps")));
  EXPECT_THAT(heddlecc(join(command, {"--cpu-mode=threads"})).errors, HasSubstr("one thread at a time"));
}

}  // namespace
}  // namespace heddle::test

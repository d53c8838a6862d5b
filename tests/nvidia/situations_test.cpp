// Whole programs and tools, on machines whose driver is the stand-in.
#include <sstream>

#include "tools/workspace.hpp"

namespace heddle::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* kOnTheGpu = "5 6 on 0 of 1: Stand-in GPU 0\n";
auto OnTheCpu() { return StartsWith("5 6 on 0 of 1: Heddle CPU"); }

MATCHER_P(FallsBackSaying, text, "") {
  return arg.status == 0 && testing::Value(arg.output, OnTheCpu()) && testing::Value(arg.errors, HasSubstr(text)) &&
         std::ranges::count(arg.errors, '\n') == 1;
}

class Situation : public Workspace {
 protected:
  os::Finished with(const os::Command& variables, const os::Command& command) const {
    const os::Command machine = {kSharedCache, "HEDDLE_DEVICE=auto", "HEDDLE_CUDA_DRIVER=" HEDDLE_STAND_IN,
                                 "CUDA_VISIBLE_DEVICES=0"};
    return run(join(join(machine, variables), command));
  }
  os::Finished situation(const char* name, const os::Command& variables = {}) const {
    return with(variables, {kPrograms / "situations", name});
  }

  const std::filesystem::path kPrograms = kBuildRoot / "tests/nvidia", kHeddle = kBuildRoot / "bin/heddle";
};

TEST_F(Situation, AProgramGetsTheGpuUnlessToldOtherwise) {
  EXPECT_THAT(situation("typical"), Prints(kOnTheGpu));
  EXPECT_THAT(situation("typical", {"HEDDLE_DEVICE=gpu"}), Prints(kOnTheGpu));
  EXPECT_THAT(situation("typical", {"HEDDLE_DEVICE=cpu", "STAND_IN_INIT=803"}), Prints(OnTheCpu()));
  EXPECT_THAT(situation("describe"), Prints("sm_90, 5120 bits, source as for 80\n"));
}

TEST_F(Situation, HavingNoGpuIsSilentUnlessOneWasDemanded) {
  for (const char* machine :
       {"HEDDLE_CUDA_DRIVER=./absent.so", "STAND_IN_INIT=34", "STAND_IN_DEVICES=0", "CUDA_VISIBLE_DEVICES="}) {
    EXPECT_THAT(situation("typical", {machine}), Prints(OnTheCpu())) << machine;
    EXPECT_EQ(situation("typical", {machine, "HEDDLE_DEVICE=gpu"}).status, 1) << machine;
  }
}

TEST_F(Situation, PassingOverAGpuPrintsOneLine) {
  EXPECT_THAT(situation("typical", {"STAND_IN_INIT=803"}), FallsBackSaying("cuInit returned 803"));
  EXPECT_THAT(situation("typical", {"STAND_IN_CAPABILITY=75"}),
              FallsBackSaying("built for compute_80, and this GPU is sm_75"));
  EXPECT_THAT(situation("typical", {"STAND_IN_PTX=70"}), FallsBackSaying("returned 222"));
  EXPECT_THAT(situation("typical", {"STAND_IN_LACKS=cuLaunchKernel"}), FallsBackSaying("no function cuLaunchKernel"));
}

TEST_F(Situation, ADemandedGpuGivesTheSameReasonsAsErrors) {
  EXPECT_EQ(situation("typical", {"HEDDLE_DEVICE=gpu", "STAND_IN_INIT=803"}).output, "cudaErrorSystemDriverMismatch\n");
  EXPECT_EQ(situation("typical", {"HEDDLE_DEVICE=gpu", "STAND_IN_CAPABILITY=75"}).output,
            "cudaErrorNoKernelImageForDevice\n");
}

TEST_F(Situation, ADriverMayLackWhatTheProgramNeverCalls) {
  EXPECT_THAT(situation("typical", {"STAND_IN_LACKS=cuMemAllocManaged"}), Prints(kOnTheGpu));
  EXPECT_EQ(situation("host_memory", {"STAND_IN_LACKS=cuMemAllocManaged"}).status, 1);
}

TEST_F(Situation, ANewThreadUsesThePoolAndLaunches) {
  EXPECT_THAT(situation("new_thread"), Prints(std::string(kOnTheGpu) + kOnTheGpu));
}

TEST_F(Situation, AForkIsHarmlessUntilTheDriverIsInitialised) {
  EXPECT_THAT(situation("fork_first"), Prints(kOnTheGpu));
  EXPECT_THAT(situation("fork_after_counting"),
              Prints(AllOf(HasSubstr("after a fork"), HasSubstr("cudaErrorInitializationError"), EndsWith(kOnTheGpu))));
}

TEST_F(Situation, EveryErrorAfterAFaultNamesItsKernel) {
  EXPECT_THAT(situation("fault"), Prints(ContainsRegex("kernel crash.*reset.*\n.*kernel crash.*reset.*\n"
                                                       "cudaErrorIllegalAddress\n")));
}

TEST_F(Situation, SeveralGpusCopyToEachOtherWhetherOrNotTheyArePeers) {
  EXPECT_THAT(situation("peers", {"STAND_IN_DEVICES=3"}), Prints("1 0 9\n"));
}

TEST_F(Situation, KernelsReachRegisteredPinnedAndManagedMemory) {
  EXPECT_THAT(situation("host_memory"), Prints("3 3 3 3\n"));
}

TEST_F(Situation, RegisteredMemoryMayBeReadOnlyOrAtAnotherAddressForKernels) {
  EXPECT_THAT(situation("registered_memory"), Prints("3 4\n"));
  EXPECT_THAT(situation("registered_memory", {"HEDDLE_DEVICE=cpu"}), Prints("3 4\n"));
  write("registers.cu", R"(
    extern "C" __global__ void append(int* log, int value) { log[++log[0]] = value; }
    int main() {
      static int log[16];
      int* for_kernels = nullptr;
      cudaHostRegister(log, sizeof log, cudaHostRegisterMapped);
      cudaHostGetDevicePointer(&for_kernels, log + 8, 0);
      append<<<1, 1>>>(for_kernels, 3);
      cudaDeviceSynchronize();
      printf("%d %d\n", log[9], for_kernels == log + 8);
    })");
  EXPECT_THAT(with({"STAND_IN_WSL=1"}, {kHeddle, "run", "registers.cu"}), Prints("3 0\n"));
}

TEST_F(Situation, ManagedVariablesThatKernelsWouldFindAtAnotherAddressKeepAProgramOnTheCpu) {
  EXPECT_THAT(situation("typical", {"STAND_IN_WSL=1"}), FallsBackSaying("use cudaMallocManaged"));
}

TEST_F(Situation, ACallAfterTheDriverHasShutDownSaysSoAndIsNoFault) {
  EXPECT_THAT(situation("free_at_exit"), Prints("cudaErrorCudartUnloading\n"));
}

TEST_F(Situation, CopiesAndFillsTakeAnotherLibrarysMemory) { EXPECT_THAT(situation("foreign_memory"), Prints("8\n")); }

TEST_F(Situation, AnyDriverCallMayFailWithoutACrashOrAWrongResult) {
  constexpr int kMoreThanItMakes = 200;
  int failures = 0;
  for (int call = 1; call <= kMoreThanItMakes; ++call) {
    const os::Finished finished = situation("typical", {"STAND_IN_FAIL=" + std::to_string(call)});
    failures += finished.status != 0;
    ASSERT_THAT(finished.output, StartsWith(finished.status == 0 ? "5 6 on" : "cudaError")) << call;
    ASSERT_LE(finished.status, 1) << call;
  }
  EXPECT_GT(failures, 10);
}

TEST_F(Situation, DoctorListsTheCandidatesAndSaysHowToGetLibdevice) {
  const os::Finished finished =
      with({"HEDDLE_CUDA_DRIVER=./absent.so:" HEDDLE_STAND_IN, "HEDDLE_CUDA_ROOT=."}, {kHeddle, "doctor"});
  EXPECT_THAT(finished.output, AllOf(HasSubstr("tried ./absent.so"), ContainsRegex("loaded /.*, for CUDA 13.0"),
                                     HasSubstr("pip install nvidia-nvvm"), HasSubstr("Stand-in GPU 0")));
  EXPECT_THAT(with({"CUDA_VISIBLE_DEVICES="}, {kHeddle, "doctor"}), Prints(HasSubstr("CUDA_VISIBLE_DEVICES is empty")));
}

TEST_F(Situation, HeddleRunBuildsForTheGpuThatIsThere) {
  write("name.cu",
        "__global__ void k() {}\nint main() { cudaDeviceProp p; k<<<1, 1>>>(); cudaGetDeviceProperties(&p, 0); "
        "puts(p.name); return cudaDeviceSynchronize(); }\n");
  EXPECT_THAT(with({}, {kHeddle, "run", "name.cu"}), Prints("Stand-in GPU 0\n"));
}

TEST_F(Situation, ALibrarySharesAProcessWithNvidiasRuntimeInEitherOrder) {
  std::string theirs;
  for (const char* name : {HEDDLE_TOOLKIT "/lib64/libcudart.so.12", HEDDLE_TOOLKIT "/lib64/libcudart.so.13"}) {
    if (std::filesystem::exists(name)) theirs = name;
  }
  if (theirs.empty()) GTEST_SKIP() << "no CUDA toolkit is installed";
  const std::string ours = at("guest.so");
  ASSERT_THAT(
      heddlecc({"-shared", "--cpu=baseline", kSourceRoot / "tests/nvidia/programs/guest_library.cu", "-o", ours}),
      Succeeds());
  for (const char* device : {"HEDDLE_DEVICE=cpu", "HEDDLE_DEVICE=gpu"}) {
    EXPECT_THAT(with({device}, {kPrograms / "two_runtimes", ours, theirs}), Prints("both runtimes work\n"));
    EXPECT_THAT(with({device}, {kPrograms / "two_runtimes", theirs, ours}), Prints("both runtimes work\n"));
  }
}

class WithoutHeddlecc : public Situation {
 protected:
  os::Finished compile(const os::Command& variables) const {
    return with(join({"HEDDLE_COMPILER=./absent", "HEDDLE_CUDA_ROOT=" HEDDLE_TOOLKIT}, variables),
                {kPrograms / "without_heddlecc"});
  }
  static bool has_nvrtc() {
    return std::filesystem::exists(HEDDLE_TOOLKIT "/lib64/libnvrtc.so.13") ||
           std::filesystem::exists(HEDDLE_TOOLKIT "/lib64/libnvrtc.so.12");
  }
  static constexpr const char* kWorks = "7, 64 threads, 16 bytes\nbad.cu:2\n";
};

TEST_F(WithoutHeddlecc, NvrtcCompilesForTheGpu) {
  if (!has_nvrtc()) GTEST_SKIP() << "NVRTC is not installed";
  EXPECT_THAT(compile({}), Prints(kWorks));
  EXPECT_THAT(compile({"STAND_IN_CAPABILITY=200"}), Prints(kWorks)) << "a GPU that NVRTC does not know gets PTX";
}

TEST_F(WithoutHeddlecc, ADriverOlderThanNvrtcGetsACubinOrElseTheErrorHasBothVersions) {
  if (!has_nvrtc()) GTEST_SKIP() << "NVRTC is not installed";
  EXPECT_THAT(compile({"STAND_IN_VERSION=12000", "STAND_IN_PTX=70", "STAND_IN_CUBINS=1"}), Prints(kWorks));
  EXPECT_THAT(compile({"STAND_IN_VERSION=12000", "STAND_IN_PTX=70"}).errors,
              ContainsRegex("returned 222.*NVRTC 1[23]\\.[0-9]+ compiled it, and the driver is for CUDA 12\\.0"));
}

TEST_F(WithoutHeddlecc, TheErrorSaysWhyNvrtcIsNoHelp) {
  EXPECT_THAT(compile({"HEDDLE_DEVICE=cpu"}).errors, AllOf(HasSubstr("no './absent'"), HasSubstr("only for a GPU")));
}

class GpuCode : public Situation {
 protected:
  os::Finished compile(const std::string& source, const os::Command& flags, const std::string& toolkit = ".") const {
    write("k.cu", source);
    return with({"HEDDLE_CUDA_ROOT=" + toolkit},
                join({kBuildRoot / "bin/heddlecc", "--cpu=baseline", "--gpu-dump=dump", "k.cu"}, flags));
  }
  std::vector<std::string> dumped() const {
    std::vector<std::string> names;
    std::error_code absent;
    for (const auto& file : std::filesystem::directory_iterator(at("dump"), absent)) {
      names.push_back(file.path().stem().extension().string().substr(1));
    }
    std::ranges::sort(names);
    return names;
  }
  std::string ptx() const { return read("dump/0-k.compute_80.ptx"); }
  static bool has_toolkit() { return std::filesystem::exists(HEDDLE_TOOLKIT "/bin/ptxas"); }
};

using Names = std::vector<std::string>;

TEST_F(GpuCode, ANativeBuildHasNoneUnlessItNamesAnArchitecture) {
  const std::string source = "__global__ void k() {}";
  EXPECT_THAT(compile(source, {"-c", "--cpu=native"}), Succeeds());
  EXPECT_THAT(compile(source, {"-c", "--gpu=none", "-arch=sm_90"}), Succeeds());
  EXPECT_EQ(dumped(), Names{});
  EXPECT_THAT(compile(source, {"-c", "--cpu=native", "-arch=sm_90"}), Succeeds());
  EXPECT_EQ(dumped(), Names{"compute_90"});
}

TEST_F(GpuCode, WithoutLibdeviceOnlyTheKernelsThatNeedItAreLeftOut) {
  const std::string source =
      "__global__ void plain(float* x) { *x += 1; }\n__global__ void wavy(float* x) { *x = sinf(*x); }\n"
      "int main() { cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); puts(p.name); }";
  EXPECT_THAT(compile(source, {}), Succeeds());
  EXPECT_THAT(ptx(), AllOf(HasSubstr("plain"), Not(HasSubstr("wavy"))));
  const os::Finished ran = with({}, {at("a.out")});
  EXPECT_THAT(ran.output, StartsWith("Heddle CPU"));
  EXPECT_THAT(ran.errors, AllOf(HasSubstr("wavy"), HasSubstr("libdevice was not found")));
  EXPECT_THAT(compile(source, {"-c", "-arch=sm_80"}).errors,
              AllOf(HasSubstr("warning: there is no GPU code for 'wavy(float*)'"), HasSubstr("pip install")));
}

TEST_F(GpuCode, WhatLlvmCannotCompileCostsOnlyTheGpuCode) {
  const std::string source =
      "struct Link { const Link* next; };\nextern __device__ const Link b;\n__device__ const Link a{&b};\n"
      "__device__ const Link b{&a};\n__global__ void k(const Link** out) { *out = a.next; }";
  const os::Finished finished = compile(source, {"-c", "-arch=sm_80"});
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.errors, HasSubstr("warning: LLVM cannot compile this file for sm_80"));
}

TEST_F(GpuCode, HasACubinForEachArchitectureAskedForWithOldOnesRaised) {
  if (!has_toolkit()) GTEST_SKIP() << "no CUDA toolkit is installed";
  EXPECT_THAT(compile("__global__ void k(float* x) { *x = expf(*x); printf(\"%f\", *x); assert(*x); }",
                      {"-c", "-gencode", "arch=compute_52,code=sm_52",
                       "-gencode=arch=compute_86,code=[sm_86,compute_86]", "-arch=sm_90a"},
                      HEDDLE_TOOLKIT),
              Succeeds());
  EXPECT_EQ(dumped(), (Names{"compute_75", "compute_80", "compute_90", "sm_75", "sm_86", "sm_90"}));
}

TEST_F(GpuCode, RoundsAsNvccDoes) {
  if (!has_toolkit()) GTEST_SKIP() << "no CUDA toolkit is installed";
  const std::string fusable = "__global__ void k(float* x) { x[0] = x[1] * x[2] + x[3]; }";
  EXPECT_THAT(compile(fusable, {"-c"}, HEDDLE_TOOLKIT), Succeeds());
  EXPECT_THAT(ptx(), AllOf(HasSubstr("fma.rn.f32"), HasSubstr("ld.global"), Not(HasSubstr("debug"))));
  EXPECT_THAT(compile(fusable, {"-c", "--fmad=false"}, HEDDLE_TOOLKIT), Succeeds());
  EXPECT_THAT(ptx(), AllOf(HasSubstr("mul.rn.f32"), HasSubstr("add.rn.f32")));
  EXPECT_THAT(compile("__global__ void k(float* x) { x[0] = __fadd_rn(__fmul_rn(x[1], x[2]), sqrtf(x[3]) / x[4]); }",
                      {"-c"}, HEDDLE_TOOLKIT),
              Succeeds());
  EXPECT_THAT(ptx(), AllOf(HasSubstr("mul.rn.f32"), HasSubstr("add.rn.f32"), HasSubstr("sqrt.rn.f32"),
                           HasSubstr("div.rn.f32")));
  EXPECT_THAT(compile("#include <cuda_fp16.h>\n"
                      "__global__ void k(__half* x) { x[0] = __hmul_rn(x[1], x[2]) + __hadd_rn(x[3] * x[4], x[5]); }",
                      {"-c"}, HEDDLE_TOOLKIT),
              Succeeds());
  EXPECT_THAT(ptx(), Not(HasSubstr("fma.")));
}

TEST_F(GpuCode, GivesUpAccuracyOnlyAsTheFlagsAllow) {
  if (!has_toolkit()) GTEST_SKIP() << "no CUDA toolkit is installed";
  const std::string source =
      "__global__ void k(float* x) { x[0] = sinf(x[1]) / sqrtf(x[2]); x[3] = __fdiv_rn(x[4], x[5]); }";
  EXPECT_THAT(compile(source, {"-c", "--use_fast_math"}, HEDDLE_TOOLKIT), Succeeds());
  EXPECT_THAT(ptx(), AllOf(HasSubstr("sin.approx.ftz"), HasSubstr("sqrt.approx.ftz"), HasSubstr("div.approx.ftz"),
                           HasSubstr("div.rn.ftz")));
  EXPECT_THAT(compile(source, {"-c", "-prec-div=false", "-maxrregcount=24"}, HEDDLE_TOOLKIT), Succeeds());
  EXPECT_THAT(ptx(), AllOf(HasSubstr("div.full.f32"), HasSubstr("sqrt.rn.f32"), Not(HasSubstr("sin.approx")),
                           HasSubstr(".maxnreg 24")));
}

TEST_F(GpuCode, AccessesMemoryAsNvccDoes) {
  EXPECT_THAT(compile(R"(
    extern "C" {
    __global__ void barrier(int* __restrict__ data, const short* __restrict__ in) {
      data[threadIdx.x] = 111;
      __syncthreads();
      const int next = data[threadIdx.x ^ 1];
      __syncthreads();
      data[threadIdx.x] = next + in[0];
    }
    __global__ void wide(int4* to, const int4* from) { to[threadIdx.x] = from[threadIdx.x]; }
    __global__ void hinted(double* x, char* y) { x[0] = __ldg(x + 1); y[0] = __ldcg(y + 1); }
    __global__ void scoped(int* x) { x[1] = atomicCAS(x, 1, 2) + atomicSub_system(x + 2, 3); }
    __device__ const int table[20000] = {1, 2};
    __global__ void look_up(int* x) { *x = table[*x]; }
    })",
                      {"-c", "-arch=compute_80"}),
              Succeeds());
  EXPECT_THAT(ptx(),
              AllOf(HasSubstr(", 111;"), HasSubstr("ld.global.nc.s16"), HasSubstr("ld.global.v4.b32"),
                    HasSubstr("st.global.v4.b32"), HasSubstr("ld.global.nc.b64"), HasSubstr("ld.volatile.global.b8"),
                    HasSubstr("atom.relaxed.gpu.global.cas"), HasSubstr("atom.sys.add.u32"), Not(HasSubstr(".const"))));
}

TEST_F(GpuCode, AlignsAndCopiesWhatIsCastFromSharedMemoryAsNvccDoes) {
  EXPECT_THAT(compile(R"(__global__ void k(float4* x) {
                           extern __shared__ char tile[];
                           reinterpret_cast<float4*>(tile)[threadIdx.x] = x[threadIdx.x];
                         })",
                      {"-c"}),
              Succeeds());
  EXPECT_THAT(ptx(), AllOf(HasSubstr(".shared .align 16 .b8 tile[]"), HasSubstr("ld.global.v4.b32")));
}

TEST_F(GpuCode, KeepsTheOrderAndTheScopeOfAnAtomic) {
  const auto instructions = [&](const std::string& call) {
    EXPECT_THAT(compile("__global__ void k(int* x) { x[1] = " + call + "; }", {"-c", "-arch=sm_80"},
                        has_toolkit() ? HEDDLE_TOOLKIT : "."),
                Succeeds());
    Names found;
    std::istringstream words(ptx());
    for (std::string word; words >> word;) {
      if (word.starts_with("atom.") || word.starts_with("fence.")) found.push_back(word);
    }
    return found;
  };
  const std::string add = "atom.sys.add.u32", fence = "fence.acq_rel.sys;";
  EXPECT_EQ(instructions("atomicAdd(x, 1)"), Names{"atom.global.add.u32"});
  EXPECT_EQ(instructions("__nv_atomic_fetch_add(x, 1, __NV_ATOMIC_RELAXED)"), Names{add});
  EXPECT_EQ(instructions("__nv_atomic_fetch_add(x, 1, __NV_ATOMIC_RELEASE)"), (Names{fence, add}));
  EXPECT_EQ(instructions("__atomic_fetch_add(x, 1, __ATOMIC_ACQUIRE)"), (Names{add, fence}));
  EXPECT_EQ(instructions("__atomic_fetch_add(x, 1, __ATOMIC_SEQ_CST)"), (Names{"fence.sc.sys;", add, fence}));
}

TEST_F(GpuCode, ConvertsWhatIsOutOfRangeAsNvccDoes) {
  EXPECT_THAT(compile(R"(__device__ int truncated(float x) { return x; }
                         __global__ void k(const float* x, short* narrow, int* wide) {
                           *narrow = *x;
                           *wide = truncated(1e20f);
                         })",
                      {"-c"}),
              Succeeds());
  EXPECT_THAT(ptx(), AllOf(HasSubstr("cvt.rzi.s32.f32"), Not(HasSubstr(".s16.f32")), HasSubstr(", 2147483647;")));
}

TEST_F(GpuCode, LetsAGroupsThreadsMeetFromDifferentBranches) {
  EXPECT_THAT(compile("#include <cooperative_groups.h>\n"
                      "__global__ void k() { cooperative_groups::this_thread_block().sync(); }",
                      {"-c"}),
              Succeeds());
  EXPECT_THAT(ptx(), HasSubstr("barrier.sync"));
}

TEST_F(GpuCode, HasTheCompilersBuiltInMathsAndLargeArguments) {
  if (!has_toolkit()) GTEST_SKIP() << "no CUDA toolkit is installed";
  EXPECT_THAT(compile(R"(struct Large { double numbers[1000]; };
                         __global__ void k(float* x, Large large) {
                           x[0] = __builtin_expf(x[1]) + __builtin_fmodf(x[2], x[3]);
                           x[4] = __builtin_pow(large.numbers[0], __builtin_sin(large.numbers[999]));
                         })",
                      {"-c", "-arch=sm_80"}, HEDDLE_TOOLKIT),
              Succeeds());
  EXPECT_EQ(dumped(), (Names{"compute_80", "sm_80"}));
}

TEST_F(GpuCode, FusesHalvesAndBfloatsInOneInstruction) {
  EXPECT_THAT(compile(R"(
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    __global__ void k(__half2* x, __nv_bfloat16* y) {
      x[0] = __hfma2(x[1], x[2], x[3]);
      y[0] = __hfma(y[1], y[2], y[3]);
    })",
                      {"-c"}),
              Succeeds());
  EXPECT_THAT(ptx(), AllOf(HasSubstr("fma.rn.f16x2"), HasSubstr("fma.rn.bf16"), Not(HasSubstr("f64"))));
}

TEST_F(GpuCode, SurvivesADeviceLinkAndSynchronisesTheGrid) {
  write("meet.cu",
        "#include <cooperative_groups.h>\n__device__ int shared_count;\n"
        "__device__ void meet() { cooperative_groups::this_grid().sync(); ++shared_count; }");
  ASSERT_THAT(heddlecc({"-dc", "meet.cu"}), Succeeds());
  const std::string source =
      "extern __device__ int shared_count; static __device__ int own; __device__ void meet();\n"
      "static __global__ void k() { meet(); ++own; meet(); }\n"
      "int main() { void* p; cudaDeviceProp d; cudaLaunchCooperativeKernel((void*)k, 2, 32, nullptr);\n"
      "cudaGetSymbolAddress(&p, shared_count); cudaGetSymbolAddress(&p, own); cudaGetDeviceProperties(&d, 0);\n"
      "puts(d.name); return cudaGetLastError(); }";
  ASSERT_THAT(compile(source, {"-rdc=true", "meet.o", "-arch=sm_90"}, has_toolkit() ? HEDDLE_TOOLKIT : "."),
              Succeeds());
  EXPECT_THAT(read("dump/device-link.compute_90.ptx"), HasSubstr("%envreg1"));
  EXPECT_THAT(with({}, {at("a.out")}), Prints("Stand-in GPU 0\n"));
  EXPECT_NE(with({"STAND_IN_LACKS=cuLaunchCooperativeKernel"}, {at("a.out")}).status, 0);
}

}  // namespace
}  // namespace heddle::test

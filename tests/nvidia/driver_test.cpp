// Loading NVIDIA's libraries, and the stand-in's own strictness.
#include "backend/nvidia/ptx_image.hpp"
#include "core/os/nvidia_files.hpp"
#include "core/os/subprocess.hpp"
#include "stand_in_driver.hpp"

namespace heddle::test {
namespace {

using namespace nvidia;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

template <class Variant>
std::string reason_of(const DriverSearch& search) {
  if (search.driver) return "it loaded";
  const auto variant = search.driver.error().find<Variant>();
  return variant ? variant->reason : "another variant: " + search.driver.error().debug();
}

/// Sets a variable until the end of the scope.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

TEST(Loading, TheReasonListsEveryCandidateWithTheLoadersMessage) {
  const os::TemporaryDirectory folder;
  const std::string absent = folder.path() / "absent.so", text = folder.path() / "text.so";
  os::write_file(text, "text");
  const DriverSearch search = load_driver({absent, text});
  EXPECT_THAT(reason_of<GpuError::DriverLibraryUnavailable>(search),
              AllOf(HasSubstr(absent + ": cannot open"), HasSubstr(text + ": file too short")));
  EXPECT_TRUE(means_no_gpu(search.driver.error()));
}

TEST(Loading, AStubIsPassedOverAndNamed) {
  const StandIn stub, real;
  stub->init_status = 34;
  EXPECT_EQ(load_driver({stub.path, real.path}).driver.value()->library.path(), real.path);
  EXPECT_THAT(reason_of<GpuError::DriverLibraryUnavailable>(load_driver({stub.path})),
              HasSubstr(stub.path + " is the toolkit's stub"));
}

TEST(Loading, ADriverWithNoDeviceDoesNotHideOneThatWorks) {
  const StandIn native, wsl;
  native->devices = 0;
  const DriverSearch search = load_driver({native.path, native.path, wsl.path});
  EXPECT_EQ(search.driver.value()->library.path(), wsl.path);
  ASSERT_EQ(search.attempts.size(), 2U);
  EXPECT_TRUE(means_no_gpu(*search.attempts[0].failure));
}

TEST(Loading, AMismatchedKernelModuleGivesTheCodeThePathAndTheRemedy) {
  const StandIn driver;
  driver->init_status = 803;
  const DriverSearch search = load_driver({driver.path + ".absent", driver.path});
  EXPECT_THAT(reason_of<GpuError::DriverCallFailed>(search),
              AllOf(HasSubstr("cuInit returned 803"), HasSubstr(driver.path), HasSubstr("reboot")));
  EXPECT_EQ(search.driver.error().code(), CudaRtError::SystemDriverMismatch);
  EXPECT_FALSE(means_no_gpu(search.driver.error()));
}

TEST(Loading, ADriverBeforeCuda12IsRefused) {
  const StandIn driver;
  driver->version = 11080;
  EXPECT_THAT(reason_of<GpuError::DriverCallFailed>(load_driver({driver.path})), HasSubstr("is for CUDA 11.8"));
}

TEST(Loading, OnlyARequiredFunctionMustBePresent) {
  const StandIn driver;
  driver->lacks = "cuMemAlloc";
  EXPECT_THAT(reason_of<GpuError::DriverSymbolMissing>(load_driver({driver.path})),
              HasSubstr(driver.path + " has no function cuMemAlloc_v2"));

  driver->lacks = "cuMemAllocManaged";
  const auto devices = make_devices(driver.load(), {}).value();
  EXPECT_TRUE(devices[0]->allocate(16, MemoryKind::Device).value());
  const LaunchError error = devices[0]->allocate(16, MemoryKind::Managed).error();
  EXPECT_TRUE(error.find<GpuError::DriverSymbolMissing>());
  EXPECT_THAT(error.message(), AllOf(HasSubstr(driver.path), HasSubstr("cuMemAllocManaged")));
}

TEST(Loading, CandidatesCoverTheLibraryPathToolkitsCondaAndPip) {
  const os::TemporaryDirectory root;
  const auto file = [&](const char* name) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    os::write_file(root.path() / name, "");
    return (root.path() / name).string();
  };
  const std::string stub = file("stubs/libcuda.so.1"), real = file("driver/libcuda.so.1");
  const Variable no_driver("HEDDLE_CUDA_DRIVER", ""), no_root("HEDDLE_CUDA_ROOT", ""),
      path("LD_LIBRARY_PATH", root.path() / "stubs:" += root.path() / "driver"),
      toolkit("CUDA_HOME", root.path() / "toolkit"), conda("CONDA_PREFIX", root.path() / "conda"),
      pip("VIRTUAL_ENV", root.path() / "venv");
  EXPECT_THAT(candidates_for(LibraryKind::Driver), IsSupersetOf({std::string("libcuda.so.1"), stub, real}));

  const std::vector<std::string> files = {
      file("toolkit/lib64/libcublas.so.13"), file("venv/lib/python3.12/site-packages/nvidia/cu13/lib/libcublas.so.13"),
      file("conda/lib/libcublas.so.12"), file("conda/lib/python3.9/site-packages/nvidia/cublas/lib/libcublas.so.12")};
  std::vector<std::string> candidates = candidates_for(LibraryKind::Cublas);
  EXPECT_EQ(candidates.front(), "libcublas.so.13");
  std::erase_if(candidates, [&](const std::string& name) { return !name.starts_with(root.path().string()); });
  EXPECT_EQ(candidates, files);
  EXPECT_EQ(candidates_for(LibraryKind::Cublas, 12080).front(), "libcublas.so.12");
  EXPECT_EQ(candidates_for(LibraryKind::Cusparse, 12080).front(), "libcusparse.so.12");

  const Variable chosen("HEDDLE_CUDA_DRIVER", real + ":" + stub);
  EXPECT_THAT(candidates_for(LibraryKind::Driver), ElementsAre(real, stub));
}

TEST(Loading, AToolkitsOwnLibrariesLoad) {
  if (std::string_view(HEDDLE_TOOLKIT).empty()) GTEST_SKIP() << "no CUDA toolkit is installed";
  const Variable root("HEDDLE_CUDA_ROOT", HEDDLE_TOOLKIT);
  const Search search = load_library(LibraryKind::Nvrtc, candidates_for(LibraryKind::Nvrtc));
  if (search.attempts.size() == 2 && !search.library) GTEST_SKIP() << "the toolkit has no NVRTC";
  Symbol<int(int*, int*)> version{"nvrtcVersion"};
  ASSERT_TRUE(search.library.value().resolve(version));
  int major = 0, minor = 0;
  EXPECT_EQ(version.address(&major, &minor), 0);
  EXPECT_GE(major, 12);
}

TEST(Loading, CusparseWithAnotherToolkitsLinkerFailsAloneWithTheLoadersMessage) {
  const os::TemporaryDirectory folder;
  const auto build = [&](const char* library, const char* source, const os::Command& flags) {
    os::write_file(folder.path() / "source.c", source);
    os::Command command = {HEDDLE_C_COMPILER, "-shared", "-fPIC", "source.c", "-o", library};
    command.insert(command.end(), flags.begin(), flags.end());
    ASSERT_EQ(os::run(command, folder.path()).status, 0);
  };
  build("libolderJitLink.so", "void __nvJitLinkComplete_12_1(void) {}", {});
  build("libcusparse.so.12", "void __nvJitLinkComplete_12_4(void); void f(void) { __nvJitLinkComplete_12_4(); }",
        {"-Wl,--no-as-needed", folder.path() / "libolderJitLink.so"});
  build("libcublas.so.12", "void cublasCreate_v2(void) {}", {});

  const StandIn driver;
  const auto devices = make_devices(driver.load(), {}).value();
  const Search sparse = load_library(LibraryKind::Cusparse, {folder.path() / "libcusparse.so.12"});
  EXPECT_THAT(sparse.library.error().find<GpuError::DriverLibraryUnavailable>()->reason,
              AllOf(HasSubstr("cuSPARSE cannot be loaded"), HasSubstr("undefined symbol: __nvJitLinkComplete_12_4")));
  EXPECT_TRUE(load_library(LibraryKind::Cublas, {folder.path() / "libcublas.so.12"}).library);
  EXPECT_TRUE(devices[0]->allocate(16, MemoryKind::Device).value());
}

TEST(PtxImage, HasTheKernelsParametersAndVariablesThatThePtxDeclares) {
  const PtxImage image({{R"(
.extern .func (.param .b32 result) vprintf
(
	.param .b64 vprintf_param_0
);
.global .align 1 .b8 $str[2] = {65};
.global .align 4 .u32 counter = 40;
.const .align 4 .b8 _ZN1a5tableE[16];
.visible .entry first(
	.param .u8 first_param_0,
	.param .align 16 .b8 first_param_1[32],
	.param .u64 .ptr .align 1 first_param_2,
	.param .f32 first_param_3
)
.maxntid 128, 1, 1
{
	.param .b64 param0;
}
.entry second()
{
})",
                         abi::GpuFormat::Ptx, 90}});
  const abi::Table<abi::Kernel> kernels = image.get().kernels;
  ASSERT_EQ(kernels.size, 2U);
  std::vector<unsigned> layout;
  for (const auto [offset, size] : kernels[0].parameters) layout.insert(layout.end(), {offset, size});
  EXPECT_THAT(layout, ElementsAre(0, 1, 16, 32, 48, 8, 56, 4));
  EXPECT_EQ(kernels[0].argument_bytes, 60U);
  EXPECT_EQ(kernels[0].max_threads_per_block, 128U);
  EXPECT_STREQ(kernels[1].name, "second");
  EXPECT_EQ(kernels[1].parameters.size, 0U);
  const abi::Table<const char*> variables = image.get().gpu_code->variables;
  EXPECT_THAT(std::vector<std::string>(variables.begin(), variables.end()), ElementsAre("counter", "_ZN1a5tableE"));
}

// The numbers are those that an H100 gave, with driver 580.
TEST(StandIn, AnswersMisuseAsAnH100Does) {
  const StandIn stand_in;
  Driver early;
  Library(dlopen(stand_in.path.c_str(), RTLD_NOW)).resolve(early.cuDeviceGetCount);
  const auto code = [](cu::Status status) { return static_cast<int>(status); };
  int count = 0;
  EXPECT_EQ(code(early.cuDeviceGetCount.address(&count)), 3);

  const Driver d = *stand_in.load();
  cu::Address address = 0;
  EXPECT_EQ(code(d.cuMemAlloc.address(&address, 1)), 201);
  cu::Context context = nullptr;
  d.call(d.cuDevicePrimaryCtxRetain, &context, 0).value();
  d.call(d.cuCtxPushCurrent, context).value();
  EXPECT_EQ(code(d.cuMemAlloc.address(&address, 0)), 1);
  EXPECT_EQ(code(d.cuMemAlloc.address(&address, std::size_t{1} << 50)), 2);

  cu::Module module = nullptr;
  const auto load = [&](const char* text) { return code(d.cuModuleLoadDataEx.address(&module, text, 0, {}, {})); };
  EXPECT_EQ(load("hello"), 200);
  EXPECT_EQ(load(".version 8.0\n.target sm_80\n.entry k() {"), 218);
  EXPECT_EQ(load(".version 99.0\n.target sm_80\n"), 222);
  EXPECT_EQ(load(".version 9.0\n.target sm_120\n"), 218);
  EXPECT_EQ(load(kPtx), 0);
  cu::Function function = nullptr;
  EXPECT_EQ(code(d.cuModuleGetFunction.address(&function, module, "missing")), 500);

  d.call(d.cuModuleGetFunction, &function, module, "hungry").value();
  cu::Stream stream = nullptr;
  d.call(d.cuStreamCreateWithPriority, &stream, 0, 0).value();
  const auto launch = [&](unsigned grid_y, unsigned block, unsigned shared) {
    return code(d.cuLaunchKernel.address(function, 1, grid_y, 1, block, 1, 1, shared, stream, nullptr, nullptr));
  };
  EXPECT_EQ(launch(1, 512, 0), 0);
  EXPECT_EQ(launch(1, 1024, 0), 701);
  EXPECT_EQ(launch(1, 1025, 0), 1);
  EXPECT_EQ(launch(0, 1, 0), 1);
  EXPECT_EQ(launch(65536, 1, 0), 1);
  EXPECT_EQ(launch(1, 1, 1 << 20), 1);
}

}  // namespace
}  // namespace heddle::test

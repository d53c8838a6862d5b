// Profiling and tuning, as whole programs and the compiler see them.
#include <heddle/compile.hpp>
#include <nlohmann/json.hpp>

#include "runtime/server.hpp"
#include "workspace.hpp"

namespace heddle::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Timing : public Workspace {
 protected:
  /// The events of a timeline that have this name.
  std::vector<json> events(const std::string& file, const std::string& name) const {
    std::vector<json> found = json::parse(read(file))["traceEvents"];
    std::erase_if(found, [&](const json& event) { return event["name"] != name; });
    return found;
  }
};

constexpr const char* kRanges = R"(
#include <nvtx3/nvToolsExtCudaRt.h>
#include <sys/wait.h>
#include <unistd.h>
template <char> __global__ void work() {}
int main() {
  nvtxRangePush("never popped");
  nvtxRangePushA("\"},\\\n\x1b\xff");
  const nvtxRangeId_t range = nvtxRangeStartA("overlapping");
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  nvtxNameCudaStreamA(stream, "\"mine\"");
  work<'a'><<<2, 32>>>();
  work<'a'><<<2, 32, 0, stream>>>();
  cudaDeviceSynchronize();
  nvtxRangePop();
  nvtxRangeEnd(range);
  nvtxEventAttributes_t event = {};
  event.messageType = NVTX_MESSAGE_TYPE_UNICODE;
  event.message.unicode = L"\u00e9";
  nvtxDomainMarkEx(nvtxDomainCreateA("domain"), &event);
  nvtxMarkA(nullptr);
  if (fork() == 0) exit(0);
  wait(nullptr);
  work<'a'><<<2, 32>>>();
  return 3;
})";

TEST_F(Timing, RunPrintsATableAndWritesATimelineInWhichNamesStayText) {
  write("ranges.cu", kRanges);
  const os::Finished finished = heddle({"run", "--profile", "ranges.cu"});
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.errors, testing::ContainsRegex("100.0% .* 3 .* work<\\(char\\)97>\n"));
  EXPECT_THAT(finished.errors, HasSubstr("\"},\\\\x0a\\x1b"));
  EXPECT_EQ(finished.errors.find("device work"), finished.errors.rfind("device work"));  // The child adds nothing.

  const std::string file = "heddle-profile.json";
  const std::vector<json> kernels = events(file, "work<(char)97>"), ranges = events(file, "\"},\\\n\x1b\uFFFD");
  ASSERT_EQ(kernels.size(), 3);
  ASSERT_EQ(ranges.size(), 1);
  EXPECT_GE(kernels[0]["ts"], ranges[0]["ts"]);
  EXPECT_LE(kernels[0]["ts"], ranges[0]["ts"].get<double>() + ranges[0]["dur"].get<double>());
  EXPECT_EQ(events(file, "overlapping").size(), 2);
  EXPECT_EQ(events(file, "never popped").size(), 1);
  EXPECT_EQ(events(file, "domain: \u00e9").size(), 1);
  std::vector<std::string> tracks;
  for (const json& track : events(file, "thread_name")) tracks.push_back(track["args"]["name"]);
  EXPECT_THAT(tracks, testing::IsSupersetOf({"default stream", "\"mine\""}));

  EXPECT_THAT(heddle({"run", "--profile=no/such.json", "ranges.cu"}).errors, HasSubstr("the timeline is lost"));
  EXPECT_THAT(heddle({"run", "--profile=ranges.cu", "ranges.cu"}), FailsWith("ends in .json"));
  EXPECT_THAT(heddle({"run", "--gdb=yes", "ranges.cu"}), FailsWith("takes no value"));
  EXPECT_THAT(run({"HEDDLE_PROFILE=1", kBuildRoot / "bin/heddle", "run", "ranges.cu"}).errors,
              HasSubstr("HEDDLE_PROFILE"));
  EXPECT_EQ(heddle({"run", "ranges.cu"}).errors, "");
}

TEST_F(Timing, ASecondProcessTunesNothing) {
  write("tune.cu", R"(
#include <cstdio>
#include <heddle/heddle.hpp>
__global__ void count(int* out) { static int calls; *out = ++calls; }
int main() {
  const heddle::Stream stream = heddle::Device::best().value().create_stream().value();
  const heddle::Buffer<int> out = stream.allocate<int>(1).value();
  const heddle::Tuner<int*> tuner("count", {{"one", count, [](auto) { return heddle::LaunchConfig{1, 1}; }}});
  const bool timed = tuner.launch(stream, 1, out).value().basis == heddle::Choice::Basis::Timed;
  std::printf("timed %d, calls %d", timed, stream.read(out).get().value()[0]);
})");
  ASSERT_THAT(heddlecc({"--cpu=baseline", "-std=c++20", "tune.cu"}), Succeeds());
  EXPECT_THAT(run({"./a.out"}), Prints("timed 1, calls 1"));
  EXPECT_THAT(run({"./a.out"}), Prints("timed 0, calls 1"));
}

TEST_F(Timing, GpuCodeNamesAFunctionsStaticVariables) {
  write("static.cu", "__global__ void count(int* out) { static int calls; *out = ++calls; }");
  ASSERT_THAT(heddlecc({"-ptx", "static.cu"}), Succeeds());
  EXPECT_THAT(read("static.ptx"), testing::ContainsRegex("\\.visible \\.global [^\n]*calls"));
}

TEST_F(Timing, AKernelsFingerprintFollowsItsOwnCodeAlone) {
  const auto fingerprint = [](const std::string& before, const std::string& callee, const std::string& index) {
    const Source source{before + "\n__noinline__ __device__ float f(float x) { return " + callee +
                        "; }\n__global__ void k(float* p) { __shared__ float s[64]; s[threadIdx.x] = p[" + index +
                        "]; __syncthreads(); p[threadIdx.x] = f(s[63 - threadIdx.x]); }"};
    const Kernel kernel = compile(source).value().kernel("k").value();
    return runtime::server_of(Device::all().value().back()).fingerprint(kernel.state()).value();
  };
  const std::string original = fingerprint("", "x * 3", "threadIdx.x");
  EXPECT_EQ(fingerprint("__global__ void other(int* p) { __shared__ int t[9]; t[*p] = 1; __syncthreads(); *p = t[2]; }",
                        "x * 3", "threadIdx.x"),
            original);
  EXPECT_NE(fingerprint("", "x * 5", "threadIdx.x"), original);
  EXPECT_NE(fingerprint("", "x * 3", "threadIdx.x + 1"), original);
}

}  // namespace
}  // namespace heddle::test

// What a runtime costs for each launch, allocation and transfer. Build it with nvcc and with heddlecc.
// Each line is a name and a time in microseconds.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#ifdef __HEDDLE__
#include <heddle/heddle.hpp>
#endif

extern "C" __global__ void add(unsigned* values, unsigned step) {
  values[blockIdx.x * blockDim.x + threadIdx.x] += step;
}

namespace {

constexpr int kBlocks = 4, kThreads = 256;

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "%s\n", what);
  std::exit(1);
}

void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

/// Prints the median time of `step`, over rounds that each end with a wait for the device.
template <class Step>
void measure(const char* name, int steps, Step step) {
  std::array<double, 7> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < steps; ++i) step(i);
    check(cudaDeviceSynchronize());
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / steps;
  }
  check(cudaGetLastError());
  std::sort(times.begin(), times.end());
  std::printf("%s %.4f\n", name, times[times.size() / 2]);
}

void launches(cudaStream_t stream) {
  unsigned *values = nullptr, expected = 0, first = 0;
  check(cudaMalloc(&values, kBlocks * kThreads * sizeof *values));
  check(cudaMemsetAsync(values, 0, kBlocks * kThreads * sizeof *values, stream));
  const auto launch = [&](int i) {
    expected += i;
    add<<<kBlocks, kThreads, 0, stream>>>(values, i);
  };
  measure("launch", 10000, launch);
  measure("launch_and_wait", 1000, [&](int i) {
    launch(i);
    check(cudaStreamSynchronize(stream));
  });
  measure("launch_and_read", 1000, [&](int i) {
    launch(i);
    check(cudaMemcpyAsync(&first, values, sizeof first, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
  });

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < 32; ++i) add<<<kBlocks, kThreads, 0, stream>>>(values, 1);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph, 0));
  measure("graph_of_32", 300, [&](int) {
    expected += 32;
    check(cudaGraphLaunch(executable, stream));
  });
  check(cudaGraphExecDestroy(executable));
  check(cudaGraphDestroy(graph));

#ifdef __HEDDLE__
  const heddle::Stream own = heddle::Device::best().value().create_stream().value();
  measure("kernel_loop", 10000, [&](int i) {
    expected += i;
    own.launch(add, {kBlocks, kThreads}, values, static_cast<unsigned>(i)).value();
  });
#else
  measure("kernel_loop", 10000, launch);
#endif
  check(cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost));
  require(first == expected, "the kernels gave a wrong sum");
  check(cudaFree(values));
}

void allocations(cudaStream_t stream) {
  void* memory = nullptr;
  measure("malloc_and_free", 100, [&](int) {
    check(cudaMalloc(&memory, 1 << 20));
    check(cudaFree(memory));
  });
  measure("ordered_malloc_and_free", 10000, [&](int) {
    check(cudaMallocAsync(&memory, 1 << 20, stream));
    check(cudaFreeAsync(memory, stream));
  });
}

void transfers(const char* upload, const char* download, size_t bytes) {
  std::vector<unsigned> sent(bytes / sizeof(unsigned)), received(sent.size());
  for (size_t i = 0; i < sent.size(); ++i) sent[i] = static_cast<unsigned>(i);
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  measure(upload, 1, [&](int) { check(cudaMemcpy(memory, sent.data(), bytes, cudaMemcpyHostToDevice)); });
  measure(download, 1, [&](int) { check(cudaMemcpy(received.data(), memory, bytes, cudaMemcpyDeviceToHost)); });
  require(received == sent, "a copy changed the data");
  check(cudaFree(memory));
}

}  // namespace

int main() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  launches(stream);
  allocations(stream);
  transfers("upload_32MiB", "download_32MiB", 32 << 20);
  transfers("upload_512MiB", "download_512MiB", 512 << 20);
}

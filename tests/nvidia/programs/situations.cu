// `situations CASE` goes through one situation, and prints what came of it. Any device can run its kernels, and so can
// the stand-in driver.
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <heddle/heddle.hpp>
#include <map>
#include <string>
#include <thread>

extern "C" __global__ void append(int* log, int value) { log[++log[0]] = value; }
extern "C" __global__ void crash() { *reinterpret_cast<volatile int*>(64) = 1; }
__device__ int table[4];
__managed__ int managed_log[2];

namespace {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::printf("%s\n", cudaGetErrorName(status));
  std::exit(1);
}

void typical() {
  int *log = nullptr, result[4] = {};
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
  check(cudaMalloc(&log, sizeof result));
  check(cudaMemset(log, 0, sizeof result));
  check(cudaStreamCreate(&stream));
  check(cudaEventCreate(&event));
  append<<<1, 1>>>(log, 5);
  check(cudaGetLastError());
  append<<<1, 1, 0, stream>>>(log, 6);
  check(cudaGetLastError());
  check(cudaEventRecord(event, stream));
  check(cudaEventSynchronize(event));
  check(cudaMemcpyToSymbol(table, log, sizeof result, 0, cudaMemcpyDeviceToDevice));
  check(cudaMemcpyFromSymbol(result, table, sizeof result));
  check(cudaFree(log));

  int count = 0, device = -1;
  cudaDeviceProp properties;
  check(cudaGetDeviceCount(&count));
  check(cudaGetDevice(&device));
  check(cudaGetDeviceProperties(&properties, device));
  std::printf("%d %d on %d of %d: %s\n", result[1], result[2], device, count, properties.name);
}

void in_child(void (*work)()) {
  std::fflush(stdout);
  if (fork() == 0) {
    work();
    std::exit(0);
  }
  wait(nullptr);
}

void fork_after_counting() {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  in_child([] {
    const auto buffer = heddle::Device::best().value().allocate<int>(1);
    if (!buffer) std::puts(buffer.error().message().c_str());
    typical();
  });
  typical();
}

void fault() {
  const heddle::Stream stream = heddle::Device::best().value().create_stream().value();
  stream.launch(crash, {1, 1}).value();
  std::puts(stream.synchronize().error().message().c_str());
  std::puts(stream.launch(append, {1, 1}, nullptr, 1).error().message().c_str());
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}

void peers() {
  int near = 0, far = 0, value = 9, *first = nullptr, *second = nullptr;
  check(cudaDeviceCanAccessPeer(&near, 0, 1));
  check(cudaDeviceCanAccessPeer(&far, 0, 2));
  check(cudaDeviceEnablePeerAccess(1, 0));
  check(cudaMalloc(&first, sizeof value));
  check(cudaMemcpy(first, &value, sizeof value, cudaMemcpyDefault));
  check(cudaSetDevice(2));
  check(cudaMalloc(&second, sizeof value));
  check(cudaMemcpyPeer(second, 2, first, 0, sizeof value));
  value = 0;
  check(cudaMemcpy(&value, second, sizeof value, cudaMemcpyDefault));
  std::printf("%d %d %d\n", near, far, value);
}

void host_memory() {
  alignas(4096) static int registered[1024];
  int *pinned = nullptr, *managed = nullptr;
  check(cudaHostRegister(registered, sizeof registered, cudaHostRegisterMapped));
  check(cudaMallocHost(&pinned, 8));
  check(cudaMallocManaged(&managed, 8));
  pinned[0] = managed[0] = 0;
  check(cudaMemAdvise(managed, 8, cudaMemAdviseSetAccessedBy, {cudaMemLocationTypeDevice, 0}));
  check(cudaMemPrefetchAsync(managed, 8, {cudaMemLocationTypeDevice, 0}, 0));
  for (int* log : {registered, pinned, managed, managed_log}) append<<<1, 1>>>(log, 3);
  check(cudaDeviceSynchronize());
  check(cudaHostUnregister(registered));
  std::printf("%d %d %d %d\n", registered[1], pinned[1], managed[1], managed_log[1]);
}

void registered_memory() {
  alignas(4096) static int registered[1024];
  alignas(4096) static const int constant[1024] = {1};
  int* for_kernels = nullptr;
  cudaPointerAttributes attributes;
  check(cudaHostRegister(registered, sizeof registered, cudaHostRegisterMapped));
  check(cudaHostRegister(const_cast<int*>(constant), sizeof constant, cudaHostRegisterReadOnly));
  check(cudaHostGetDevicePointer(&for_kernels, registered + 8, 0));
  check(cudaPointerGetAttributes(&attributes, registered + 16));
  append<<<1, 1>>>(for_kernels, 3);
  append<<<1, 1>>>(static_cast<int*>(attributes.devicePointer), 4);
  check(cudaHostUnregister(registered));
  std::printf("%d %d\n", registered[9], registered[17]);
}

/// The handler runs after the driver has shut down, with work still queued.
void free_at_exit() {
  static int* log = nullptr;
  std::atexit([] { std::puts(cudaGetErrorName(cudaFree(log))); });
  check(cudaMalloc(&log, 8));
  check(cudaMemset(log, 0, 8));
  append<<<1, 1>>>(log, 3);
}

/// Memory that only the driver knows of stands for another library's.
void foreign_memory() {
  alignas(4096) static std::array<int, 1024> buffer;
  const auto registration = heddle::Device::best().value().pin(std::as_writable_bytes(std::span(buffer))).value();
  int result[2] = {};
  check(cudaMemset(buffer.data(), 0, sizeof result));
  append<<<1, 1>>>(buffer.data(), 8);
  check(cudaMemcpy(result, buffer.data(), sizeof result, cudaMemcpyDeviceToHost));
  std::printf("%d\n", result[1]);
}

void describe() {
  cudaDeviceProp properties;
  cudaFuncAttributes attributes;
  check(cudaGetDeviceProperties(&properties, 0));
  check(cudaFuncGetAttributes(&attributes, append));
  std::printf("sm_%d%d, %d bits, source as for %d\n", properties.major, properties.minor, properties.memoryBusWidth,
              attributes.ptxVersion);
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, void (*)()> cases = {{"typical", typical},
                                                   {"new_thread", [] { typical(), std::thread(typical).join(); }},
                                                   {"fork_first", [] { in_child(typical); }},
                                                   {"fork_after_counting", fork_after_counting},
                                                   {"fault", fault},
                                                   {"peers", peers},
                                                   {"host_memory", host_memory},
                                                   {"registered_memory", registered_memory},
                                                   {"free_at_exit", free_at_exit},
                                                   {"foreign_memory", foreign_memory},
                                                   {"describe", describe}};
  cases.at(count > 1 ? words[1] : "typical")();
}

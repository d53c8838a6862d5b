// The Runtime API beyond the recorded cases. It needs HEDDLE_CPU_DEVICES=4.
#include <cuda_gl_interop.h>

#include <numeric>
#include <thread>

#include "cuda/fixture.hpp"

extern "C" int round_trip_in_c(int value);

namespace {

using namespace heddle::test;

__device__ int total = 10;
__global__ void add(int* data, int amount) { data[threadIdx.x] += amount; }
__global__ void count() { atomicAdd(&total, 1); }
__global__ void await(volatile int* flag) {
  while (*flag == 0) {
  }
}

int total_now() {
  int value = 0;
  EXPECT_OK(cudaMemcpyFromSymbol(&value, total, sizeof value));
  return value;
}

using Api = FreshDevice;

TEST_F(Api, ServesC) { EXPECT_EQ(round_trip_in_c(42), 42); }

TEST_F(Api, LaterErrorsNameTheFaultUntilAReset) {
  count<<<1, 5>>>();
  add<<<1, 1>>>(nullptr, 1);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  void* memory = nullptr;
  EXPECT_EQ(cudaMalloc(&memory, 4), cudaErrorIllegalAddress);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "kernel add", heddleGetLastErrorMessage());
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "reset", heddleGetLastErrorMessage());
  EXPECT_OK(cudaDeviceReset());
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(total_now(), 10);
}

TEST_F(Api, AFailureThatThePoolHandlesIsNotSeen) {
  size_t free_bytes = 0, total_bytes = 0;
  EXPECT_OK(cudaMemGetInfo(&free_bytes, &total_bytes));
  ASSERT_LE(free_bytes, total_bytes);
  int* flag = device_zeros<int>(1);
  for (const size_t tenths : {5, 6}) {  // The first is still in the stream's hands when the second is asked for.
    char* memory = nullptr;
    EXPECT_OK(cudaMallocAsync(&memory, free_bytes / 10 * tenths, stream));
    for (int i = 0; i < 1000; ++i) add<<<1, 1, 0, stream>>>(flag, 1);
    EXPECT_OK(cudaFreeAsync(memory, stream));
  }
  EXPECT_OK(cudaGetLastError());
}

TEST_F(Api, LaunchesMayNestInArguments) {
  int* data = device_zeros<int>(3);
  const auto launch_another = [&] {
    add<<<1, 1>>>(data, 10);
    return 1;
  };
  add<<<1, 3>>>(data, launch_another());
  EXPECT_EQ(to_host(data, 3), (std::vector{11, 1, 1}));
}

TEST_F(Api, OnlyBlockingStreamsWaitForTheDefaultOne) {
  int* flag = device_zeros<int>(1);
  cudaStream_t independent = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&independent, cudaStreamNonBlocking));
  await<<<1, 1>>>(flag);
  EXPECT_OK(cudaStreamSynchronize(stream));
  count<<<1, 1, 0, stream>>>();
  count<<<1, 1, 0, cudaStreamPerThread>>>();
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  EXPECT_EQ(cudaStreamQuery(cudaStreamPerThread), cudaErrorNotReady);
  std::thread([] { EXPECT_OK(cudaStreamQuery(cudaStreamPerThread)); }).join();
  EXPECT_OK(cudaMemsetAsync(flag, 1, 1, independent));
  EXPECT_EQ(total_now(), 12);
}

TEST_F(Api, TheDefaultStreamWaitsForStreamsThatWereLongIdleOrAreDestroyed) {
  int* flag = nullptr;
  EXPECT_OK(cudaMallocHost(&flag, sizeof *flag));
  for (const bool destroys : {false, false, true}) {
    for (int i = 0; i < 3; ++i) EXPECT_OK(cudaStreamSynchronize(nullptr));
    cudaEvent_t behind = nullptr;
    EXPECT_OK(cudaEventCreate(&behind));
    *flag = 0;
    await<<<1, 1, 0, stream>>>(flag);
    if (destroys) EXPECT_OK(cudaStreamDestroy(stream));
    for (int i = 0; i < 3; ++i) EXPECT_EQ(cudaStreamQuery(nullptr), cudaErrorNotReady);
    EXPECT_OK(cudaEventRecord(behind));
    EXPECT_EQ(cudaEventQuery(behind), cudaErrorNotReady);
    __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
    EXPECT_OK(cudaEventSynchronize(behind));
  }
}

TEST_F(Api, DevicesHaveTheirOwnVariablesAndCopyToEachOther) {
  int devices = 0, can_access = 0;
  EXPECT_OK(cudaGetDeviceCount(&devices));
  ASSERT_EQ(devices, 4);
  int* first = device_zeros<int>(1);
  add<<<1, 1>>>(first, 7);
  count<<<1, 3>>>();

  EXPECT_OK(cudaSetDevice(3));
  EXPECT_EQ(total_now(), 10);
  int* last = device_zeros<int>(1);
  EXPECT_OK(cudaMemcpyPeer(last, 3, first, 0, sizeof(int)));
  EXPECT_EQ(to_host(last, 1), std::vector{7});
  cudaPointerAttributes attributes{};
  EXPECT_OK(cudaPointerGetAttributes(&attributes, last));
  EXPECT_EQ(attributes.device, 3);
  EXPECT_OK(cudaDeviceCanAccessPeer(&can_access, 3, 0));
  EXPECT_EQ(can_access, 1);
  EXPECT_OK(cudaDeviceEnablePeerAccess(0, 0));
  EXPECT_EQ(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
  EXPECT_OK(cudaDeviceDisablePeerAccess(0));
}

TEST_F(Api, CopiesABoxOutOfA3DArray) {
  std::vector<char> whole(4 * 3 * 2), box(2 * 2 * 2);
  std::iota(whole.begin(), whole.end(), 0);
  cudaMemcpy3DParms copy{};
  copy.extent = make_cudaExtent(4, 3, 2);
  EXPECT_OK(cudaMalloc3D(&copy.dstPtr, copy.extent));
  copy.srcPtr = make_cudaPitchedPtr(whole.data(), 4, 4, 3);
  copy.kind = cudaMemcpyDefault;
  EXPECT_OK(cudaMemcpy3D(&copy));
  EXPECT_OK(cudaMemset3D(copy.dstPtr, 99, make_cudaExtent(2, 2, 1)));

  copy.srcPtr = std::exchange(copy.dstPtr, make_cudaPitchedPtr(box.data(), 2, 2, 2));
  copy.srcPos = make_cudaPos(1, 1, 0);
  copy.extent = make_cudaExtent(2, 2, 2);
  EXPECT_OK(cudaMemcpy3D(&copy));
  EXPECT_EQ(box, (std::vector<char>{99, 6, 9, 10, 17, 18, 21, 22}));
}

TEST_F(Api, KernelsReachManagedAndRegisteredMemory) {
  int *managed = nullptr, *mapped = nullptr, registered = 2;
  EXPECT_OK(cudaMallocManaged(&managed, sizeof(int)));
  EXPECT_OK(cudaHostRegister(&registered, sizeof(int), cudaHostRegisterMapped));
  EXPECT_OK(cudaHostGetDevicePointer(&mapped, &registered, 0));
  *managed = 1;
  EXPECT_OK(cudaMemPrefetchAsync(managed, sizeof(int), 0));
  EXPECT_EQ(cudaMemPrefetchAsync(managed, 5, cudaCpuDeviceId), cudaErrorInvalidValue);
  for (int* data : {managed, mapped}) add<<<1, 1>>>(data, 10);
  EXPECT_OK(cudaHostUnregister(&registered));
  EXPECT_EQ(*managed + registered, 23);
}

TEST_F(Api, QueriesAgreeOnCapability80) {
  cudaDeviceProp properties{};
  cudaFuncAttributes function{};
  int major = 0, blocks = 0, grid = 0, block = 0;
  EXPECT_OK(cudaGetDeviceProperties(&properties, 0));
  EXPECT_OK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  EXPECT_OK(cudaFuncGetAttributes(&function, add));
  EXPECT_EQ((std::vector{major * 10, properties.major * 10 + properties.minor, function.binaryVersion}),
            std::vector(3, 80));
  EXPECT_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 256, 0));
  EXPECT_EQ(blocks * 256, properties.maxThreadsPerMultiProcessor);
  EXPECT_OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add, 0, 512));
  EXPECT_EQ(block, 512);
  EXPECT_EQ(grid, 4 * properties.multiProcessorCount);
}

TEST_F(Api, LimitsAreKeptUnderBothSpellings) {
  size_t value = 0;
  EXPECT_OK(cudaThreadSetLimit(cudaLimitMallocHeapSize, 1 << 25));
  EXPECT_OK(cudaDeviceGetLimit(&value, cudaLimitMallocHeapSize));
  EXPECT_EQ(value, 1U << 25);
  EXPECT_EQ(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 30), cudaErrorInvalidValue);
  EXPECT_EQ(cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 2), cudaErrorUnsupportedLimit);
}

TEST_F(Api, AttributesAreCheckedAndKept) {
  cudaStreamAttrValue value{}, read{};
  value.accessPolicyWindow = {nullptr, 0, 0.5F, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
  EXPECT_OK(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  EXPECT_OK(cudaStreamCopyAttributes(cudaStreamPerThread, stream));
  EXPECT_OK(cudaStreamGetAttribute(cudaStreamPerThread, cudaStreamAttributeAccessPolicyWindow, &read));
  EXPECT_EQ(read.accessPolicyWindow.hitRatio, 0.5F);
  value.accessPolicyWindow.hitRatio = 2;
  EXPECT_EQ(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value), cudaErrorInvalidValue);

  cudaLaunchAttribute attribute{cudaLaunchAttributeLaunchCompletionEvent, {}};
  cudaEvent_t& event = attribute.val.launchCompletionEvent.event;
  EXPECT_OK(cudaEventCreate(&event));
  const cudaLaunchConfig_t config{1, 2, 0, stream, &attribute, 1};
  EXPECT_OK(cudaLaunchKernelEx(&config, count));
  float milliseconds = 0;
  EXPECT_EQ(total_now(), 12);
  EXPECT_OK(cudaEventElapsedTime(&milliseconds, event, event));
  attribute = {cudaLaunchAttributeClusterDimension, {.clusterDim = {2, 1, 1}}};
  EXPECT_EQ(cudaLaunchKernelEx(&config, count), cudaErrorNotSupported);
}

TEST_F(Api, DescribesPeersAndKernels) {
  int value = 0;
  EXPECT_OK(cudaDeviceGetP2PAttribute(&value, cudaDevP2PAttrNativeAtomicSupported, 0, 1));
  EXPECT_EQ(value, 1);
  EXPECT_EQ(cudaDeviceGetP2PAttribute(&value, cudaDevP2PAttrAccessSupported, 1, 1), cudaErrorInvalidDevice);
  char bus[16];
  EXPECT_OK(cudaDeviceGetPCIBusId(bus, sizeof bus, 2));
  EXPECT_OK(cudaDeviceGetByPCIBusId(&value, bus));
  EXPECT_EQ(value, 2);
  EXPECT_OK(cudaDeviceGetAttribute(&value, cudaDevAttrMaxSurface2DLayeredLayers, 0));
  EXPECT_EQ(value, 2048);

  size_t offset = 0, bytes = 0;
  EXPECT_OK(cudaFuncGetParamInfo(reinterpret_cast<const void*>(add), 1, &offset, &bytes));
  EXPECT_EQ(std::pair(offset, bytes), std::pair(sizeof(int*), sizeof(int)));
  EXPECT_OK(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, add, 4, 128));
  EXPECT_EQ(bytes, 40U << 10);
}

TEST_F(Api, GraphicsAreRefusedWithAReason) {
  cudaGraphicsResource_t resource = nullptr;
  EXPECT_EQ(cudaGraphicsGLRegisterBuffer(&resource, 1, cudaGraphicsMapFlagsWriteDiscard), cudaErrorNotSupported);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "copy it through the host", heddleGetLastErrorMessage());
  EXPECT_EQ(cudaGetLastError(), cudaErrorNotSupported);
}

TEST_F(Api, ACallbackMayNotWait) {
  cudaError_t seen = cudaSuccess;
  const auto callback = [](cudaStream_t, cudaError_t, void* out) {
    *static_cast<cudaError_t*>(out) = cudaDeviceSynchronize();
  };
  EXPECT_OK(cudaStreamAddCallback(stream, callback, &seen, 0));
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(seen, cudaErrorNotPermitted);
}

}  // namespace

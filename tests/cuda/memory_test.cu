// Variables, pools, and memory that processes share. It needs HEDDLE_CPU_DEVICES=4.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "cuda/fixture.hpp"

struct Pair {
  char tag;
  double values[2];
};
__device__ __managed__ Pair pair = {'a', {1.5, 2.5}};
__managed__ int zeroed[5000];
static __managed__ int only_in_kernels = 7;
const int kTagAtStartUp = pair.tag;

namespace {

using namespace heddle::test;
using Memory = FreshDevice;

__device__ int unnamed[4] = {1, 2, 3, 4};
__global__ void give_address(int** address) { *address = unnamed + 1; }
__global__ void use_managed() {
  pair.values[threadIdx.x] *= 2;
  zeroed[4998 + threadIdx.x] += only_in_kernels;
}
__global__ void add_one(int* data) { ++*data; }

cudaMemoryType type_at(const void* pointer) {
  cudaPointerAttributes attributes{};
  EXPECT_OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

cudaMemPoolProps pool_on(int device) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  return properties;
}

std::uint64_t size_in(cudaMemPool_t pool, cudaMemPoolAttr attribute) {
  std::uint64_t size = 0;
  EXPECT_OK(cudaMemPoolGetAttribute(pool, attribute, &size));
  return size;
}

/// Runs `use` in a new process, and returns whether nothing failed there.
template <class Use>
bool passes_in_child(Use use) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    use();
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure());
  }
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST_F(Memory, AVariableIsKnownByAnAddressThatAKernelGave) {
  int** cell = device_zeros<int*>(1);
  give_address<<<1, 1>>>(cell);
  int* inside = to_host(cell, 1)[0];
  EXPECT_EQ(type_at(inside), cudaMemoryTypeDevice);
  EXPECT_OK(cudaMemset(inside, 0, sizeof(int)));
  EXPECT_EQ(to_host(inside, 3), (std::vector{0, 3, 4}));
  EXPECT_EQ(cudaMemset(inside, 0, 4 * sizeof(int)), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(inside - 1), cudaErrorInvalidValue);
}

TEST_F(Memory, ManagedVariablesAreOneForTheHostAndAllDevices) {
  EXPECT_EQ(kTagAtStartUp, 'a');
  EXPECT_EQ(type_at(&zeroed[17]), cudaMemoryTypeManaged);
  zeroed[4999] = 100;
  for (const int device : {1, 0}) {
    EXPECT_OK(cudaSetDevice(device));
    use_managed<<<1, 2>>>();
    EXPECT_OK(cudaDeviceSynchronize());
  }
  EXPECT_EQ(pair.values[1], 10);
  EXPECT_EQ(zeroed[4999], 114);

  void* address = nullptr;
  size_t bytes = 0;
  EXPECT_OK(cudaGetSymbolAddress(&address, pair));
  EXPECT_EQ(address, &pair);
  EXPECT_OK(cudaGetSymbolSize(&bytes, zeroed));
  EXPECT_EQ(bytes, sizeof zeroed);
  EXPECT_OK(cudaMemcpyToSymbol(pair, "z", 1));
  EXPECT_EQ(pair.tag, 'z');
  EXPECT_OK(cudaMemPrefetchAsync(zeroed, sizeof zeroed, 0));
}

TEST_F(Memory, AdviceCanBeReadBack) {
  char* memory = nullptr;
  ASSERT_OK(cudaMallocManaged(&memory, 3 << 12));
  const auto ask = [&](cudaMemRangeAttribute attribute, size_t first_page, size_t pages, size_t count = 1) {
    std::vector<int> answer(count);
    EXPECT_OK(cudaMemRangeGetAttribute(answer.data(), count * 4, attribute, memory + (first_page << 12), pages << 12));
    return answer;
  };
  for (const size_t page : {0, 1})
    EXPECT_OK(cudaMemAdvise(memory + (page << 12), 1 << 12, cudaMemAdviseSetPreferredLocation, 2));
  EXPECT_OK(cudaMemAdvise(memory, 3 << 12, cudaMemAdviseSetAccessedBy, 1));
  EXPECT_OK(cudaMemPrefetchAsync(memory, 1 << 12, cudaCpuDeviceId));
  EXPECT_EQ(ask(cudaMemRangeAttributePreferredLocation, 0, 2), std::vector{2});
  EXPECT_EQ(ask(cudaMemRangeAttributePreferredLocation, 1, 2), std::vector{cudaInvalidDeviceId});
  EXPECT_EQ(ask(cudaMemRangeAttributeAccessedBy, 1, 1, 2), (std::vector{1, cudaInvalidDeviceId}));
  EXPECT_EQ(ask(cudaMemRangeAttributeLastPrefetchLocation, 0, 1), std::vector{cudaCpuDeviceId});
  EXPECT_EQ(ask(cudaMemRangeAttributeReadMostly, 0, 1), std::vector{0});

  void* pages[] = {memory, memory + (1 << 12), memory + (2 << 12)};
  size_t sizes[] = {1 << 12, 1 << 12, 1 << 12}, firsts[] = {0, 2};
  cudaMemLocation places[] = {{cudaMemLocationTypeDevice, 1}, {cudaMemLocationTypeDevice, 3}};
  EXPECT_OK(cudaMemPrefetchBatchAsync(pages, sizes, 3, places, firsts, 2, 0, stream));
  EXPECT_EQ(ask(cudaMemRangeAttributeLastPrefetchLocation, 0, 2), std::vector{1});
  EXPECT_EQ(ask(cudaMemRangeAttributeLastPrefetchLocation, 2, 1), std::vector{3});
}

TEST_F(Memory, CopiesInBatchesAndBetweenPeers) {
  char *first = device_zeros<char>(4), *second = device_zeros<char>(4);
  void* const to[] = {first, first + 2};
  const void* const from[] = {"ab", "cd"};
  size_t sizes[] = {2, 2}, first_copy = 0;
  cudaMemcpyAttributes attributes{cudaMemcpySrcAccessOrderDuringApiCall};
  EXPECT_EQ(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &first_copy, 0, stream), cudaErrorInvalidValue);
  EXPECT_OK(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &first_copy, 1, stream));
  cudaMemcpy3DPeerParms column{
      .srcPos = {1, 0, 0}, .srcPtr = {first, 2, 2, 2}, .dstPtr = {second, 1, 1, 2}, .extent = {1, 2, 1}};
  EXPECT_OK(cudaMemcpy3DPeer(&column));
  EXPECT_STREQ(to_host(second, 4).data(), "bd");
  column.dstDevice = 4;
  EXPECT_EQ(cudaMemcpy3DPeer(&column), cudaErrorInvalidDevice);
}

TEST_F(Memory, APoolKeepsAccountsAndItsLimit) {
  cudaMemPoolProps properties = pool_on(0);
  properties.maxSize = 3000;
  cudaMemPool_t pool = nullptr, standard = nullptr, current = nullptr;
  ASSERT_OK(cudaMemPoolCreate(&pool, &properties));
  EXPECT_EQ(cudaDeviceSetMemPool(1, pool), cudaErrorInvalidValue);
  EXPECT_OK(cudaDeviceSetMemPool(0, pool));
  char *first = nullptr, *second = nullptr;
  EXPECT_OK(cudaMallocAsync(&first, 2000, stream));
  EXPECT_EQ(cudaMallocAsync(&second, 2000, pool, stream), cudaErrorMemoryAllocation);
  EXPECT_OK(cudaFreeAsync(first, stream));
  EXPECT_OK(cudaMallocFromPoolAsync(&second, 1500, pool, stream));
  EXPECT_EQ(size_in(pool, cudaMemPoolAttrUsedMemCurrent), 1500U);
  EXPECT_EQ(size_in(pool, cudaMemPoolAttrUsedMemHigh), 2000U);
  std::uint64_t one = 1;
  EXPECT_EQ(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &one), cudaErrorInvalidValue);

  EXPECT_OK(cudaMemPoolDestroy(pool));
  EXPECT_OK(cudaMemset(second, 0, 1500));
  EXPECT_OK(cudaFree(second));
  EXPECT_OK(cudaDeviceGetDefaultMemPool(&standard, 0));
  EXPECT_OK(cudaDeviceGetMemPool(&current, 0));
  EXPECT_EQ(current, standard);
  EXPECT_EQ(cudaMemPoolDestroy(standard), cudaErrorInvalidValue);
  EXPECT_GT(size_in(standard, cudaMemPoolAttrReservedMemCurrent), 0U);
  EXPECT_OK(cudaMemPoolTrimTo(standard, 0));
  EXPECT_EQ(size_in(standard, cudaMemPoolAttrReservedMemCurrent), 0U);
}

TEST_F(Memory, WhatAStreamFreedIsItsAloneUntilItsWorkHasEnded) {
  cudaMemPool_t pool = nullptr;
  cudaStream_t other = nullptr;
  ASSERT_OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  ASSERT_OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  const std::uint64_t used = size_in(pool, cudaMemPoolAttrUsedMemCurrent);
  std::atomic<bool> open = false;
  const auto await = [](void* flag) { static_cast<std::atomic<bool>*>(flag)->wait(false); };
  char *first = nullptr, *again = nullptr, *elsewhere = nullptr;
  EXPECT_OK(cudaMallocAsync(&first, 1 << 20, stream));
  EXPECT_OK(cudaLaunchHostFunc(stream, await, &open));
  EXPECT_OK(cudaFreeAsync(first, stream));
  EXPECT_EQ(cudaFreeAsync(first, stream), cudaErrorInvalidValue);
  EXPECT_OK(cudaMallocAsync(&again, 1 << 20, stream));
  EXPECT_EQ(again, first);
  EXPECT_EQ(size_in(pool, cudaMemPoolAttrUsedMemCurrent), used + (1 << 20));
  EXPECT_OK(cudaFreeAsync(again, stream));
  EXPECT_OK(cudaMallocAsync(&elsewhere, 1 << 20, other));
  EXPECT_NE(elsewhere, first);
  EXPECT_OK(cudaFreeAsync(elsewhere, other));
  EXPECT_EQ(size_in(pool, cudaMemPoolAttrUsedMemCurrent), used);
  open = true;
  open.notify_all();
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_OK(cudaStreamDestroy(other));
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
}

TEST_F(Memory, AnotherDevicesPoolServesAStream) {
  cudaMemPool_t pool = nullptr;
  ASSERT_OK(cudaDeviceGetDefaultMemPool(&pool, 2));
  cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
  cudaMemAccessFlags flags{};
  EXPECT_OK(cudaMemPoolGetAccess(&flags, pool, &access.location));
  EXPECT_EQ(flags, cudaMemAccessFlagsProtNone);
  EXPECT_OK(cudaMemPoolSetAccess(pool, &access, 1));
  EXPECT_OK(cudaMemPoolGetAccess(&flags, pool, &access.location));
  EXPECT_EQ(flags, cudaMemAccessFlagsProtReadWrite);

  int* data = nullptr;
  EXPECT_OK(cudaMallocFromPoolAsync(&data, 4, pool, stream));
  EXPECT_OK(cudaMemsetAsync(data, 0, 4, stream));
  add_one<<<1, 1, 0, stream>>>(data);
  EXPECT_EQ(to_host(data, 1), std::vector{1});
  EXPECT_OK(cudaFreeAsync(data, stream));
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(size_in(pool, cudaMemPoolAttrUsedMemCurrent), 0U);
}

TEST_F(Memory, ProcessesShareMemoryAndEvents) {
  int* data = device_zeros<int>(2);
  add_one<<<1, 1>>>(data);
  cudaEvent_t event = nullptr;
  cudaIpcMemHandle_t memory_handle{};
  cudaIpcEventHandle_t event_handle{};
  EXPECT_EQ(cudaIpcGetMemHandle(&memory_handle, data + 1), cudaErrorInvalidValue);
  ASSERT_OK(cudaIpcGetMemHandle(&memory_handle, data));
  EXPECT_EQ(cudaEventCreateWithFlags(&event, cudaEventInterprocess), cudaErrorInvalidValue);
  ASSERT_OK(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
  ASSERT_OK(cudaIpcGetEventHandle(&event_handle, event));

  // The child's stream is held until the parent has queued its own work behind the event.
  int recorded[2], queued[2];
  ASSERT_EQ(pipe(recorded) + pipe(queued), 0);
  std::thread parent([&, stream = stream] {
    char byte = 0;
    std::ignore = read(recorded[0], &byte, 1);
    EXPECT_EQ(cudaEventQuery(event), cudaErrorNotReady);
    EXPECT_OK(cudaStreamWaitEvent(stream, event));
    EXPECT_OK(cudaMemcpyAsync(data + 1, data, sizeof(int), cudaMemcpyDeviceToDevice, stream));
    std::ignore = write(queued[1], &byte, 1);
  });
  EXPECT_TRUE(passes_in_child([&] {
    void* opened = nullptr;
    cudaEvent_t theirs = nullptr;
    EXPECT_OK(cudaIpcOpenMemHandle(&opened, memory_handle, cudaIpcMemLazyEnablePeerAccess));
    EXPECT_OK(cudaIpcOpenEventHandle(&theirs, event_handle));
    EXPECT_OK(cudaLaunchHostFunc(
        stream,
        [](void* pipe) {
          char byte = 0;
          std::ignore = read(*static_cast<int*>(pipe), &byte, 1);
        },
        queued));
    add_one<<<1, 1, 0, stream>>>(static_cast<int*>(opened));
    EXPECT_OK(cudaEventRecord(theirs, stream));
    std::ignore = write(recorded[1], "", 1);
    EXPECT_EQ(cudaFree(opened), cudaErrorInvalidValue);
    EXPECT_OK(cudaIpcCloseMemHandle(opened));
  }));
  parent.join();
  EXPECT_EQ(to_host(data, 2), (std::vector{2, 2}));

  // What is allocated later is the process's own again.
  EXPECT_OK(cudaFree(data));
  int* later = device_zeros<int>(2);
  EXPECT_TRUE(passes_in_child([&] { EXPECT_OK(cudaMemcpy(later, "1234", 4, cudaMemcpyHostToDevice)); }));
  EXPECT_EQ(to_host(later, 1), std::vector{0});
  void* opened = nullptr;
  EXPECT_EQ(cudaIpcOpenMemHandle(&opened, memory_handle, 0), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaIpcOpenMemHandle(&opened, {}, 0), cudaErrorInvalidResourceHandle);
}

TEST_F(Memory, ProcessesShareAPool) {
  cudaMemPoolProps properties = pool_on(0);
  properties.handleTypes = cudaMemHandleTypePosixFileDescriptor;
  cudaMemPool_t pool = nullptr;
  cudaMemPoolPtrExportData handle{};
  int descriptor = -1, *data = nullptr;
  ASSERT_OK(cudaMemPoolCreate(&pool, &properties));
  EXPECT_OK(cudaMemPoolExportToShareableHandle(&descriptor, pool, properties.handleTypes, 0));
  EXPECT_OK(cudaMallocAsync(&data, 4, pool, stream));
  EXPECT_OK(cudaMemsetAsync(data, 0, 4, stream));
  ASSERT_OK(cudaMemPoolExportPointer(&handle, data));
  EXPECT_TRUE(passes_in_child([&] {
    void* opened = nullptr;
    ASSERT_OK(
        cudaMemPoolImportFromShareableHandle(&pool, reinterpret_cast<void*>(descriptor), properties.handleTypes, 0));
    ASSERT_OK(cudaMemPoolImportPointer(&opened, pool, &handle));
    add_one<<<1, 1, 0, stream>>>(static_cast<int*>(opened));
    EXPECT_OK(cudaFreeAsync(opened, stream));
    EXPECT_OK(cudaStreamSynchronize(stream));
  }));
  EXPECT_EQ(to_host(data, 1), std::vector{1});
}

TEST_F(Memory, ACopyThatMayNotWaitIsNotQueued) {
  static int *source, destination;
  static cudaError_t seen;
  source = device_zeros<int>(1);
  destination = 5;
  EXPECT_OK(cudaLaunchHostFunc(
      stream, [](void*) { seen = cudaMemcpy(&destination, source, 4, cudaMemcpyDeviceToHost); }, nullptr));
  for (int wait = 0; wait < 2; ++wait) EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(seen, cudaErrorNotPermitted);
  EXPECT_EQ(destination, 5);
}

}  // namespace

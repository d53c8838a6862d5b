// Our declarations of the driver API, beside those of an installed toolkit. Most of it is checked as it compiles.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#if __has_include(<nvrtc.h>)
#include <nvrtc.h>
#endif

#include "backend/nvidia/driver_types.hpp"

namespace {

namespace cu = heddle::nvidia::cu;

template <class T>
struct Translate {
  using Type = T;
};
template <class T>
using Theirs = Translate<T>::Type;
template <class T>
struct Translate<T*> {
  using Type = Theirs<T>*;
};
template <class T>
struct Translate<const T> {
  using Type = const Theirs<T>;
};
template <class R, class... P>
struct Translate<R(P...)> {
  using Type = Theirs<R>(Theirs<P>...);
};

#define STANDS_FOR(ours, theirs) \
  template <>                    \
  struct Translate<cu::ours> {   \
    using Type = theirs;         \
  };                             \
  static_assert(sizeof(cu::ours) == sizeof(theirs) && alignof(cu::ours) == alignof(theirs))
STANDS_FOR(Status, CUresult);
STANDS_FOR(Context, CUcontext);
STANDS_FOR(Module, CUmodule);
STANDS_FOR(Function, CUfunction);
STANDS_FOR(Stream, CUstream);
STANDS_FOR(Event, CUevent);
STANDS_FOR(Graph, CUgraph);
STANDS_FOR(GraphNode, CUgraphNode);
STANDS_FOR(GraphExec, CUgraphExec);
STANDS_FOR(DeviceAttribute, CUdevice_attribute);
STANDS_FOR(FunctionAttribute, CUfunction_attribute);
STANDS_FOR(Limit, CUlimit);
STANDS_FOR(PointerAttribute, CUpointer_attribute);
STANDS_FOR(Advice, CUmem_advise);
STANDS_FOR(JitOption, CUjit_option);
STANDS_FOR(MemoryType, CUmemorytype);
STANDS_FOR(Copy2d, CUDA_MEMCPY2D_v2);
STANDS_FOR(KernelNode, CUDA_KERNEL_NODE_PARAMS_v2);

#define HEDDLE_DRIVER_FUNCTION(need, name, suffix, version, parameters) \
  static_assert(std::is_same_v<Theirs<cu::Status parameters>*, PFN_##name##_v##version>);
#include "backend/nvidia/driver_functions.def"

#if __has_include(<nvrtc.h>)
STANDS_FOR(CompileStatus, nvrtcResult);
STANDS_FOR(Program, nvrtcProgram);
static_assert(static_cast<int>(cu::CompileStatus::Success) == NVRTC_SUCCESS);
#define HEDDLE_NVRTC_FUNCTION(name, parameters) \
  static_assert(std::is_same_v<Theirs<cu::CompileStatus parameters>, decltype(name)>);
#include "backend/nvidia/nvrtc_functions.def"
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments name members.
#define FIELD(Struct, ours, theirs)                                                   \
  static_assert(offsetof(cu::Struct, ours) == offsetof(Theirs<cu::Struct>, theirs) && \
                sizeof(decltype(std::declval<cu::Struct>().ours)) ==                  \
                    sizeof(decltype(std::declval<Theirs<cu::Struct>>().theirs)))
#define SIDE(ours, theirs)                      \
  FIELD(Copy2d, ours.x, theirs##XInBytes);      \
  FIELD(Copy2d, ours.y, theirs##Y);             \
  FIELD(Copy2d, ours.type, theirs##MemoryType); \
  FIELD(Copy2d, ours.host, theirs##Host);       \
  FIELD(Copy2d, ours.device, theirs##Device);   \
  FIELD(Copy2d, ours.array, theirs##Array);     \
  FIELD(Copy2d, ours.pitch, theirs##Pitch)
// NOLINTEND(bugprone-macro-parentheses)
SIDE(from, src);
SIDE(to, dst);
FIELD(Copy2d, width, WidthInBytes);
FIELD(Copy2d, height, Height);
FIELD(KernelNode, function, func);
FIELD(KernelNode, grid_x, gridDimX);
FIELD(KernelNode, grid_y, gridDimY);
FIELD(KernelNode, grid_z, gridDimZ);
FIELD(KernelNode, block_x, blockDimX);
FIELD(KernelNode, block_y, blockDimY);
FIELD(KernelNode, block_z, blockDimZ);
FIELD(KernelNode, shared_bytes, sharedMemBytes);
FIELD(KernelNode, arguments, kernelParams);
FIELD(KernelNode, extra, extra);
FIELD(KernelNode, kernel, kern);
FIELD(KernelNode, context, ctx);

#define SAME(ours, theirs) static_assert(static_cast<int>(cu::ours) == static_cast<int>(theirs))
SAME(Status::Success, CUDA_SUCCESS);
SAME(Status::InvalidValue, CUDA_ERROR_INVALID_VALUE);
SAME(Status::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
SAME(Status::NotInitialized, CUDA_ERROR_NOT_INITIALIZED);
SAME(Status::Deinitialized, CUDA_ERROR_DEINITIALIZED);
SAME(Status::StubLibrary, CUDA_ERROR_STUB_LIBRARY);
SAME(Status::NoDevice, CUDA_ERROR_NO_DEVICE);
SAME(Status::InvalidImage, CUDA_ERROR_INVALID_IMAGE);
SAME(Status::InvalidContext, CUDA_ERROR_INVALID_CONTEXT);
SAME(Status::NoBinaryForGpu, CUDA_ERROR_NO_BINARY_FOR_GPU);
SAME(Status::InvalidPtx, CUDA_ERROR_INVALID_PTX);
SAME(Status::UnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
SAME(Status::OperatingSystem, CUDA_ERROR_OPERATING_SYSTEM);
SAME(Status::InvalidHandle, CUDA_ERROR_INVALID_HANDLE);
SAME(Status::NotFound, CUDA_ERROR_NOT_FOUND);
SAME(Status::NotReady, CUDA_ERROR_NOT_READY);
SAME(Status::LaunchOutOfResources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
SAME(Status::PeerAccessAlreadyEnabled, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
SAME(Status::HostMemoryAlreadyRegistered, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
SAME(Status::CooperativeLaunchTooLarge, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
SAME(Advice::SetReadMostly, CU_MEM_ADVISE_SET_READ_MOSTLY);
SAME(Advice::UnsetAccessedBy, CU_MEM_ADVISE_UNSET_ACCESSED_BY);
SAME(kHost, CU_DEVICE_CPU);
SAME(PointerAttribute::IsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED);
SAME(PointerAttribute::RangeStart, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
SAME(PointerAttribute::RangeBytes, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
SAME(FunctionAttribute::SharedBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
SAME(FunctionAttribute::LocalBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
SAME(FunctionAttribute::Registers, CU_FUNC_ATTRIBUTE_NUM_REGS);
SAME(FunctionAttribute::MaxDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME(Limit::StackBytes, CU_LIMIT_STACK_SIZE);
SAME(Limit::PrintfBytes, CU_LIMIT_PRINTF_FIFO_SIZE);
SAME(Limit::HeapBytes, CU_LIMIT_MALLOC_HEAP_SIZE);
SAME(PointerAttribute::MemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME(JitOption::ErrorLog, CU_JIT_ERROR_LOG_BUFFER);
SAME(JitOption::ErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
SAME(MemoryType::Host, CU_MEMORYTYPE_HOST);
SAME(MemoryType::Device, CU_MEMORYTYPE_DEVICE);
SAME(MemoryType::Unified, CU_MEMORYTYPE_UNIFIED);
SAME(kStreamNonBlocking, CU_STREAM_NON_BLOCKING);
SAME(kEventDisableTiming, CU_EVENT_DISABLE_TIMING);
SAME(kHostPortable, CU_MEMHOSTALLOC_PORTABLE);
SAME(kHostPortable, CU_MEMHOSTREGISTER_PORTABLE);
SAME(kHostMapped, CU_MEMHOSTALLOC_DEVICEMAP);
SAME(kHostMapped, CU_MEMHOSTREGISTER_DEVICEMAP);
SAME(kHostReadOnly, CU_MEMHOSTREGISTER_READ_ONLY);
SAME(kAttachGlobal, CU_MEM_ATTACH_GLOBAL);
SAME(DeviceAttribute::MaxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME(DeviceAttribute::MaxBlockX, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
SAME(DeviceAttribute::MaxBlockY, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y);
SAME(DeviceAttribute::MaxBlockZ, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
SAME(DeviceAttribute::MaxGridX, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
SAME(DeviceAttribute::MaxGridY, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
SAME(DeviceAttribute::MaxGridZ, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
SAME(DeviceAttribute::SharedBytesPerBlock, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
SAME(DeviceAttribute::ConstantBytes, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY);
SAME(DeviceAttribute::WarpSize, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
SAME(DeviceAttribute::ClockRate, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
SAME(DeviceAttribute::TextureAlignment, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
SAME(DeviceAttribute::Multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(DeviceAttribute::KernelTimeout, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT);
SAME(DeviceAttribute::Integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED);
SAME(DeviceAttribute::ComputeMode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
SAME(DeviceAttribute::EccEnabled, CU_DEVICE_ATTRIBUTE_ECC_ENABLED);
SAME(DeviceAttribute::PciBus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID);
SAME(DeviceAttribute::PciDevice, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID);
SAME(DeviceAttribute::MemoryClockRate, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
SAME(DeviceAttribute::MemoryBusWidth, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
SAME(DeviceAttribute::L2CacheBytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
SAME(DeviceAttribute::MaxThreadsPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
SAME(DeviceAttribute::AsyncEngines, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT);
SAME(DeviceAttribute::UnifiedAddressing, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING);
SAME(DeviceAttribute::PciDomain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID);
SAME(DeviceAttribute::ComputeMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(DeviceAttribute::ComputeMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(DeviceAttribute::SharedBytesPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
SAME(DeviceAttribute::RegistersPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
SAME(DeviceAttribute::ManagedMemory, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
SAME(DeviceAttribute::HostNativeAtomics, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED);
SAME(DeviceAttribute::SingleToDoubleRatio, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
SAME(DeviceAttribute::PageableMemoryAccess, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
SAME(DeviceAttribute::ConcurrentManagedAccess, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
SAME(DeviceAttribute::HostPointerForRegisteredMemory, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM);
SAME(DeviceAttribute::SharedBytesPerBlockOptIn, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME(DeviceAttribute::DirectManagedAccessFromHost, CU_DEVICE_ATTRIBUTE_DIRECT_MANAGED_MEM_ACCESS_FROM_HOST);
SAME(DeviceAttribute::MaxBlocksPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
SAME(DeviceAttribute::ReservedSharedBytesPerBlock, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);

#define TEXT_OF(word) #word

TEST(Toolkit, EachSymbolIsTheOneThatItsHeaderCalls) {
  // CUDA 12.8 added a second cuEventElapsedTime. The first has the same parameters, and is in every driver.
#undef cuEventElapsedTime
  // The second forms of these came with CUDA 12.2.
#undef cuMemPrefetchAsync
#undef cuMemAdvise
#define HEDDLE_DRIVER_FUNCTION(need, name, suffix, ...) EXPECT_STREQ(#name #suffix, TEXT_OF(name));
#include "backend/nvidia/driver_functions.def"
}

TEST(Toolkit, ItsStubExportsEachSymbolAndRefusesToStart) {
  void* const stub = dlopen(HEDDLE_TOOLKIT "/lib64/stubs/libcuda.so", RTLD_NOW);
  if (!stub) GTEST_SKIP() << dlerror();
#define HEDDLE_DRIVER_FUNCTION(need, name, suffix, ...) EXPECT_TRUE(dlsym(stub, #name #suffix)) << #name #suffix;
#include "backend/nvidia/driver_functions.def"
  EXPECT_EQ(reinterpret_cast<PFN_cuInit_v2000>(dlsym(stub, "cuInit"))(0), CUDA_ERROR_STUB_LIBRARY);
}

}  // namespace

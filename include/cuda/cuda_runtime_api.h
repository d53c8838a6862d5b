/* The functions of the CUDA Runtime API. Valid as C and as C++.
 *
 * Each is bound to a symbol with the prefix `heddle_`, so that NVIDIA's runtime can be in the same process. */
#ifndef __CUDA_RUNTIME_API_H__
#define __CUDA_RUNTIME_API_H__

#include "driver_types.h"
#include "texture_types.h"

#define CUDART_VERSION 13000

#define HEDDLE_CUDA_API(name, ...) cudaError_t name(__VA_ARGS__) __asm__("heddle_" #name)

/* A function that takes a stream, or uses the default one, has a second symbol for which that is this thread's own. */
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define HEDDLE_CUDA_STREAM_API(name, ...) cudaError_t name(__VA_ARGS__) __asm__("heddle_" #name "_per_thread")
#else
#define HEDDLE_CUDA_STREAM_API HEDDLE_CUDA_API
#endif

/* With relocatable device code, kernels can call these. */
#if defined(__CUDA__) && defined(__CUDACC_RDC__)
#define HEDDLE_IN_KERNELS_TOO __host__ __device__
#else
#define HEDDLE_IN_KERNELS_TOO
#endif

#ifdef __cplusplus
#define HEDDLE_DEFAULT(value) = value /* NOLINT(bugprone-macro-parentheses) */
extern "C" {
#else
#define HEDDLE_DEFAULT(value)
#endif

/* Errors and versions */
HEDDLE_IN_KERNELS_TOO HEDDLE_CUDA_API(cudaGetLastError, void);
HEDDLE_IN_KERNELS_TOO HEDDLE_CUDA_API(cudaPeekAtLastError, void);
HEDDLE_IN_KERNELS_TOO const char* cudaGetErrorName(cudaError_t error) __asm__("heddle_cudaGetErrorName");
HEDDLE_IN_KERNELS_TOO const char* cudaGetErrorString(cudaError_t error) __asm__("heddle_cudaGetErrorString");
/* Heddle's own: the full message of this thread's latest failure, or "". Valid until the thread's next failure. */
const char* heddleGetLastErrorMessage(void);
HEDDLE_CUDA_API(cudaDriverGetVersion, int* version);
HEDDLE_CUDA_API(cudaRuntimeGetVersion, int* version);

/* Devices */
HEDDLE_CUDA_API(cudaGetDeviceCount, int* count);
HEDDLE_CUDA_API(cudaGetDevice, int* device);
HEDDLE_CUDA_API(cudaSetDevice, int device);
HEDDLE_CUDA_API(cudaInitDevice, int device, unsigned device_flags, unsigned flags);
HEDDLE_CUDA_API(cudaSetValidDevices, int* devices, int count);
HEDDLE_CUDA_API(cudaDeviceGetPCIBusId, char* text, int room, int device);
HEDDLE_CUDA_API(cudaDeviceGetByPCIBusId, int* device, const char* text);
HEDDLE_CUDA_API(cudaChooseDevice, int* device, const cudaDeviceProp* wanted);
HEDDLE_CUDA_API(cudaGetDeviceProperties, cudaDeviceProp* properties, int device);
HEDDLE_CUDA_API(cudaDeviceGetAttribute, int* value, cudaDeviceAttr attribute, int device);
HEDDLE_CUDA_API(cudaSetDeviceFlags, unsigned flags);
HEDDLE_CUDA_API(cudaGetDeviceFlags, unsigned* flags);
HEDDLE_CUDA_API(cudaDeviceSynchronize, void);
HEDDLE_CUDA_API(cudaDeviceReset, void);
HEDDLE_CUDA_API(cudaDeviceSetLimit, cudaLimit limit, size_t value);
HEDDLE_CUDA_API(cudaDeviceGetLimit, size_t* value, cudaLimit limit);
HEDDLE_CUDA_API(cudaDeviceSetCacheConfig, cudaFuncCache config);
HEDDLE_CUDA_API(cudaDeviceGetCacheConfig, cudaFuncCache* config);
HEDDLE_CUDA_API(cudaDeviceSetSharedMemConfig, cudaSharedMemConfig config);
HEDDLE_CUDA_API(cudaDeviceGetSharedMemConfig, cudaSharedMemConfig* config);
HEDDLE_CUDA_API(cudaDeviceGetStreamPriorityRange, int* least, int* greatest);
HEDDLE_CUDA_API(cudaDeviceCanAccessPeer, int* can_access, int device, int peer);
HEDDLE_CUDA_API(cudaDeviceEnablePeerAccess, int peer, unsigned flags);
HEDDLE_CUDA_API(cudaDeviceDisablePeerAccess, int peer);
HEDDLE_CUDA_API(cudaDeviceGetP2PAttribute, int* value, cudaDeviceP2PAttr attribute, int device, int peer);
HEDDLE_CUDA_API(cudaCtxResetPersistingL2Cache, void);

/* Spellings that CUDA has removed */
HEDDLE_CUDA_API(cudaThreadSynchronize, void);
HEDDLE_CUDA_API(cudaThreadExit, void);
HEDDLE_CUDA_API(cudaThreadSetLimit, cudaLimit limit, size_t value);
HEDDLE_CUDA_API(cudaThreadGetLimit, size_t* value, cudaLimit limit);
HEDDLE_CUDA_API(cudaThreadSetCacheConfig, cudaFuncCache config);
HEDDLE_CUDA_API(cudaThreadGetCacheConfig, cudaFuncCache* config);

/* Allocation */
HEDDLE_IN_KERNELS_TOO HEDDLE_CUDA_API(cudaMalloc, void** pointer, size_t bytes);
HEDDLE_CUDA_API(cudaMallocPitch, void** pointer, size_t* pitch, size_t width, size_t height);
HEDDLE_CUDA_API(cudaMalloc3D, cudaPitchedPtr* pointer, cudaExtent extent);
HEDDLE_CUDA_API(cudaMallocManaged, void** pointer, size_t bytes, unsigned flags HEDDLE_DEFAULT(cudaMemAttachGlobal));
HEDDLE_CUDA_STREAM_API(cudaMallocAsync, void** pointer, size_t bytes, cudaStream_t stream);
HEDDLE_IN_KERNELS_TOO HEDDLE_CUDA_API(cudaFree, void* pointer);
HEDDLE_CUDA_STREAM_API(cudaFreeAsync, void* pointer, cudaStream_t stream);
HEDDLE_CUDA_API(cudaMallocHost, void** pointer, size_t bytes);
HEDDLE_CUDA_API(cudaHostAlloc, void** pointer, size_t bytes, unsigned flags);
HEDDLE_CUDA_API(cudaFreeHost, void* pointer);
HEDDLE_CUDA_API(cudaHostRegister, void* pointer, size_t bytes, unsigned flags);
HEDDLE_CUDA_API(cudaHostUnregister, void* pointer);
HEDDLE_CUDA_API(cudaHostGetDevicePointer, void** device_pointer, void* host_pointer, unsigned flags);
HEDDLE_CUDA_API(cudaHostGetFlags, unsigned* flags, void* host_pointer);
HEDDLE_CUDA_API(cudaPointerGetAttributes, cudaPointerAttributes* attributes, const void* pointer);
HEDDLE_CUDA_API(cudaMemGetInfo, size_t* free_bytes, size_t* total_bytes);
HEDDLE_CUDA_STREAM_API(cudaMemPrefetchAsync, const void* pointer, size_t bytes, cudaMemLocation location,
                       unsigned flags, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemPrefetchBatchAsync, void** pointers, size_t* bytes, size_t count,
                       cudaMemLocation* locations, size_t* first_ranges, size_t location_count,
                       unsigned long long flags, cudaStream_t stream);
HEDDLE_CUDA_STREAM_API(cudaMemDiscardBatchAsync, void** pointers, size_t* bytes, size_t count, unsigned long long flags,
                       cudaStream_t stream);
HEDDLE_CUDA_STREAM_API(cudaMemDiscardAndPrefetchBatchAsync, void** pointers, size_t* bytes, size_t count,
                       cudaMemLocation* locations, size_t* first_ranges, size_t location_count,
                       unsigned long long flags, cudaStream_t stream);
HEDDLE_CUDA_API(cudaMemAdvise, const void* pointer, size_t bytes, cudaMemoryAdvise advice, cudaMemLocation location);
HEDDLE_CUDA_API(cudaMemRangeGetAttribute, void* value, size_t value_bytes, cudaMemRangeAttribute attribute,
                const void* pointer, size_t bytes);
HEDDLE_CUDA_API(cudaMemRangeGetAttributes, void** values, size_t* value_bytes, cudaMemRangeAttribute* attributes,
                size_t count, const void* pointer, size_t bytes);
HEDDLE_CUDA_STREAM_API(cudaStreamAttachMemAsync, cudaStream_t stream, void* pointer, size_t bytes HEDDLE_DEFAULT(0),
                       unsigned flags HEDDLE_DEFAULT(cudaMemAttachSingle));

/* Memory pools */
HEDDLE_CUDA_API(cudaMemPoolCreate, cudaMemPool_t* pool, const cudaMemPoolProps* properties);
HEDDLE_CUDA_API(cudaMemPoolDestroy, cudaMemPool_t pool);
HEDDLE_CUDA_API(cudaDeviceGetDefaultMemPool, cudaMemPool_t* pool, int device);
HEDDLE_CUDA_API(cudaDeviceGetMemPool, cudaMemPool_t* pool, int device);
HEDDLE_CUDA_API(cudaDeviceSetMemPool, int device, cudaMemPool_t pool);
HEDDLE_CUDA_API(cudaMemGetDefaultMemPool, cudaMemPool_t* pool, cudaMemLocation* location, cudaMemAllocationType type);
HEDDLE_CUDA_API(cudaMemGetMemPool, cudaMemPool_t* pool, cudaMemLocation* location, cudaMemAllocationType type);
HEDDLE_CUDA_API(cudaMemSetMemPool, cudaMemLocation* location, cudaMemAllocationType type, cudaMemPool_t pool);
HEDDLE_CUDA_STREAM_API(cudaMallocFromPoolAsync, void** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream);
HEDDLE_CUDA_API(cudaMemPoolTrimTo, cudaMemPool_t pool, size_t bytes_to_keep);
HEDDLE_CUDA_API(cudaMemPoolGetAttribute, cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value);
HEDDLE_CUDA_API(cudaMemPoolSetAttribute, cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value);
HEDDLE_CUDA_API(cudaMemPoolGetAccess, cudaMemAccessFlags* flags, cudaMemPool_t pool, cudaMemLocation* location);
HEDDLE_CUDA_API(cudaMemPoolSetAccess, cudaMemPool_t pool, const cudaMemAccessDesc* accesses, size_t count);

/* Sharing with other processes */
HEDDLE_CUDA_API(cudaIpcGetMemHandle, cudaIpcMemHandle_t* handle, void* pointer);
HEDDLE_CUDA_API(cudaIpcOpenMemHandle, void** pointer, cudaIpcMemHandle_t handle, unsigned flags);
HEDDLE_CUDA_API(cudaIpcCloseMemHandle, void* pointer);
HEDDLE_CUDA_API(cudaIpcGetEventHandle, cudaIpcEventHandle_t* handle, cudaEvent_t event);
HEDDLE_CUDA_API(cudaIpcOpenEventHandle, cudaEvent_t* event, cudaIpcEventHandle_t handle);
HEDDLE_CUDA_API(cudaMemPoolExportToShareableHandle, void* descriptor, cudaMemPool_t pool,
                cudaMemAllocationHandleType type, unsigned flags);
HEDDLE_CUDA_API(cudaMemPoolImportFromShareableHandle, cudaMemPool_t* pool, void* descriptor,
                cudaMemAllocationHandleType type, unsigned flags);
HEDDLE_CUDA_API(cudaMemPoolExportPointer, cudaMemPoolPtrExportData* handle, void* pointer);
HEDDLE_CUDA_API(cudaMemPoolImportPointer, void** pointer, cudaMemPool_t pool, cudaMemPoolPtrExportData* handle);

/* Copies and fills */
HEDDLE_CUDA_STREAM_API(cudaMemcpy, void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
HEDDLE_IN_KERNELS_TOO HEDDLE_CUDA_STREAM_API(cudaMemcpyAsync, void* to, const void* from, size_t bytes,
                                             cudaMemcpyKind kind, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemcpy2D, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, cudaMemcpyKind kind);
HEDDLE_CUDA_STREAM_API(cudaMemcpy2DAsync, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, cudaMemcpyKind kind, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemcpy3D, const cudaMemcpy3DParms* copy);
HEDDLE_CUDA_STREAM_API(cudaMemcpy3DAsync, const cudaMemcpy3DParms* copy, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemcpyPeer, void* to, int to_device, const void* from, int from_device, size_t bytes);
HEDDLE_CUDA_STREAM_API(cudaMemcpyPeerAsync, void* to, int to_device, const void* from, int from_device, size_t bytes,
                       cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemcpy3DPeer, const cudaMemcpy3DPeerParms* copy);
HEDDLE_CUDA_STREAM_API(cudaMemcpy3DPeerAsync, const cudaMemcpy3DPeerParms* copy,
                       cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemcpyBatchAsync, void* const* to, const void* const* from, const size_t* bytes,
                       size_t count, cudaMemcpyAttributes* attributes, size_t* first_copies, size_t attribute_count,
                       cudaStream_t stream);
HEDDLE_CUDA_STREAM_API(cudaMemset, void* to, int value, size_t bytes);
HEDDLE_IN_KERNELS_TOO HEDDLE_CUDA_STREAM_API(cudaMemsetAsync, void* to, int value, size_t bytes,
                                             cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemset2D, void* to, size_t pitch, int value, size_t width, size_t height);
HEDDLE_CUDA_STREAM_API(cudaMemset2DAsync, void* to, size_t pitch, int value, size_t width, size_t height,
                       cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemset3D, cudaPitchedPtr to, int value, cudaExtent extent);
HEDDLE_CUDA_STREAM_API(cudaMemset3DAsync, cudaPitchedPtr to, int value, cudaExtent extent,
                       cudaStream_t stream HEDDLE_DEFAULT(nullptr));

/* __device__ and __constant__ variables */
HEDDLE_CUDA_API(cudaGetSymbolAddress, void** pointer, const void* symbol);
HEDDLE_CUDA_API(cudaGetSymbolSize, size_t* bytes, const void* symbol);
HEDDLE_CUDA_STREAM_API(cudaMemcpyToSymbol, const void* symbol, const void* from, size_t bytes,
                       size_t offset HEDDLE_DEFAULT(0), cudaMemcpyKind kind HEDDLE_DEFAULT(cudaMemcpyHostToDevice));
HEDDLE_CUDA_STREAM_API(cudaMemcpyFromSymbol, void* to, const void* symbol, size_t bytes,
                       size_t offset HEDDLE_DEFAULT(0), cudaMemcpyKind kind HEDDLE_DEFAULT(cudaMemcpyDeviceToHost));
HEDDLE_CUDA_STREAM_API(cudaMemcpyToSymbolAsync, const void* symbol, const void* from, size_t bytes, size_t offset,
                       cudaMemcpyKind kind, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemcpyFromSymbolAsync, void* to, const void* symbol, size_t bytes, size_t offset,
                       cudaMemcpyKind kind, cudaStream_t stream HEDDLE_DEFAULT(nullptr));

/* Streams */
HEDDLE_CUDA_API(cudaStreamCreate, cudaStream_t* stream);
HEDDLE_IN_KERNELS_TOO HEDDLE_CUDA_API(cudaStreamCreateWithFlags, cudaStream_t* stream, unsigned flags);
HEDDLE_CUDA_API(cudaStreamCreateWithPriority, cudaStream_t* stream, unsigned flags, int priority);
HEDDLE_IN_KERNELS_TOO HEDDLE_CUDA_API(cudaStreamDestroy, cudaStream_t stream);
HEDDLE_CUDA_STREAM_API(cudaStreamGetFlags, cudaStream_t stream, unsigned* flags);
HEDDLE_CUDA_STREAM_API(cudaStreamGetPriority, cudaStream_t stream, int* priority);
HEDDLE_CUDA_STREAM_API(cudaStreamGetDevice, cudaStream_t stream, int* device);
HEDDLE_CUDA_STREAM_API(cudaStreamGetId, cudaStream_t stream, unsigned long long* id);
HEDDLE_CUDA_STREAM_API(cudaStreamGetAttribute, cudaStream_t stream, cudaStreamAttrID id, cudaStreamAttrValue* value);
HEDDLE_CUDA_STREAM_API(cudaStreamSetAttribute, cudaStream_t stream, cudaStreamAttrID id,
                       const cudaStreamAttrValue* value);
HEDDLE_CUDA_STREAM_API(cudaStreamCopyAttributes, cudaStream_t to, cudaStream_t from);
HEDDLE_CUDA_STREAM_API(cudaStreamQuery, cudaStream_t stream);
HEDDLE_CUDA_STREAM_API(cudaStreamSynchronize, cudaStream_t stream);
HEDDLE_IN_KERNELS_TOO HEDDLE_CUDA_STREAM_API(cudaStreamWaitEvent, cudaStream_t stream, cudaEvent_t event,
                                             unsigned flags HEDDLE_DEFAULT(0));
HEDDLE_CUDA_STREAM_API(cudaLaunchHostFunc, cudaStream_t stream, cudaHostFn_t function, void* user_data);
HEDDLE_CUDA_STREAM_API(cudaStreamAddCallback, cudaStream_t stream, cudaStreamCallback_t callback, void* user_data,
                       unsigned flags);

/* Events */
HEDDLE_CUDA_API(cudaEventCreate, cudaEvent_t* event);
HEDDLE_IN_KERNELS_TOO HEDDLE_CUDA_API(cudaEventCreateWithFlags, cudaEvent_t* event, unsigned flags);
HEDDLE_IN_KERNELS_TOO HEDDLE_CUDA_API(cudaEventDestroy, cudaEvent_t event);
HEDDLE_IN_KERNELS_TOO HEDDLE_CUDA_STREAM_API(cudaEventRecord, cudaEvent_t event,
                                             cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaEventRecordWithFlags, cudaEvent_t event, cudaStream_t stream HEDDLE_DEFAULT(nullptr),
                       unsigned flags HEDDLE_DEFAULT(0));
HEDDLE_CUDA_API(cudaEventQuery, cudaEvent_t event);
HEDDLE_CUDA_API(cudaEventSynchronize, cudaEvent_t event);
HEDDLE_CUDA_API(cudaEventElapsedTime, float* milliseconds, cudaEvent_t start, cudaEvent_t end);

#include "detail/graph_api.h"
#include "detail/unsupported_api.h"

/* Kernels */
HEDDLE_CUDA_STREAM_API(cudaLaunchKernel, const void* kernel, dim3 grid, dim3 block, void** arguments,
                       size_t shared_bytes, cudaStream_t stream);
HEDDLE_CUDA_STREAM_API(cudaLaunchCooperativeKernel, const void* kernel, dim3 grid, dim3 block, void** arguments,
                       size_t shared_bytes, cudaStream_t stream);
HEDDLE_CUDA_STREAM_API(cudaLaunchKernelExC, const cudaLaunchConfig_t* config, const void* kernel, void** arguments);
HEDDLE_CUDA_API(cudaFuncGetAttributes, cudaFuncAttributes* attributes, const void* kernel);
HEDDLE_CUDA_API(cudaFuncGetName, const char** name, const void* kernel);
HEDDLE_CUDA_API(cudaFuncGetParamInfo, const void* kernel, size_t index, size_t* offset, size_t* bytes);
HEDDLE_CUDA_API(cudaGetFuncBySymbol, cudaFunction_t* function, const void* kernel);
HEDDLE_CUDA_API(cudaGetKernel, cudaKernel_t* handle, const void* kernel);
HEDDLE_CUDA_API(cudaKernelSetAttributeForDevice, cudaKernel_t kernel, cudaFuncAttribute attribute, int value,
                int device);
HEDDLE_CUDA_API(cudaFuncSetAttribute, const void* kernel, cudaFuncAttribute attribute, int value);
HEDDLE_CUDA_API(cudaFuncSetCacheConfig, const void* kernel, cudaFuncCache config);
HEDDLE_CUDA_API(cudaFuncSetSharedMemConfig, const void* kernel, cudaSharedMemConfig config);
HEDDLE_CUDA_API(cudaOccupancyMaxActiveBlocksPerMultiprocessor, int* blocks, const void* kernel, int block_size,
                size_t shared_bytes);
HEDDLE_CUDA_API(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int* blocks, const void* kernel, int block_size,
                size_t shared_bytes, unsigned flags);
HEDDLE_CUDA_API(cudaOccupancyAvailableDynamicSMemPerBlock, size_t* shared_bytes, const void* kernel, int blocks,
                int block_size);
HEDDLE_CUDA_API(cudaOccupancyMaxPotentialClusterSize, int* blocks, const void* kernel,
                const cudaLaunchConfig_t* config);
HEDDLE_CUDA_API(cudaOccupancyMaxActiveClusters, int* clusters, const void* kernel, const cudaLaunchConfig_t* config);
/* Heddle's own, behind cudaOccupancyMaxPotentialBlockSize. `shared_bytes(block_size, context)` gives the dynamic shared
 * memory of a block. */
cudaError_t heddleOccupancyBestBlockSize(int* min_grid_size, int* block_size, const void* kernel,
                                         size_t (*shared_bytes)(int, void*), void* context, int block_size_limit);

#ifdef __cplusplus
}
#endif

#include "detail/texture_api.h"

static __inline__ cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) {
  cudaExtent extent = {width, height, depth};
  return extent;
}

static __inline__ cudaPos make_cudaPos(size_t x, size_t y, size_t z) {
  cudaPos position = {x, y, z};
  return position;
}

static __inline__ cudaPitchedPtr make_cudaPitchedPtr(void* pointer, size_t pitch, size_t width, size_t height) {
  cudaPitchedPtr pitched = {pointer, pitch, width, height};
  return pitched;
}

#endif

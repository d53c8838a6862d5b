/* The functions of the CUDA Runtime API. Valid as C and as C++.
 *
 * Each is bound to a symbol with the prefix `heddle_`, so that NVIDIA's runtime can be in the same process. */
#ifndef __CUDA_RUNTIME_API_H__
#define __CUDA_RUNTIME_API_H__

#include "driver_types.h"
#include "texture_types.h"

#define CUDART_VERSION 13000

#define HEDDLE_CUDA_API(name, ...) cudaError_t name(__VA_ARGS__) __asm__("heddle_" #name)

#ifdef __cplusplus
#define HEDDLE_DEFAULT(value) = value /* NOLINT(bugprone-macro-parentheses) */
extern "C" {
#else
#define HEDDLE_DEFAULT(value)
#endif

/* Errors and versions */
HEDDLE_CUDA_API(cudaGetLastError, void);
HEDDLE_CUDA_API(cudaPeekAtLastError, void);
const char* cudaGetErrorName(cudaError_t error) __asm__("heddle_cudaGetErrorName");
const char* cudaGetErrorString(cudaError_t error) __asm__("heddle_cudaGetErrorString");
/* Heddle's own: the full message of this thread's latest failure, or "". Valid until the thread's next failure. */
const char* heddleGetLastErrorMessage(void);
HEDDLE_CUDA_API(cudaDriverGetVersion, int* version);
HEDDLE_CUDA_API(cudaRuntimeGetVersion, int* version);

/* Devices */
HEDDLE_CUDA_API(cudaGetDeviceCount, int* count);
HEDDLE_CUDA_API(cudaGetDevice, int* device);
HEDDLE_CUDA_API(cudaSetDevice, int device);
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

/* Spellings that CUDA has removed */
HEDDLE_CUDA_API(cudaThreadSynchronize, void);
HEDDLE_CUDA_API(cudaThreadExit, void);
HEDDLE_CUDA_API(cudaThreadSetLimit, cudaLimit limit, size_t value);
HEDDLE_CUDA_API(cudaThreadGetLimit, size_t* value, cudaLimit limit);
HEDDLE_CUDA_API(cudaThreadSetCacheConfig, cudaFuncCache config);
HEDDLE_CUDA_API(cudaThreadGetCacheConfig, cudaFuncCache* config);

/* Allocation */
HEDDLE_CUDA_API(cudaMalloc, void** pointer, size_t bytes);
HEDDLE_CUDA_API(cudaMallocPitch, void** pointer, size_t* pitch, size_t width, size_t height);
HEDDLE_CUDA_API(cudaMalloc3D, cudaPitchedPtr* pointer, cudaExtent extent);
HEDDLE_CUDA_API(cudaMallocManaged, void** pointer, size_t bytes, unsigned flags HEDDLE_DEFAULT(cudaMemAttachGlobal));
HEDDLE_CUDA_API(cudaMallocAsync, void** pointer, size_t bytes, cudaStream_t stream);
HEDDLE_CUDA_API(cudaFree, void* pointer);
HEDDLE_CUDA_API(cudaFreeAsync, void* pointer, cudaStream_t stream);
HEDDLE_CUDA_API(cudaMallocHost, void** pointer, size_t bytes);
HEDDLE_CUDA_API(cudaHostAlloc, void** pointer, size_t bytes, unsigned flags);
HEDDLE_CUDA_API(cudaFreeHost, void* pointer);
HEDDLE_CUDA_API(cudaHostRegister, void* pointer, size_t bytes, unsigned flags);
HEDDLE_CUDA_API(cudaHostUnregister, void* pointer);
HEDDLE_CUDA_API(cudaHostGetDevicePointer, void** device_pointer, void* host_pointer, unsigned flags);
HEDDLE_CUDA_API(cudaHostGetFlags, unsigned* flags, void* host_pointer);
HEDDLE_CUDA_API(cudaPointerGetAttributes, cudaPointerAttributes* attributes, const void* pointer);
HEDDLE_CUDA_API(cudaMemGetInfo, size_t* free_bytes, size_t* total_bytes);
HEDDLE_CUDA_API(cudaMemPrefetchAsync, const void* pointer, size_t bytes, cudaMemLocation location, unsigned flags,
                cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaMemAdvise, const void* pointer, size_t bytes, cudaMemoryAdvise advice, cudaMemLocation location);
HEDDLE_CUDA_API(cudaStreamAttachMemAsync, cudaStream_t stream, void* pointer, size_t bytes HEDDLE_DEFAULT(0),
                unsigned flags HEDDLE_DEFAULT(cudaMemAttachSingle));

/* Copies and fills */
HEDDLE_CUDA_API(cudaMemcpy, void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
HEDDLE_CUDA_API(cudaMemcpyAsync, void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaMemcpy2D, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                size_t height, cudaMemcpyKind kind);
HEDDLE_CUDA_API(cudaMemcpy2DAsync, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                size_t height, cudaMemcpyKind kind, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaMemcpy3D, const cudaMemcpy3DParms* copy);
HEDDLE_CUDA_API(cudaMemcpy3DAsync, const cudaMemcpy3DParms* copy, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaMemcpyPeer, void* to, int to_device, const void* from, int from_device, size_t bytes);
HEDDLE_CUDA_API(cudaMemcpyPeerAsync, void* to, int to_device, const void* from, int from_device, size_t bytes,
                cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaMemset, void* to, int value, size_t bytes);
HEDDLE_CUDA_API(cudaMemsetAsync, void* to, int value, size_t bytes, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaMemset2D, void* to, size_t pitch, int value, size_t width, size_t height);
HEDDLE_CUDA_API(cudaMemset2DAsync, void* to, size_t pitch, int value, size_t width, size_t height,
                cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaMemset3D, cudaPitchedPtr to, int value, cudaExtent extent);
HEDDLE_CUDA_API(cudaMemset3DAsync, cudaPitchedPtr to, int value, cudaExtent extent,
                cudaStream_t stream HEDDLE_DEFAULT(nullptr));

/* __device__ and __constant__ variables */
HEDDLE_CUDA_API(cudaGetSymbolAddress, void** pointer, const void* symbol);
HEDDLE_CUDA_API(cudaGetSymbolSize, size_t* bytes, const void* symbol);
HEDDLE_CUDA_API(cudaMemcpyToSymbol, const void* symbol, const void* from, size_t bytes, size_t offset HEDDLE_DEFAULT(0),
                cudaMemcpyKind kind HEDDLE_DEFAULT(cudaMemcpyHostToDevice));
HEDDLE_CUDA_API(cudaMemcpyFromSymbol, void* to, const void* symbol, size_t bytes, size_t offset HEDDLE_DEFAULT(0),
                cudaMemcpyKind kind HEDDLE_DEFAULT(cudaMemcpyDeviceToHost));
HEDDLE_CUDA_API(cudaMemcpyToSymbolAsync, const void* symbol, const void* from, size_t bytes, size_t offset,
                cudaMemcpyKind kind, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaMemcpyFromSymbolAsync, void* to, const void* symbol, size_t bytes, size_t offset,
                cudaMemcpyKind kind, cudaStream_t stream HEDDLE_DEFAULT(nullptr));

/* Streams */
HEDDLE_CUDA_API(cudaStreamCreate, cudaStream_t* stream);
HEDDLE_CUDA_API(cudaStreamCreateWithFlags, cudaStream_t* stream, unsigned flags);
HEDDLE_CUDA_API(cudaStreamCreateWithPriority, cudaStream_t* stream, unsigned flags, int priority);
HEDDLE_CUDA_API(cudaStreamDestroy, cudaStream_t stream);
HEDDLE_CUDA_API(cudaStreamGetFlags, cudaStream_t stream, unsigned* flags);
HEDDLE_CUDA_API(cudaStreamGetPriority, cudaStream_t stream, int* priority);
HEDDLE_CUDA_API(cudaStreamGetDevice, cudaStream_t stream, int* device);
HEDDLE_CUDA_API(cudaStreamGetId, cudaStream_t stream, unsigned long long* id);
HEDDLE_CUDA_API(cudaStreamQuery, cudaStream_t stream);
HEDDLE_CUDA_API(cudaStreamSynchronize, cudaStream_t stream);
HEDDLE_CUDA_API(cudaStreamWaitEvent, cudaStream_t stream, cudaEvent_t event, unsigned flags HEDDLE_DEFAULT(0));
HEDDLE_CUDA_API(cudaLaunchHostFunc, cudaStream_t stream, cudaHostFn_t function, void* user_data);
HEDDLE_CUDA_API(cudaStreamAddCallback, cudaStream_t stream, cudaStreamCallback_t callback, void* user_data,
                unsigned flags);

/* Events */
HEDDLE_CUDA_API(cudaEventCreate, cudaEvent_t* event);
HEDDLE_CUDA_API(cudaEventCreateWithFlags, cudaEvent_t* event, unsigned flags);
HEDDLE_CUDA_API(cudaEventDestroy, cudaEvent_t event);
HEDDLE_CUDA_API(cudaEventRecord, cudaEvent_t event, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaEventQuery, cudaEvent_t event);
HEDDLE_CUDA_API(cudaEventSynchronize, cudaEvent_t event);
HEDDLE_CUDA_API(cudaEventElapsedTime, float* milliseconds, cudaEvent_t start, cudaEvent_t end);

/* Graphs, made by capturing streams */
HEDDLE_CUDA_API(cudaStreamBeginCapture, cudaStream_t stream, cudaStreamCaptureMode mode);
HEDDLE_CUDA_API(cudaStreamEndCapture, cudaStream_t stream, cudaGraph_t* graph);
HEDDLE_CUDA_API(cudaStreamIsCapturing, cudaStream_t stream, cudaStreamCaptureStatus* status);
HEDDLE_CUDA_API(cudaGraphGetNodes, cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count);
HEDDLE_CUDA_API(cudaGraphDestroy, cudaGraph_t graph);
HEDDLE_CUDA_API(cudaGraphInstantiate, cudaGraphExec_t* executable, cudaGraph_t graph,
                unsigned long long flags HEDDLE_DEFAULT(0));
HEDDLE_CUDA_API(cudaGraphInstantiateWithFlags, cudaGraphExec_t* executable, cudaGraph_t graph,
                unsigned long long flags HEDDLE_DEFAULT(0));
HEDDLE_CUDA_API(cudaGraphLaunch, cudaGraphExec_t executable, cudaStream_t stream);
HEDDLE_CUDA_API(cudaGraphExecDestroy, cudaGraphExec_t executable);

/* Kernels */
HEDDLE_CUDA_API(cudaLaunchKernel, const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                cudaStream_t stream);
HEDDLE_CUDA_API(cudaLaunchCooperativeKernel, const void* kernel, dim3 grid, dim3 block, void** arguments,
                size_t shared_bytes, cudaStream_t stream);
HEDDLE_CUDA_API(cudaLaunchKernelExC, const cudaLaunchConfig_t* config, const void* kernel, void** arguments);
HEDDLE_CUDA_API(cudaFuncGetAttributes, cudaFuncAttributes* attributes, const void* kernel);
HEDDLE_CUDA_API(cudaFuncSetAttribute, const void* kernel, cudaFuncAttribute attribute, int value);
HEDDLE_CUDA_API(cudaFuncSetCacheConfig, const void* kernel, cudaFuncCache config);
HEDDLE_CUDA_API(cudaFuncSetSharedMemConfig, const void* kernel, cudaSharedMemConfig config);
HEDDLE_CUDA_API(cudaOccupancyMaxActiveBlocksPerMultiprocessor, int* blocks, const void* kernel, int block_size,
                size_t shared_bytes);
HEDDLE_CUDA_API(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int* blocks, const void* kernel, int block_size,
                size_t shared_bytes, unsigned flags);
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

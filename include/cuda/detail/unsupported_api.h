/* What no device here can do: graphics, sparse arrays, NVIDIA's driver, and code that heddlecc did not build. Each
 * function returns cudaErrorNotSupported, so that a program that can do without it still builds. A part of
 * cuda_runtime_api.h. */

typedef struct cudaGraphicsResource* cudaGraphicsResource_t;
typedef struct CUlib_st* cudaLibrary_t;
typedef struct CUexternalMemory_st* cudaExternalMemory_t;
typedef struct CUexternalSemaphore_st* cudaExternalSemaphore_t;

typedef enum cudaGraphicsRegisterFlags {
  cudaGraphicsRegisterFlagsNone = 0x0,
  cudaGraphicsRegisterFlagsReadOnly = 0x1,
  cudaGraphicsRegisterFlagsWriteDiscard = 0x2,
  cudaGraphicsRegisterFlagsSurfaceLoadStore = 0x4,
  cudaGraphicsRegisterFlagsTextureGather = 0x8
} cudaGraphicsRegisterFlags;

typedef enum cudaGraphicsMapFlags {
  cudaGraphicsMapFlagsNone = 0,
  cudaGraphicsMapFlagsReadOnly = 1,
  cudaGraphicsMapFlagsWriteDiscard = 2
} cudaGraphicsMapFlags;

typedef enum cudaGetDriverEntryPointFlags {
  cudaEnableDefault = 0,
  cudaEnableLegacyStream = 1,
  cudaEnablePerThreadDefaultStream = 2
} cudaGetDriverEntryPointFlags;

typedef enum cudaDriverEntryPointQueryResult {
  cudaDriverEntryPointSuccess = 0,
  cudaDriverEntryPointSymbolNotFound = 1,
  cudaDriverEntryPointVersionNotSufficent = 2
} cudaDriverEntryPointQueryResult;

typedef enum cudaFlushGPUDirectRDMAWritesScope {
  cudaFlushGPUDirectRDMAWritesToOwner = 100,
  cudaFlushGPUDirectRDMAWritesToAllDevices = 200
} cudaFlushGPUDirectRDMAWritesScope;

typedef enum cudaFlushGPUDirectRDMAWritesTarget {
  cudaFlushGPUDirectRDMAWritesTargetCurrentDevice
} cudaFlushGPUDirectRDMAWritesTarget;

typedef struct cudaArrayMemoryRequirements {
  size_t size, alignment;
} cudaArrayMemoryRequirements;

HEDDLE_CUDA_API(cudaGraphicsMapResources, int count, cudaGraphicsResource_t* resources,
                cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaGraphicsUnmapResources, int count, cudaGraphicsResource_t* resources,
                cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaGraphicsUnregisterResource, cudaGraphicsResource_t resource);
HEDDLE_CUDA_API(cudaGraphicsResourceSetMapFlags, cudaGraphicsResource_t resource, unsigned flags);
HEDDLE_CUDA_API(cudaGraphicsResourceGetMappedPointer, void** pointer, size_t* bytes, cudaGraphicsResource_t resource);
HEDDLE_CUDA_API(cudaGraphicsResourceGetMappedMipmappedArray, cudaMipmappedArray_t* mipmap,
                cudaGraphicsResource_t resource);
HEDDLE_CUDA_API(cudaGraphicsSubResourceGetMappedArray, cudaArray_t* array, cudaGraphicsResource_t resource,
                unsigned index, unsigned level);
HEDDLE_CUDA_API(cudaDestroyExternalMemory, cudaExternalMemory_t memory);
HEDDLE_CUDA_API(cudaDestroyExternalSemaphore, cudaExternalSemaphore_t semaphore);

HEDDLE_CUDA_API(cudaArrayGetPlane, cudaArray_t* plane, cudaArray_t array, unsigned index);
HEDDLE_CUDA_API(cudaArrayGetMemoryRequirements, cudaArrayMemoryRequirements* needs, cudaArray_t array, int device);
HEDDLE_CUDA_API(cudaMipmappedArrayGetMemoryRequirements, cudaArrayMemoryRequirements* needs,
                cudaMipmappedArray_t mipmap, int device);

HEDDLE_CUDA_API(cudaGetDriverEntryPoint, const char* name, void** function, unsigned long long flags,
                cudaDriverEntryPointQueryResult* result HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaGetDriverEntryPointByVersion, const char* name, void** function, unsigned version,
                unsigned long long flags, cudaDriverEntryPointQueryResult* result HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_API(cudaDeviceFlushGPUDirectRDMAWrites, cudaFlushGPUDirectRDMAWritesTarget target,
                cudaFlushGPUDirectRDMAWritesScope scope);
HEDDLE_CUDA_API(cudaGetExportTable, const void** table, const cudaUUID_t* id);

HEDDLE_CUDA_API(cudaLibraryLoadData, cudaLibrary_t* library, const void* code, void* jit_options, void** jit_values,
                unsigned jit_count, void* options, void** values, unsigned count);
HEDDLE_CUDA_API(cudaLibraryLoadFromFile, cudaLibrary_t* library, const char* path, void* jit_options, void** jit_values,
                unsigned jit_count, void* options, void** values, unsigned count);
HEDDLE_CUDA_API(cudaLibraryGetKernel, cudaKernel_t* kernel, cudaLibrary_t library, const char* name);
HEDDLE_CUDA_API(cudaLibraryGetGlobal, void** pointer, size_t* bytes, cudaLibrary_t library, const char* name);
HEDDLE_CUDA_API(cudaLibraryUnload, cudaLibrary_t library);

/* NVTX's names for CUDA's objects. Profiles show those of streams. */
#pragma once

#include "../cuda_runtime_api.h"
#include "nvToolsExt.h"

#ifdef __cplusplus
extern "C" {
#endif

HEDDLE_NVTX_API(void, nvtxNameCudaDeviceA, int device, const char* name);
HEDDLE_NVTX_API(void, nvtxNameCudaStreamA, cudaStream_t stream, const char* name);
HEDDLE_NVTX_API(void, nvtxNameCudaEventA, cudaEvent_t event, const char* name);

#ifdef __cplusplus
}
#endif

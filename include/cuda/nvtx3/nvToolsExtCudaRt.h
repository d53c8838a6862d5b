/* NVTX's names for CUDA's objects. Like the rest of it, they do nothing. */
#pragma once
#pragma GCC system_header /* The parameters are unused. */

#include "../cuda_runtime_api.h"
#include "nvToolsExt.h"

static inline void nvtxNameCudaDeviceA(int device, const char* name) {}
static inline void nvtxNameCudaStreamA(cudaStream_t stream, const char* name) {}
static inline void nvtxNameCudaEventA(cudaEvent_t event, const char* name) {}

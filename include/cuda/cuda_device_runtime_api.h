/* The part of the Runtime API that only kernels call. */
#pragma once

#include "cuda_runtime_api.h"

#ifdef __CUDA__

// What Clang turns a launch in device code into.
extern "C" {
__device__ void* cudaGetParameterBuffer(size_t alignment, size_t bytes) __asm__("heddle_cudaGetParameterBuffer");
__device__ HEDDLE_CUDA_API(cudaLaunchDevice, void* kernel, void* arguments, dim3 grid, dim3 block,
                           unsigned shared_bytes = 0, cudaStream_t stream = 0);
}

/// The handle is the address of the number that its node reads.
__HEDDLE_DEVICE void cudaGraphSetConditional(cudaGraphConditionalHandle handle, unsigned value) {
  *reinterpret_cast<unsigned*>(handle) = value;
}

// A kernel never starts before the one that it follows has ended, so there is nothing for these to do.
__HEDDLE_DEVICE void cudaGridDependencySynchronize() {}
__HEDDLE_DEVICE void cudaTriggerProgrammaticLaunchCompletion() {}

#endif

/* The part of the Runtime API that only kernels call. */
#pragma once

#include "cuda_runtime_api.h"

#ifdef __CUDA__

/// The handle is the address of the number that its node reads.
__HEDDLE_DEVICE void cudaGraphSetConditional(cudaGraphConditionalHandle handle, unsigned value) {
  *reinterpret_cast<unsigned*>(handle) = value;
}

// A kernel never starts before the one that it follows has ended, so there is nothing for these to do.
__HEDDLE_DEVICE void cudaGridDependencySynchronize() {}
__HEDDLE_DEVICE void cudaTriggerProgrammaticLaunchCompletion() {}

#endif

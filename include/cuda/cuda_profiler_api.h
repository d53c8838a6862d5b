/* Marks the part of a run that a profiler should record. They do nothing: Heddle profiles a whole run. */
#ifndef __CUDA_PROFILER_API_H__
#define __CUDA_PROFILER_API_H__

#include "cuda_runtime_api.h"

#ifdef __cplusplus
extern "C" {
#endif

HEDDLE_CUDA_API(cudaProfilerStart, void);
HEDDLE_CUDA_API(cudaProfilerStop, void);

#ifdef __cplusplus
}
#endif

#endif

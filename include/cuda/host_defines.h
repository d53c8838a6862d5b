// CUDA's qualifiers. Outside CUDA source they vanish, so that a host compiler can read shared headers.
#pragma once

#ifdef __CUDA__

#ifndef __CUDACC__
#define __CUDACC__ 1
#endif

// `__noinline__` is a keyword of Clang's. As a macro it would break the standard library's attributes.
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __grid_constant__ __attribute__((grid_constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
// The host's copy is the variable, and starts a page so that a GPU can map it. The section tells heddlecc to make
// device code reach it there.
#ifdef __CUDA_ARCH__
#define __managed__ __attribute__((device, section("heddle_managed")))
#else
#define __managed__ __attribute__((device, aligned(4096)))
#endif

/// Starts each of our small device functions. With no line table of its own, it is reported at the user's line.
#define __HEDDLE_DEVICE static __inline__ __attribute__((device, always_inline, nodebug))
#define __HEDDLE_DEVICE_MEMBER __attribute__((device, always_inline, nodebug))
#define __HEDDLE_ANYWHERE __inline__ __attribute__((host, device, always_inline, nodebug))

#else

#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __managed__

#define __HEDDLE_ANYWHERE __inline__

#endif

#define __forceinline__ __inline__ __attribute__((always_inline))
#define __inline_hint__ __inline__
#define __maxnreg__(registers)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __device_builtin__

#define CUDARTAPI
#define CUDART_CB

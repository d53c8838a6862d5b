// CCCL reads this header before any other, so here it learns about its surroundings.
#include <cuda.h>

// It would take the headers for these from any CUDA toolkit on the system's include path, and those need their own
// kind.
#ifndef CCCL_DISABLE_NVFP8_SUPPORT
#define CCCL_DISABLE_NVFP8_SUPPORT
#endif
// With -rdc the algorithms would otherwise launch from kernels, through the CUDA runtime's private interface.
#ifndef CUB_DISABLE_CDP
#define CUB_DISABLE_CDP
#endif
#ifndef CCCL_DISABLE_NVTX
#define CCCL_DISABLE_NVTX
#endif

// heddlecc answers to nvcc's macros, but CCCL must take its paths for Clang.
#pragma push_macro("__NVCC__")
#undef __NVCC__
#include_next <cuda/std/__cccl/compiler.h>
#pragma pop_macro("__NVCC__")

/* Open MPI's extensions, through which a program asks whether it may pass device pointers. On the CPU device it may,
   however MPI was built. Valid as C and as C++. */
#pragma once
#pragma GCC system_header

#if __has_include_next(<mpi-ext.h>)
#include <mpi.h>
/* It needs the types of that one. */
#include_next <mpi-ext.h>
#endif

/* Whether the program's devices keep their memory where any code of the host can use it. */
int heddleHostReachesDeviceMemory(void) __asm__("heddleHostReachesDeviceMemory");

#ifdef MPIX_CUDA_AWARE_SUPPORT
#undef MPIX_CUDA_AWARE_SUPPORT
#define MPIX_CUDA_AWARE_SUPPORT 1
static __inline__ int heddleMpiTakesDevicePointers(void) {
  return heddleHostReachesDeviceMemory() || MPIX_Query_cuda_support();
}
#define MPIX_Query_cuda_support heddleMpiTakesDevicePointers
#endif

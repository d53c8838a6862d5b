/* Heddle does not offer CUDA's driver API. Most programs that include this file use only the Runtime API, which every
 * .cu file gets without asking. */
#ifndef __cuda_cuda_h__ /* Programs test for this name. */
#define __cuda_cuda_h__

#include <stdint.h>
#include <stdlib.h>

#define CUDA_VERSION 13000

/* Programs compare the Runtime API's results with this. */
typedef enum cudaError_enum { CUDA_SUCCESS = 0 } CUresult;

#endif

/* No memory is shared with OpenGL, so each function returns cudaErrorNotSupported. A program that also has a mode
 * without a window still builds. */
#ifndef __CUDA_GL_INTEROP_H__
#define __CUDA_GL_INTEROP_H__

#if __has_include(<GL/gl.h>)
#include <GL/gl.h>
#endif

#include "cuda_runtime_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum cudaGLDeviceList {
  cudaGLDeviceListAll = 1,
  cudaGLDeviceListCurrentFrame = 2,
  cudaGLDeviceListNextFrame = 3
} cudaGLDeviceList;

HEDDLE_CUDA_API(cudaGraphicsGLRegisterBuffer, cudaGraphicsResource_t* resource, unsigned buffer, unsigned flags);
HEDDLE_CUDA_API(cudaGraphicsGLRegisterImage, cudaGraphicsResource_t* resource, unsigned image, unsigned target,
                unsigned flags);
HEDDLE_CUDA_API(cudaGLGetDevices, unsigned* count, int* devices, unsigned room, cudaGLDeviceList list);
HEDDLE_CUDA_API(cudaGLSetGLDevice, int device);
HEDDLE_CUDA_API(cudaGLRegisterBufferObject, unsigned buffer);
HEDDLE_CUDA_API(cudaGLUnregisterBufferObject, unsigned buffer);
HEDDLE_CUDA_API(cudaGLMapBufferObject, void** pointer, unsigned buffer);
HEDDLE_CUDA_API(cudaGLUnmapBufferObject, unsigned buffer);

#ifdef __cplusplus
}
#endif

#endif

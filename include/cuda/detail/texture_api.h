/* The Runtime API's functions for arrays, textures and surfaces. A part of cuda_runtime_api.h. */

/* Arrays. A width is in elements where an array is made, and in bytes where one is copied. */
HEDDLE_CUDA_API(cudaMallocArray, cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width,
                size_t height HEDDLE_DEFAULT(0), unsigned flags HEDDLE_DEFAULT(0));
HEDDLE_CUDA_API(cudaMalloc3DArray, cudaArray_t* array, const cudaChannelFormatDesc* format, cudaExtent extent,
                unsigned flags HEDDLE_DEFAULT(0));
HEDDLE_CUDA_API(cudaFreeArray, cudaArray_t array);
HEDDLE_CUDA_API(cudaArrayGetInfo, cudaChannelFormatDesc* format, cudaExtent* extent, unsigned* flags,
                cudaArray_t array);
HEDDLE_CUDA_API(cudaGetChannelDesc, cudaChannelFormatDesc* format, cudaArray_const_t array);
HEDDLE_CUDA_API(cudaMallocMipmappedArray, cudaMipmappedArray_t* mipmap, const cudaChannelFormatDesc* format,
                cudaExtent extent, unsigned levels, unsigned flags HEDDLE_DEFAULT(0));
HEDDLE_CUDA_API(cudaGetMipmappedArrayLevel, cudaArray_t* array, cudaMipmappedArray_const_t mipmap, unsigned level);
HEDDLE_CUDA_API(cudaFreeMipmappedArray, cudaMipmappedArray_t mipmap);
HEDDLE_CUDA_STREAM_API(cudaMemcpy2DToArray, cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,
                       size_t width, size_t height, cudaMemcpyKind kind);
HEDDLE_CUDA_STREAM_API(cudaMemcpy2DToArrayAsync, cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,
                       size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemcpy2DFromArray, void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,
                       size_t width, size_t height, cudaMemcpyKind kind);
HEDDLE_CUDA_STREAM_API(cudaMemcpy2DFromArrayAsync, void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,
                       size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemcpy2DArrayToArray, cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from,
                       size_t from_x, size_t from_y, size_t width, size_t height,
                       cudaMemcpyKind kind HEDDLE_DEFAULT(cudaMemcpyDeviceToDevice));
HEDDLE_CUDA_STREAM_API(cudaMemcpyToArray, cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes,
                       cudaMemcpyKind kind);
HEDDLE_CUDA_STREAM_API(cudaMemcpyToArrayAsync, cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes,
                       cudaMemcpyKind kind, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemcpyFromArray, void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
                       cudaMemcpyKind kind);
HEDDLE_CUDA_STREAM_API(cudaMemcpyFromArrayAsync, void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
                       cudaMemcpyKind kind, cudaStream_t stream HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaMemcpyArrayToArray, cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from,
                       size_t from_x, size_t from_y, size_t bytes,
                       cudaMemcpyKind kind HEDDLE_DEFAULT(cudaMemcpyDeviceToDevice));

/* Textures and surfaces */
HEDDLE_CUDA_API(cudaCreateTextureObject, cudaTextureObject_t* texture, const cudaResourceDesc* resource,
                const cudaTextureDesc* sampling, const cudaResourceViewDesc* view);
HEDDLE_CUDA_API(cudaDestroyTextureObject, cudaTextureObject_t texture);
HEDDLE_CUDA_API(cudaGetTextureObjectResourceDesc, cudaResourceDesc* resource, cudaTextureObject_t texture);
HEDDLE_CUDA_API(cudaGetTextureObjectTextureDesc, cudaTextureDesc* sampling, cudaTextureObject_t texture);
HEDDLE_CUDA_API(cudaDeviceGetTexture1DLinearMaxWidth, size_t* elements, const cudaChannelFormatDesc* format,
                int device);
HEDDLE_CUDA_API(cudaCreateSurfaceObject, cudaSurfaceObject_t* surface, const cudaResourceDesc* resource);
HEDDLE_CUDA_API(cudaDestroySurfaceObject, cudaSurfaceObject_t surface);
HEDDLE_CUDA_API(cudaGetSurfaceObjectResourceDesc, cudaResourceDesc* resource, cudaSurfaceObject_t surface);

static __inline__ cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  cudaChannelFormatDesc format = {x, y, z, w, kind};
  return format;
}

// libcu++ reaches CUDA's driver API through the header of this name alone. Heddle has no such API, so this one gives
// the same services from the Runtime API. A context stands for its device.
#ifndef __HEDDLE_CCCL_DRIVER_API_H
#define __HEDDLE_CCCL_DRIVER_API_H

#include <cuda/std/__exception/cuda_error.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstdio>
#include <vector>

typedef int CUdevice;
typedef struct CUctx_st* CUcontext;
typedef cudaDeviceAttr CUdevice_attribute;
enum CUmemorytype { CU_MEMORYTYPE_HOST = 1, CU_MEMORYTYPE_DEVICE = 2 };
enum CUpointer_attribute { CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2, CU_POINTER_ATTRIBUTE_IS_MANAGED = 8 };

_LIBCUDACXX_BEGIN_NAMESPACE_CUDA_DRIVER

inline void __check(cudaError_t status) {
  if (status != cudaSuccess) ::cuda::__throw_cuda_error(status, heddleGetLastErrorMessage());
}

/// The value that `function` gives through its first parameter.
template <class T, class... Parameters, class... Arguments>
T __result_of(cudaError_t (*function)(T*, Parameters...), Arguments... arguments) {
  T result{};
  __check(function(&result, arguments...));
  return result;
}

template <class T>
T __property_of(cudaStream_t stream, cudaError_t (*function)(cudaStream_t, T*)) {
  T result{};
  __check(function(stream, &result));
  return result;
}

inline int __cudevice_to_ordinal(CUdevice device) noexcept { return device; }
inline CUdevice __deviceGet(int ordinal) { return ordinal; }
inline int __deviceGetCount() { return __result_of(cudaGetDeviceCount); }
inline int __deviceGetAttribute(CUdevice_attribute attribute, CUdevice device) {
  return __result_of(cudaDeviceGetAttribute, attribute, device);
}
inline void __deviceGetName(char* name, int size, int device) {
  ::std::snprintf(name, size, "%s", __result_of(cudaGetDeviceProperties, device).name);
}
inline bool __deviceCanAccessPeer(CUdevice device, CUdevice peer) {
  return __result_of(cudaDeviceCanAccessPeer, device, peer);
}

inline CUcontext __primaryCtxRetain(CUdevice device) {
  return reinterpret_cast<CUcontext>(::std::intptr_t{device} + 1);
}
inline cudaError_t __primaryCtxReleaseNoThrow(CUdevice) { return cudaSuccess; }
inline CUdevice __ctxGetDevice() { return __result_of(cudaGetDevice); }

inline thread_local ::std::vector<CUdevice> __outer_devices;
inline void __ctxPush(CUcontext context) {
  const CUdevice outer = __ctxGetDevice();
  __check(cudaSetDevice(static_cast<CUdevice>(reinterpret_cast<::std::intptr_t>(context) - 1)));
  __outer_devices.push_back(outer);
}
inline void __ctxPop() {
  __check(cudaSetDevice(__outer_devices.back()));
  __outer_devices.pop_back();
}

inline void __memcpyAsync(void* to, const void* from, size_t bytes, cudaStream_t stream) {
  __check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}
inline void __memsetAsync(void* to, ::std::uint8_t value, size_t bytes, cudaStream_t stream) {
  __check(cudaMemsetAsync(to, value, bytes, stream));
}

template <CUpointer_attribute attribute, class T>
cudaError_t __pointerGetAttributeNoThrow(T& result, const void* pointer) {
  cudaPointerAttributes found{};
  const cudaError_t status = cudaPointerGetAttributes(&found, pointer);
  if constexpr (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
    result = found.type == cudaMemoryTypeManaged;
  } else {
    result = found.type == cudaMemoryTypeHost ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  }
  return found.type == cudaMemoryTypeUnregistered ? cudaErrorInvalidValue : status;
}

inline cudaStream_t __streamCreateWithPriority(unsigned flags, int priority) {
  return __result_of(cudaStreamCreateWithPriority, flags, priority);
}
inline cudaError_t __streamDestroyNoThrow(cudaStream_t stream) { return cudaStreamDestroy(stream); }
inline cudaError_t __streamQueryNoThrow(cudaStream_t stream) { return cudaStreamQuery(stream); }
inline void __streamSynchronize(cudaStream_t stream) { __check(cudaStreamSynchronize(stream)); }
inline void __streamWaitEvent(cudaStream_t stream, cudaEvent_t event) { __check(cudaStreamWaitEvent(stream, event)); }
inline int __streamGetPriority(cudaStream_t stream) { return __property_of(stream, cudaStreamGetPriority); }
inline unsigned long long __streamGetId(cudaStream_t stream) { return __property_of(stream, cudaStreamGetId); }
inline CUdevice __streamGetDevice(cudaStream_t stream) { return __property_of(stream, cudaStreamGetDevice); }
inline CUcontext __streamGetCtx(cudaStream_t stream) { return __primaryCtxRetain(__streamGetDevice(stream)); }

inline cudaEvent_t __eventCreate(unsigned flags) { return __result_of(cudaEventCreateWithFlags, flags); }
inline cudaError_t __eventDestroyNoThrow(cudaEvent_t event) { return cudaEventDestroy(event); }
inline cudaError_t __eventQueryNoThrow(cudaEvent_t event) { return cudaEventQuery(event); }
inline void __eventRecord(cudaEvent_t event, cudaStream_t stream) { __check(cudaEventRecord(event, stream)); }
inline void __eventSynchronize(cudaEvent_t event) { __check(cudaEventSynchronize(event)); }
inline float __eventElapsedTime(cudaEvent_t start, cudaEvent_t end) {
  return __result_of(cudaEventElapsedTime, start, end);
}

_LIBCUDACXX_END_NAMESPACE_CUDA_DRIVER

#endif

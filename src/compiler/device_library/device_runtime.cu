// The part of the Runtime API that kernels can call. Each function has the symbol that cuda_runtime_api.h binds it to.
#include <driver_types.h>

#include "../../core/nested_abi.hpp"
#include "primitives.hpp"

namespace {

using heddle::abi::NestedRequest;
using heddle::abi::RuntimeCall;

__device__ unsigned long thread_in_grid() {
#define NEST(outer, size, index) ((outer) * __nvvm_read_ptx_sreg_##size() + __nvvm_read_ptx_sreg_##index())
  const unsigned long block = NEST(NEST(NEST(0UL, nctaid_z, ctaid_z), nctaid_y, ctaid_y), nctaid_x, ctaid_x);
  return NEST(NEST(NEST(block, ntid_z, tid_z), ntid_y, tid_y), ntid_x, tid_x);
#undef NEST
}

__device__ unsigned long call(RuntimeCall which, unsigned long value) {
  return __heddle_device_runtime(static_cast<unsigned>(which), thread_in_grid(), value);
}

__device__ cudaError_t exchange_error(cudaError_t error) {
  return static_cast<cudaError_t>(call(RuntimeCall::ExchangeError, error));
}

__device__ cudaError_t fail(cudaError_t error) {
  exchange_error(error);
  return error;
}

__device__ NestedRequest* new_request(unsigned long argument_bytes) {
  auto* request = reinterpret_cast<NestedRequest*>(call(RuntimeCall::NewRequest, argument_bytes));
  if (request) request->bytes = argument_bytes;
  return request;
}

__device__ cudaError_t submit(NestedRequest* request, cudaStream_t stream) {
  request->is_tail = stream == cudaStreamTailLaunch;
  return static_cast<cudaError_t>(call(RuntimeCall::Submit, reinterpret_cast<unsigned long>(request)));
}

/// A fill if `from` is null.
__device__ cudaError_t transfer(void* to, const void* from, int value, size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  if (!to) return fail(cudaErrorInvalidValue);
  NestedRequest* request = new_request(0);
  if (!request) return fail(cudaErrorMemoryAllocation);
  request->kind = from ? NestedRequest::Kind::Copy : NestedRequest::Kind::Fill;
  request->to = to;
  request->from = from;
  request->fill_value = value;
  request->bytes = bytes;
  return submit(request, stream);
}

/// Streams and events have no state, so one handle stands for all.
template <class Handle>
__device__ cudaError_t create(Handle* handle, unsigned flags, unsigned only_flags) {
  if (!handle || flags != only_flags) return fail(cudaErrorInvalidValue);
  *handle = reinterpret_cast<Handle>(0x10);
  return cudaSuccess;
}

}  // namespace

#define WITH_STREAM(name, parameters, result)                        \
  __device__ cudaError_t heddle_##name parameters { return result; } \
  __device__ cudaError_t heddle_##name##_per_thread parameters { return result; }

extern "C" {

__device__ void* heddle_cudaGetParameterBuffer(size_t, size_t bytes) {
  NestedRequest* request = new_request(bytes);
  if (!request) fail(cudaErrorLaunchPendingCountExceeded);
  return request ? request + 1 : nullptr;
}

__device__ cudaError_t heddle_cudaLaunchDevice(void* kernel, void* arguments, dim3 grid, dim3 block,
                                               unsigned shared_bytes, cudaStream_t stream) {
  NestedRequest* request = arguments ? static_cast<NestedRequest*>(arguments) - 1 : new_request(0);
  if (!request) return fail(cudaErrorLaunchPendingCountExceeded);
  *request = {NestedRequest::Kind::Launch,
              0,
              reinterpret_cast<unsigned long>(kernel),
              {grid.x, grid.y, grid.z},
              {block.x, block.y, block.z},
              shared_bytes,
              0,
              nullptr,
              nullptr,
              request->bytes};
  return submit(request, stream);
}

__device__ cudaError_t heddle_cudaGetLastError() { return exchange_error(cudaSuccess); }
__device__ cudaError_t heddle_cudaPeekAtLastError() { return fail(exchange_error(cudaSuccess)); }

#define HEDDLE_OWN_ERROR(...)
__device__ const char* heddle_cudaGetErrorName(cudaError_t error) {
#define HEDDLE_CUDA_ERROR(code, name, runtime_name, driver_name, meaning, advice) \
  case code:                                                                      \
    return #runtime_name;
  switch (static_cast<int>(error)) {
#include <heddle_error_codes.def>
  }
  return error == cudaSuccess ? "cudaSuccess" : "unrecognized error code";
}

#define HEDDLE_OWN_ERROR(...)
__device__ const char* heddle_cudaGetErrorString(cudaError_t error) {
#define HEDDLE_CUDA_ERROR(code, name, runtime_name, driver_name, meaning, advice) \
  case code:                                                                      \
    return meaning;
  switch (static_cast<int>(error)) {
#include <heddle_error_codes.def>
  }
  return error == cudaSuccess ? "no error" : "unrecognized error code";
}

__device__ cudaError_t heddle_cudaMalloc(void** pointer, size_t bytes) {
  *pointer = bytes == 0 ? nullptr : __heddle_allocate(bytes);
  return *pointer || bytes == 0 ? cudaSuccess : fail(cudaErrorMemoryAllocation);
}

__device__ cudaError_t heddle_cudaFree(void* pointer) {
  __heddle_release(pointer);
  return cudaSuccess;
}

WITH_STREAM(cudaMemcpyAsync, (void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream),
            kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault
                ? fail(cudaErrorInvalidMemcpyDirection)
                : transfer(from ? to : nullptr, from, 0, bytes, stream))
WITH_STREAM(cudaMemsetAsync, (void* to, int value, size_t bytes, cudaStream_t stream),
            transfer(to, nullptr, value, bytes, stream))
WITH_STREAM(cudaEventRecord, (cudaEvent_t, cudaStream_t), cudaSuccess)
WITH_STREAM(cudaStreamWaitEvent, (cudaStream_t, cudaEvent_t, unsigned), cudaSuccess)

__device__ cudaError_t heddle_cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return create(stream, flags, cudaStreamNonBlocking);
}
__device__ cudaError_t heddle_cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return create(event, flags, cudaEventDisableTiming);
}
__device__ cudaError_t heddle_cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
__device__ cudaError_t heddle_cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }
}

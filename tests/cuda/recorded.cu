// What the Runtime API returns, above all when it is misused. h100.txt has a GPU's answers.
#include <cassert>
#include <cstdlib>
#include <thread>

#include "support/cases.hpp"

using namespace heddle::test;

__global__ void nothing() {}
__global__ void store(int* p, int v) { p[blockIdx.x * blockDim.x + threadIdx.x] = v; }
__global__ void add(int* p, int v) { p[threadIdx.x] += v; }
__global__ void __launch_bounds__(128) bounded() {}
__global__ void dynamic_shared(int* p, int last) {
  extern __shared__ int s[];
  s[last] = 5;
  __syncthreads();
  *p = s[last];
}
__global__ void mixed_shared(int* p, int i) {
  __shared__ int fixed[4096];
  extern __shared__ int s[];
  fixed[i] = s[0] = 1;
  __syncthreads();
  *p = fixed[0] + s[0];
}
__global__ void fail_assert(int v) { assert(v == 0); }
__global__ void trap() { __trap(); }
__global__ void wait_for(volatile int* flag) {
  for (long long i = 0; i < 2000000000 && !*flag; i++) {
  }
}
__managed__ int counter = 40;
__global__ void count() { atomicAdd(&counter, 1); }
__device__ int table[4] = {1, 2, 3, 4};
__constant__ int factor;
__global__ void scale(int* p) { p[threadIdx.x] = table[threadIdx.x] * factor; }

static void launch(dim3 grid, dim3 block, size_t shared = 0) {
  nothing<<<grid, block, shared>>>();
  see(cudaGetLastError());
  see(cudaDeviceSynchronize());
}
static cudaStream_t new_stream(unsigned flags = 0) {
  cudaStream_t s;
  cudaStreamCreateWithFlags(&s, flags);
  return s;
}
static cudaEvent_t new_event(unsigned flags = 0) {
  cudaEvent_t e;
  cudaEventCreateWithFlags(&e, flags);
  return e;
}
static void see_stickiness() {
  void* p;
  see(cudaDeviceSynchronize());
  see(cudaGetLastError());
  see(cudaGetLastError());
  see(cudaMalloc(&p, 4));
  see(cudaDeviceSynchronize());
}

// Launches

HEDDLE_CASE(block_1024) { launch(1, 1024); }

HEDDLE_CASE(block_1025) { launch(1, 1025); }

HEDDLE_CASE(block_32x32x2) { launch(1, dim3(32, 32, 2)); }

HEDDLE_CASE(block_z_64) { launch(1, dim3(1, 1, 64)); }

HEDDLE_CASE(block_z_65) { launch(1, dim3(1, 1, 65)); }

HEDDLE_CASE(block_zero) { launch(1, 0); }

HEDDLE_CASE(block_product_wraps_32_bits) { launch(1, dim3(65536, 65536, 1)); }

HEDDLE_CASE(grid_zero) { launch(0, 1); }

HEDDLE_CASE(grid_z_zero) { launch(dim3(1, 1, 0), 1); }

HEDDLE_CASE(grid_y_65535) { launch(dim3(1, 65535), 1); }

HEDDLE_CASE(grid_y_65536) { launch(dim3(1, 65536), 1); }

HEDDLE_CASE(grid_z_65536) { launch(dim3(1, 1, 65536), 1); }

HEDDLE_CASE(grid_x_2_to_31) { launch(1u << 31, 1); }

HEDDLE_CASE(shared_48k) { launch(1, 1, 48 << 10); }

HEDDLE_CASE(shared_48k_plus_1) { launch(1, 1, (48 << 10) + 1); }

HEDDLE_CASE(shared_static_plus_dynamic) {
  int* p = device_zeros<int>(1);
  mixed_shared<<<1, 1, 32 << 10>>>(p, 0);
  see(cudaGetLastError());
  mixed_shared<<<1, 1, (32 << 10) + 4>>>(p, 0);
  see(cudaGetLastError());
}

HEDDLE_CASE(shared_opt_in) {
  int* p = device_zeros<int>(1);
  see(cudaFuncSetAttribute(dynamic_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 96 << 10));
  dynamic_shared<<<1, 1, 96 << 10>>>(p, (24 << 10) - 1);
  see(cudaGetLastError());
  see_all(p, 1);
  see(cudaFuncSetAttribute(dynamic_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 30));
}

HEDDLE_CASE(launch_bounds) {
  bounded<<<1, 128>>>();
  see(cudaGetLastError());
  bounded<<<1, 129>>>();
  see(cudaGetLastError());
}

HEDDLE_CASE(launch_host_function) {
  see(cudaLaunchKernel((void*)&see_stickiness, 1, 1, nullptr, 0, 0));
  see(cudaLaunchKernel((void*)nullptr, 1, 1, nullptr, 0, 0));
}

HEDDLE_CASE(cooperative_too_large) {
  see(cudaLaunchCooperativeKernel((void*)nothing, 1 << 20, 256, nullptr));
  see(cudaLaunchCooperativeKernel((void*)nothing, 1, 256, nullptr));
}

HEDDLE_CASE(function_attributes) {
  cudaFuncAttributes a;
  see(cudaFuncGetAttributes(&a, bounded));
  see(a.maxThreadsPerBlock);
  see(cudaFuncGetAttributes(&a, mixed_shared));
  see(a.sharedSizeBytes);
  see(a.maxDynamicSharedSizeBytes);
}

// The last error, and faults

HEDDLE_CASE(last_error_peek_and_get) {
  cudaSetDevice(99);
  see(cudaPeekAtLastError());
  see(cudaPeekAtLastError());
  see(cudaGetLastError());
  see(cudaGetLastError());
}

HEDDLE_CASE(last_error_outlives_success) {
  cudaSetDevice(99);
  see(cudaDeviceSynchronize());
  see(cudaGetLastError());
}

HEDDLE_CASE(last_error_is_the_latest) {
  void* p;
  cudaSetDevice(99);
  cudaMalloc(&p, 1ull << 50);
  see(cudaGetLastError());
}

HEDDLE_CASE(last_error_is_per_thread) {
  cudaSetDevice(99);
  std::thread([] { see(cudaGetLastError()); }).join();
  see(cudaGetLastError());
}

HEDDLE_CASE(unknown_code) { see(cudaGetErrorName((cudaError_t)12345)); }

HEDDLE_CASE(null_store_is_sticky) {
  store<<<1, 1>>>(nullptr, 1);
  see_stickiness();
}

HEDDLE_CASE(assert_is_sticky) {
  fail_assert<<<1, 1>>>(1);
  see_stickiness();
}

HEDDLE_CASE(trap_is_sticky) {
  trap<<<1, 1>>>();
  see_stickiness();
}

// Devices

HEDDLE_CASE(device_ordinals) {
  cudaDeviceProp p;
  see(cudaSetDevice(-1));
  see(cudaSetDevice(99));
  see(cudaGetDeviceProperties(&p, 99));
  see(cudaSetDevice(0));
}

HEDDLE_CASE(device_null_outputs) {
  see(cudaGetDeviceCount(nullptr));
  see(cudaGetDevice(nullptr));
  see(cudaGetDeviceProperties(nullptr, 0));
}

HEDDLE_CASE(device_bad_attribute) {
  int v;
  see(cudaDeviceGetAttribute(&v, (cudaDeviceAttr)9999, 0));
  see(cudaDeviceGetAttribute(&v, cudaDevAttrWarpSize, 99));
}

HEDDLE_CASE(device_limits) {
  cudaDeviceProp p;
  cudaGetDeviceProperties(&p, 0);
  see(p.warpSize);
  see(p.maxThreadsPerBlock);
  see(p.sharedMemPerBlock);
  see(p.totalConstMem);
  for (int i = 0; i < 3; i++) {
    see(p.maxThreadsDim[i]);
    see(p.maxGridSize[i]);
  }
}

HEDDLE_CASE(peer_access_to_self) {
  int can = 7;
  see(cudaDeviceCanAccessPeer(&can, 0, 0));
  see(can);
  see(cudaDeviceEnablePeerAccess(0, 0));
}

// Memory

HEDDLE_CASE(malloc_zero) {
  void* p = &p;
  see(cudaMalloc(&p, 0));
  see(p == nullptr);
}

HEDDLE_CASE(malloc_null_output) { see(cudaMalloc((void**)nullptr, 4)); }

HEDDLE_CASE(malloc_too_much_recovers) {
  void* p;
  see(cudaMalloc(&p, 1ull << 50));
  see(cudaMalloc(&p, ~size_t(0)));
  see(cudaMalloc(&p, 4));
}

HEDDLE_CASE(malloc_alignment) {
  for (int n : {1, 3, 1000}) see((size_t)device_zeros<char>(n) % 256);
}

HEDDLE_CASE(free_null) {
  see(cudaFree(nullptr));
  see(cudaFreeHost(nullptr));
}

HEDDLE_CASE(free_twice) {
  int* keep = device_zeros<int>(4);
  int* p = device_zeros<int>(4);
  see(cudaFree(p));
  see(cudaFree(p));
  see(cudaFree(keep));
}

HEDDLE_CASE(free_interior) { see(cudaFree(device_zeros<int>(64) + 1)); }

HEDDLE_CASE(free_host_pointer) {
  see(cudaFree(malloc(4)));
  see(cudaFreeHost(malloc(4)));
  see(cudaFreeHost(device_zeros<int>(1)));
}

HEDDLE_CASE(copy_zero_bytes) {
  see(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  see(cudaMemset(nullptr, 0, 0));
}

HEDDLE_CASE(copy_null) {
  int h = 0;
  see(cudaMemcpy(nullptr, &h, 4, cudaMemcpyHostToDevice));
  see(cudaMemcpy(device_zeros<int>(1), nullptr, 4, cudaMemcpyHostToDevice));
  see(cudaMemset(nullptr, 0, 4));
}

HEDDLE_CASE(copy_bad_kind) {
  int h = 0;
  see(cudaMemcpy(device_zeros<int>(1), &h, 4, (cudaMemcpyKind)9));
}

HEDDLE_CASE(copy_past_the_end) {
  std::vector<char> h(8 << 20);
  char* p = device_zeros<char>(1000);
  see(cudaMemcpy(p, h.data(), h.size(), cudaMemcpyHostToDevice));
  see(cudaMemcpy(h.data(), p, 1001, cudaMemcpyDeviceToHost));
  see(cudaMemset(p, 0, 1001));
}

HEDDLE_CASE(copy_host_as_device) {
  int a = 1, b = 2;
  see(cudaMemcpy(&a, &b, 4, cudaMemcpyHostToDevice));
  see(cudaMemcpy(&a, &b, 4, cudaMemcpyDeviceToHost));
}

HEDDLE_CASE(copy_default_kind) {
  int a = 7, b = 0;
  int* p = device_zeros<int>(1);
  see(cudaMemcpy(p, &a, 4, cudaMemcpyDefault));
  see(cudaMemcpy(&b, p, 4, cudaMemcpyDefault));
  see(b);
}

HEDDLE_CASE(copy_async_from_pageable_is_staged) {
  int* p = device_zeros<int>(1);
  int h = 1;
  cudaStream_t s = new_stream();
  see(cudaMemcpyAsync(p, &h, 4, cudaMemcpyHostToDevice, s));
  *(volatile int*)&h = 2;
  cudaStreamSynchronize(s);
  see_all(p, 1);
}

HEDDLE_CASE(copy_async_to_pageable_waits) {
  int* p = device_zeros<int>(1);
  int h = 0;
  cudaStream_t s = new_stream();
  store<<<1, 1, 0, s>>>(p, 9);
  see(cudaMemcpyAsync(&h, p, 4, cudaMemcpyDeviceToHost, s));
  see(h);
}

HEDDLE_CASE(copy_2d) {
  char* p;
  size_t pitch;
  char in[6] = {1, 2, 3, 4, 5, 6}, out[8] = {};
  see(cudaMallocPitch(&p, &pitch, 3, 2));
  see(cudaMemcpy2D(p, pitch, in, 3, 3, 2, cudaMemcpyHostToDevice));
  see(cudaMemcpy2D(out, 4, p, pitch, 3, 2, cudaMemcpyDeviceToHost));
  for (char c : out) see(c);
  see(cudaMemcpy2D(p, pitch, in, 2, 3, 2, cudaMemcpyHostToDevice));
}

HEDDLE_CASE(memset_uses_the_low_byte) {
  int* p = device_zeros<int>(1);
  cudaMemset(p, 0x101, 4);
  see_all(p, 1);
}

HEDDLE_CASE(pointer_kinds) {
  void *pinned, *managed;
  cudaMallocHost(&pinned, 4);
  cudaMallocManaged(&managed, 4);
  for (void* p : {malloc(4), pinned, (void*)(device_zeros<int>(8) + 3), managed}) {
    cudaPointerAttributes a;
    see(cudaPointerGetAttributes(&a, p));
    see((int)a.type);
  }
}

HEDDLE_CASE(host_register) {
  void* p = aligned_alloc(4096, 4096);
  see(cudaHostUnregister(p));
  see(cudaHostRegister(p, 4096, 0));
  see(cudaHostRegister(p, 4096, 0));
  see(cudaHostUnregister(p));
}

HEDDLE_CASE(managed_zero_and_flags) {
  void* p;
  see(cudaMallocManaged(&p, 0));
  see(cudaMallocManaged(&p, 4, 99));
}

HEDDLE_CASE(malloc_async) {
  int* p;
  cudaStream_t s = new_stream();
  see(cudaMallocAsync(&p, 4, s));
  store<<<1, 1, 0, s>>>(p, 3);
  see_all(p, 1);
  see(cudaFreeAsync(p, s));
  see(cudaMallocAsync(&p, 1ull << 50, s));
}

// Variables

HEDDLE_CASE(symbols) {
  int three = 3, nine = 9;
  int* p = device_zeros<int>(4);
  size_t size;
  see(cudaMemcpyToSymbol(factor, &three, 4));
  see(cudaMemcpyToSymbol(table, &nine, 4, 8));
  see(cudaGetSymbolSize(&size, table));
  see(size);
  scale<<<1, 4>>>(p);
  see_all(p, 4);
}

HEDDLE_CASE(symbol_misuse) {
  int h[8] = {};
  see(cudaMemcpyToSymbol(table, h, 32));
  see(cudaMemcpyToSymbol(table, h, 4, 16));
  see(cudaMemcpyToSymbol(h, h, 4));
  see(cudaMemcpyToSymbol(table, h, 4, 0, cudaMemcpyDeviceToHost));
}

// Streams and events

HEDDLE_CASE(managed_variable) {
  counter += 1;
  count<<<2, 3>>>();
  see(cudaDeviceSynchronize());
  see(counter);
}

HEDDLE_CASE(stream_misuse) {
  cudaStream_t s;
  see(cudaStreamCreate(nullptr));
  see(cudaStreamCreateWithFlags(&s, 99));
  see(cudaStreamDestroy(0));
}

HEDDLE_CASE(stream_not_ready) {
  int* flag;
  cudaHostAlloc(&flag, 4, cudaHostAllocMapped);
  *flag = 0;
  cudaStream_t s = new_stream();
  cudaEvent_t e = new_event();
  wait_for<<<1, 1, 0, s>>>(flag);
  cudaEventRecord(e, s);
  see(cudaStreamQuery(s));
  see(cudaEventQuery(e));
  see(cudaGetLastError());
  *(volatile int*)flag = 1;
  see(cudaStreamSynchronize(s));
  see(cudaStreamQuery(s));
  see(cudaEventQuery(e));
}

HEDDLE_CASE(stream_destroyed_with_work_pending) {
  int* p = device_zeros<int>(1);
  cudaStream_t s = new_stream();
  for (int i = 0; i < 500; i++) add<<<1, 1, 0, s>>>(p, 1);
  see(cudaStreamDestroy(s));
  cudaDeviceSynchronize();
  see_all(p, 1);
}

HEDDLE_CASE(default_stream_orders_blocking_streams) {
  int* p = device_zeros<int>(1);
  cudaStream_t s = new_stream();
  for (int i = 0; i < 200; i++) {
    add<<<1, 1, 0, s>>>(p, 1);
    add<<<1, 1>>>(p, 10);
  }
  see_all(p, 1);
}

HEDDLE_CASE(events_order_streams) {
  int* p = device_zeros<int>(1);
  cudaDeviceSynchronize();
  cudaStream_t s[] = {new_stream(1), new_stream(1)};
  cudaEvent_t e = new_event();
  for (int i = 0; i < 200; i++) {
    cudaStreamWaitEvent(s[i % 2], e);
    add<<<1, 1, 0, s[i % 2]>>>(p, i);
    cudaEventRecord(e, s[i % 2]);
  }
  see(cudaEventSynchronize(e));
  see_all(p, 1);
}

HEDDLE_CASE(event_never_recorded) {
  float ms;
  cudaEvent_t a = new_event(), b = new_event();
  see(cudaEventQuery(a));
  see(cudaEventSynchronize(a));
  see(cudaEventElapsedTime(&ms, a, b));
}

HEDDLE_CASE(event_without_timing) {
  float ms;
  cudaEvent_t a = new_event(cudaEventDisableTiming), b = new_event();
  cudaEventRecord(a);
  cudaEventRecord(b);
  cudaDeviceSynchronize();
  see(cudaEventElapsedTime(&ms, a, b));
}

HEDDLE_CASE(event_null) {
  see(cudaEventRecord(nullptr));
  see(cudaEventDestroy(nullptr));
  see(cudaEventCreate(nullptr));
}

HEDDLE_CASE(host_function_runs_in_order) {
  int* p;
  cudaMallocHost(&p, 4);
  *p = 0;
  cudaStream_t s = new_stream();
  add<<<1, 1, 0, s>>>(p, 2);
  see(cudaLaunchHostFunc(s, [](void* q) { *(int*)q *= 10; }, p));
  add<<<1, 1, 0, s>>>(p, 3);
  cudaStreamSynchronize(s);
  see(*p);
}

// Capture

HEDDLE_CASE(capture_and_replay) {
  int* p = device_zeros<int>(1);
  cudaStream_t s = new_stream();
  cudaGraph_t g;
  cudaGraphExec_t x;
  size_t nodes = 0;
  see(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
  add<<<1, 1, 0, s>>>(p, 1);
  add<<<1, 1, 0, s>>>(p, 10);
  see(cudaStreamEndCapture(s, &g));
  see_all(p, 1);
  cudaGraphGetNodes(g, nullptr, &nodes);
  see(nodes);
  see(cudaGraphInstantiate(&x, g, 0));
  cudaGraphDestroy(g);
  for (int i = 0; i < 3; i++) cudaGraphLaunch(x, s);
  see_all(p, 1);
}

HEDDLE_CASE(capture_default_stream) { see(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal)); }

HEDDLE_CASE(capture_twice) {
  cudaStream_t s = new_stream();
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
  see(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
}

HEDDLE_CASE(capture_never_begun) {
  cudaGraph_t g;
  see(cudaStreamEndCapture(new_stream(), &g));
}

HEDDLE_CASE(capture_synchronized) {
  cudaStream_t s = new_stream();
  cudaGraph_t g;
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
  see(cudaStreamSynchronize(s));
  see(cudaStreamEndCapture(s, &g));
  see(cudaStreamSynchronize(s));
}

HEDDLE_CASE(capture_malloc) {
  cudaStream_t s = new_stream();
  cudaGraph_t g;
  void* p;
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
  see(cudaMalloc(&p, 4));
  see(cudaStreamEndCapture(s, &g));
}

HEDDLE_CASE(capture_touches_default_stream) {
  int* p = device_zeros<int>(1);
  cudaStream_t s = new_stream();
  cudaGraph_t g;
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
  see(cudaMemsetAsync(p, 0, 4, 0));
  see(cudaStreamEndCapture(s, &g));
}

HEDDLE_CASE(capture_unjoined) {
  cudaStream_t a = new_stream(), b = new_stream();
  cudaEvent_t e = new_event();
  cudaGraph_t g;
  cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
  cudaEventRecord(e, a);
  cudaStreamWaitEvent(b, e);
  nothing<<<1, 1, 0, b>>>();
  see(cudaStreamEndCapture(a, &g));
}

HEDDLE_CASE(capture_ended_on_another_stream) {
  cudaStream_t a = new_stream(), b = new_stream();
  cudaEvent_t e = new_event();
  cudaGraph_t g;
  cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
  cudaEventRecord(e, a);
  cudaStreamWaitEvent(b, e);
  see(cudaStreamEndCapture(b, &g));
}

HEDDLE_CASE(capture_event_queried) {
  cudaStream_t s = new_stream();
  cudaEvent_t e = new_event();
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
  cudaEventRecord(e, s);
  see(cudaEventQuery(e));
}

HEDDLE_CASE(capture_ended_by_another_thread) {
  cudaStream_t s = new_stream();
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
  std::thread([&] {
    cudaGraph_t g;
    see(cudaStreamEndCapture(s, &g));
  }).join();
}
